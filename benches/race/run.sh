#!/usr/bin/env bash
# Races the dispatcher on these seeds. It was tuned on seed 1, so the default leaves that out.
set -euo pipefail
cd "$(dirname "$0")/../.."

cargo build --quiet --release --example dispatch_json
mkdir -p target/race
for seed in ${*:-2 3 7}; do
  /usr/bin/python3 -B benches/race/race.py --seed "$seed" --cache target/race -- target/release/examples/dispatch_json
  /usr/bin/python3 -B benches/race/rates.py --seed "$seed" -- target/release/examples/dispatch_json
done
