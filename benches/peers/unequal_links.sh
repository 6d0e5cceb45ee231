#!/usr/bin/env bash
# Runs loadplan-mpi's example `unequal_links` over TCP, with each rank in a network namespace of its own
# and the workers behind links of different speeds. It needs root, iproute2 and what .ci/mpi installs.
set -euo pipefail

# Open MPI calls this script in place of ssh.
if [ "${1:-}" = --enter ]; then
  name=$LOADPLAN_NETWORK-${2##*.}
  shift 2
  exec ip netns exec "$name" unshare --uts sh -c "hostname $name; $*"
fi

script=$(realpath "$0")
cd "$(dirname "$script")/../../crates/loadplan-mpi"
export CARGO_TARGET_DIR=$PWD/../../target/mpi LOADPLAN_NETWORK=loadplan$$
cargo build --quiet --release --example unequal_links

hub=$LOADPLAN_NETWORK-1
trap 'for host in {1..7}; do ip netns delete "$LOADPLAN_NETWORK-$host"; done' EXIT
ip netns add "$hub"
ip -n "$hub" link add lan type bridge
ip -n "$hub" address add 10.77.0.1/24 dev lan
ip -n "$hub" link set lan up
ip -n "$hub" link set lo up

host=1 hosts=10.77.0.1
for megabits in 20 40 60 80 120 200; do
  host=$((host + 1))
  name=$LOADPLAN_NETWORK-$host hosts+=,10.77.0.$host
  ip netns add "$name"
  ip -n "$hub" link add "port$host" type veth peer name lan netns "$name"
  ip -n "$hub" link set "port$host" master lan up
  ip -n "$name" address add "10.77.0.$host/24" dev lan
  ip -n "$name" link set lan up
  ip -n "$name" link set lo up
  tc -n "$hub" qdisc add dev "port$host" root tbf rate "${megabits}mbit" burst 32kb latency 50ms
  tc -n "$name" qdisc add dev lan root tbf rate "${megabits}mbit" burst 32kb latency 50ms
done

ip netns exec "$hub" timeout 900 mpirun --allow-run-as-root --bind-to none --host "$hosts" \
  --mca plm_rsh_agent "$script --enter" --mca plm_rsh_no_tree_spawn 1 --mca rtc ^hwloc \
  --mca pml ob1 --mca btl self,tcp --mca btl_tcp_if_include lan --mca oob_tcp_if_include lan \
  "$CARGO_TARGET_DIR/release/examples/unequal_links"
