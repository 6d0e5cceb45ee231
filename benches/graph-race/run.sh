#!/usr/bin/env bash
# Races the workflow scheduler on these seeds. It was tuned on seeds 1 and 2, so the default leaves those out.
set -euo pipefail
cd "$(dirname "$0")/../.."
: "${LOADPLAN_DATA:?set it to the data folder}"

cargo build --quiet --release --example graph_json
mkdir -p target/graph-race
for seed in ${*:-3 4}; do
  /usr/bin/python3 -B benches/graph-race/race.py --seed "$seed" --graphs "$LOADPLAN_DATA/graphs" --cache target/graph-race \
    -- target/release/examples/graph_json
done
