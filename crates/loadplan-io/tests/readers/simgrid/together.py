"""Prints when SimGrid ends the last of several transfers that start together.

Arguments: the platform's file, and then a sender, a receiver and a number of bytes for each transfer.
"""

import sys

import simgrid  # type: ignore[import-not-found]

# Without its corrections for TCP, SimGrid still favours short routes, unless latencies are 0.
options = ["network/model:CM02", "network/TCP-gamma:0", "network/crosstraffic:0"]
engine = simgrid.Engine(["simgrid", "--log=root.thres:critical"] + [f"--cfg={o}" for o in options])
engine.load_platform(sys.argv[1])


def send_all() -> None:
    transfers = [
        simgrid.Comm.sendto_async(
            engine.host_by_name(sender), engine.host_by_name(receiver), int(size)
        )
        for sender, receiver, size in zip(
            sys.argv[2::3], sys.argv[3::3], sys.argv[4::3], strict=True
        )
    ]
    for transfer in transfers:
        transfer.wait()
    print(simgrid.Engine.clock, flush=True)


simgrid.Actor.create("sender", engine.all_hosts[0], send_all)
engine.run()
