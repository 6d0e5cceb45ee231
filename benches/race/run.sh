#!/usr/bin/env bash
# Races the dispatcher on these seeds. By default they are the first, and three that it was not tuned on.
set -euo pipefail
cd "$(dirname "$0")/../.."

cargo build --quiet --release --example dispatch_json
mkdir -p target/race
for seed in ${*:-1 4 5 6}; do
  /usr/bin/python3 -B benches/race/race.py --seed "$seed" --cache target/race -- target/release/examples/dispatch_json
done
