#!/usr/bin/python3
"""Races a dispatching policy against the usual ones in SimGrid. See README.md."""

import argparse
import json
import math
import os
import subprocess
import sys
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from statistics import geometric_mean

import baselines
import scenarios
import simgrid  # type: ignore[import-not-found]
from simulation import Message, Policy, Run

EACH_KIND = 3
# A job that never ends counts as this many times the best rival's makespan, and none counts as more.
WORST_SCORE = 10.0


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
            except ValueError as error:
                print(error, file=sys.stderr)
            os._exit(0)

        simgrid.Actor.create("sender", run.sender, drive)
        engine.run()
    os.close(writer)
    os.wait()
    with os.fdopen(answer) as text:
        return float(text.read() or "inf")


def rivals(drawn: dict[str, scenarios.Scenario], cache: Path) -> dict[str, dict[str, float]]:
    """Saved after each job, so an interrupted run goes on where it stopped."""
    known: dict[str, dict[str, float]] = json.loads(cache.read_text()) if cache.exists() else {}
    for name, scenario in drawn.items():
        if name not in known:
            known[name] = {
                rival: round(makespan(scenario, partial(baselines.by_name, rival)), 4)
                for rival in baselines.NAMES
            }
            cache.write_text(
                "{\n"
                + ",\n".join(f'"{job}": {json.dumps(row)}' for job, row in known.items())
                + "\n}\n"
            )
    return known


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
        name: makespan(scenario, partial(by_command, options.command))
        for name, scenario in drawn.items()
    }
    best = {name: min(theirs[name].values()) for name in drawn}
    for name, scenario in drawn.items():
        winner = min(theirs[name], key=theirs[name].__getitem__)
        print(
            f"{name:18} floor {scenario.floor():7.2f}  ours {ours[name]:7.2f}  best rival {best[name]:7.2f} ({winner})",
            file=sys.stderr,
        )

    def score(makespans: dict[str, float], jobs: Iterable[str]) -> float:
        return geometric_mean(min(makespans[name] / best[name], WORST_SCORE) for name in jobs)

    scores = {
        rival: score({name: theirs[name][rival] for name in drawn}, drawn)
        for rival in baselines.NAMES
    }
    strongest = min(scores, key=scores.__getitem__)
    by_kind = {
        kind.__name__: score(ours, (name for name in drawn if name.startswith(f"{kind.__name__}-")))
        for kind in scenarios.KINDS
    }
    print(f"the strongest single rival is {strongest}", file=sys.stderr)
    print(
        "over the best in hindsight:",
        ", ".join(f"{kind} {ratio:.3f}" for kind, ratio in by_kind.items()),
        file=sys.stderr,
    )
    print(f"race.unfinished\t{list(ours.values()).count(math.inf)}")
    print(f"race.over_strongest\t{score(ours, drawn) / scores[strongest]:.4f}")
    print(f"race.over_hindsight\t{score(ours, drawn):.4f}")
    print(f"race.worst_kind\t{max(by_kind.values()):.4f}")


if __name__ == "__main__":
    main()
