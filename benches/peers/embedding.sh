#!/usr/bin/env bash
# Starts embedding.py, after installing what it needs under target/.
set -euo pipefail
cd "$(dirname "$0")/../.."
tools=target/embedding-tools
if [ ! -e "$tools/installed" ]; then
  python3 -m venv "$tools"
  "$tools/bin/pip" install --quiet --disable-pip-version-check \
    huggingface_hub==2.8.0 onnxruntime==1.32.0 tokenizers==1.0.1 >&2
  touch "$tools/installed"
fi
exec "$tools/bin/python" benches/peers/embedding.py "$@"
