"""Compares the speeds that the dispatcher reports with the true ones. See README.md."""

import argparse
import math
import os
from collections import Counter

import scenarios
import simgrid  # type: ignore[import-not-found]
from race import EACH_KIND, by_command
from simulation import Message, Run

KINDS = ("cold_start", "mixed")
FEWEST_CHUNKS = 5


def worst_error(scenario: scenarios.Scenario, command: list[str]) -> float:
    """A worker with enough chunks and no reported speed counts as an infinite error."""
    policy, chunks = by_command(command), Counter[int]()

    def counting(event: Message) -> Message:
        if event["event"] == "done":
            chunks[event["worker"]] += 1
        return policy(event)

    answer, writer = os.pipe()
    if os.fork() == 0:
        engine = simgrid.Engine(["rates", "--log=root.thres:critical"])
        run = Run(scenario, counting)

        def drive() -> None:
            end, _ = run.to_end()
            speeds = policy({"event": "report", "time": end})["records_per_second"]
            errors = (
                abs(worker.records_per_second / speed - 1) if speed else math.inf
                for index, (worker, speed) in enumerate(zip(scenario.workers, speeds))
                if chunks[index] >= FEWEST_CHUNKS
            )
            os.write(writer, str(max(errors)).encode())
            os._exit(0)

        simgrid.Actor.create("sender", run.sender, drive)
        engine.run()
    os.close(writer)
    os.wait()
    with os.fdopen(answer) as text:
        return float(text.read() or "inf")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("command", nargs="+", help="dispatch_json")
    options = parser.parse_args()
    drawn = scenarios.draw(options.seed, EACH_KIND)
    errors = [
        worst_error(job, options.command) for name, job in drawn.items() if name.startswith(KINDS)
    ]
    print(f"dispatch.rate_error\t{max(errors):.4f}")


if __name__ == "__main__":
    main()
