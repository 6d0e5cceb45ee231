"""Prints what SimGrid makes of a platform.

Arguments: the platform's file, the sender, and a number of bytes. For each other host it prints the
name, the flops of all cores, and the seconds that it takes to send the host one byte and then that
many, with nothing else under way.
"""

import sys

import simgrid  # type: ignore[import-not-found]

path, sender_name, size = sys.argv[1], sys.argv[2], int(sys.argv[3])
# Without its corrections for TCP, a transfer takes the latency plus the bytes over the bandwidth.
options = ["network/model:CM02", "network/TCP-gamma:0", "network/crosstraffic:0"]
engine = simgrid.Engine(["simgrid", "--log=root.thres:critical"] + [f"--cfg={o}" for o in options])
engine.load_platform(path)
sender = engine.host_by_name(sender_name)


def seconds_to_send(host: simgrid.Host, count: int) -> float:
    start = simgrid.Engine.clock
    simgrid.Comm.sendto(sender, host, count)
    return float(simgrid.Engine.clock - start)


def visit_hosts() -> None:
    for host in engine.all_hosts:
        if host.name != sender_name:
            flops = host.speed * host.core_count
            print(
                host.name, flops, seconds_to_send(host, 1), seconds_to_send(host, size), flush=True
            )


simgrid.Actor.create("sender", sender, visit_hosts)
engine.run()
