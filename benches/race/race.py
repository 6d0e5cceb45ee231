#!/usr/bin/python3
"""Races a dispatching policy against the usual ones in SimGrid. See README.md."""

import argparse
import json
import os
import subprocess
import sys
import traceback
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import geometric_mean

import baselines
import scenarios
import simgrid  # type: ignore[import-not-found]
from simulation import Message, Policy, Run

EACH_KIND = 4


def by_command(command: list[str]) -> Policy:
    child = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)

    def ask(event: Message) -> Message:
        assert child.stdin and child.stdout
        print(json.dumps(event), file=child.stdin, flush=True)
        return dict(json.loads(child.stdout.readline()))

    return ask


def makespan(scenario: scenarios.Scenario, policy: Callable[[], Policy]) -> float:
    """In a process of its own, since SimGrid runs once in each."""
    answer, writer = os.pipe()
    if os.fork() == 0:
        engine = simgrid.Engine(["race", "--log=root.thres:critical"])
        run = Run(scenario, policy())

        def drive() -> None:
            try:
                os.write(writer, str(run.to_end()[0]).encode())
            except Exception:  # noqa: BLE001 - a forked child must never return
                traceback.print_exc()
            os._exit(0)

        simgrid.Actor.create("sender", run.sender, drive)
        engine.run()
    os.close(writer)
    os.wait()
    with os.fdopen(answer) as text:
        return float(text.read() or "inf")


def rivals(drawn: dict[str, scenarios.Scenario], cache: Path) -> dict[str, dict[str, float]]:
    if not cache.exists():

        def row(own: scenarios.Scenario) -> dict[str, float]:
            return {
                name: round(makespan(own, partial(baselines.by_name, name)), 4)
                for name in baselines.NAMES
            }

        cache.write_text(
            json.dumps({name: row(own) for name, own in drawn.items()}, indent=0) + "\n"
        )
    return dict(json.loads(cache.read_text()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument(
        "--cache",
        type=Path,
        default=Path(__file__).parent,
        help="the folder of the rivals' makespans",
    )
    parser.add_argument("command", nargs="+", help="the policy, which speaks JSON lines")
    options = parser.parse_args()
    drawn = scenarios.draw(options.seed, EACH_KIND)
    theirs = rivals(drawn, options.cache / f"rivals-{options.seed}.json")
    ours = {
        name: makespan(own, partial(by_command, options.command)) for name, own in drawn.items()
    }
    for name, own in drawn.items():
        winner = min(theirs[name], key=theirs[name].__getitem__)
        print(
            f"{name:18} floor {own.floor():7.2f}  ours {ours[name]:7.2f}  best rival {theirs[name][winner]:7.2f} ({winner})",
            file=sys.stderr,
        )
    for kind in scenarios.KINDS:
        names = [name for name in drawn if name.startswith(kind.__name__)]
        ratio = geometric_mean(ours[name] / min(theirs[name].values()) for name in names)
        print(f"{kind.__name__:18} {ratio:.3f} of the best rival on each job", file=sys.stderr)
    over_each = {
        rival: geometric_mean(ours[name] / theirs[name][rival] for name in drawn)
        for rival in baselines.NAMES
    }
    over_best = [ours[name] / min(theirs[name].values()) for name in drawn]
    strongest = max(over_each, key=over_each.__getitem__)
    print(f"the strongest single rival is {strongest}", file=sys.stderr)
    print(f"race.over_strongest\t{over_each[strongest]:.4f}")
    print(f"race.over_hindsight\t{geometric_mean(over_best):.4f}")
    print(f"race.worst\t{max(over_best):.4f}")
    print(
        f"race.over_floor\t{geometric_mean(ours[name] / drawn[name].floor() for name in drawn):.4f}"
    )


if __name__ == "__main__":
    main()
