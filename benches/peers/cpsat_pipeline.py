"""Orders the passes of a training step by CP-SAT on one thread, started from 1F1B.

It reads the step as JSON, with times in microseconds and one stage for each GPU. It prints each
GPU's passes in PyTorch's notation. Its argument is the time limit. A microbatch holds two units of
memory after its forward pass, and one unit after its input gradient.
"""

import json
import sys
from collections.abc import Iterator
from graphlib import TopologicalSorter
from itertools import pairwise, product

from ortools.sat.python import cp_model

# The stage, the kind (forward, input gradient or weight gradient) and the microbatch.
Pass = tuple[int, str, int]


def one_forward_one_backward(stage: int, stages: int, microbatches: int) -> Iterator[Pass]:
    ahead = stages - stage - 1
    for turn in range(microbatches + ahead):
        if turn < microbatches:
            yield stage, "F", turn
        if turn >= ahead:
            yield stage, "I", turn - ahead
            yield stage, "W", turn - ahead


def main() -> None:
    step = json.load(sys.stdin)
    stages, microbatches = len(step["times"]), step["microbatches"]
    orders = [list(one_forward_one_backward(s, stages, microbatches)) for s in range(stages)]
    time = {p: step["times"][p[0]]["FIW".index(p[1])] for order in orders for p in order}

    # For each pass, the passes that it waits for and the delay after each.
    waits: dict[Pass, dict[Pass, int]] = {p: {} for p in time}
    for stage, batch in product(range(stages), range(microbatches)):
        waits[stage, "I", batch][stage, "F", batch] = 0
        waits[stage, "W", batch][stage, "I", batch] = 0
        if stage > 0:
            waits[stage, "F", batch][stage - 1, "F", batch] = step["link"]
            waits[stage - 1, "I", batch][stage, "I", batch] = step["link"]
        # The microbatches are alike, so they may keep their order.
        for kind in "FIW" if batch > 0 else "":
            waits[stage, kind, batch][stage, kind, batch - 1] = 0

    first_waits = {p: dict(earlier) for p, earlier in waits.items()}
    for earlier, later in (pair for order in orders for pair in pairwise(order)):
        first_waits[later][earlier] = 0
    first_end: dict[Pass, int] = {}
    for p in TopologicalSorter(first_waits).static_order():
        ready = max((first_end[q] + delay for q, delay in first_waits[p].items()), default=0)
        first_end[p] = ready + time[p]
    horizon = max(first_end.values())

    model = cp_model.CpModel()
    makespan = model.new_int_var(0, horizon, "")
    model.add_hint(makespan, horizon)
    start = {p: model.new_int_var(0, horizon, "") for p in time}
    for p, duration in time.items():
        model.add_hint(start[p], first_end[p] - duration)
        model.add(start[p] + duration <= makespan)
        for earlier, delay in waits[p].items():
            model.add(start[p] >= start[earlier] + time[earlier] + delay)
    for stage, order in enumerate(orders):
        model.add_no_overlap(
            model.new_fixed_size_interval_var(start[p], time[p], "") for p in order
        )
        held = []
        for batch, kind in product(range(microbatches), "IW"):
            taken, freed = (stage, "F", batch), (stage, kind, batch)
            length = model.new_int_var(0, horizon, "")
            model.add_hint(length, first_end[freed] - first_end[taken] + time[taken])
            end = start[freed] + time[freed]
            held.append(model.new_interval_var(start[taken], length, end, ""))
        model.add_cumulative(held, [1] * len(held), step["memory"])
    model.minimize(makespan)

    solver = cp_model.CpSolver()
    solver.parameters.num_workers = 1
    # Without this, one thread leaves out the neighbourhood searches.
    solver.parameters.interleave_search = True
    solver.parameters.max_time_in_seconds = float(sys.argv[1])
    if solver.solve(model) not in (cp_model.OPTIMAL, cp_model.FEASIBLE):
        sys.exit("CP-SAT found no order")
    by_time = [sorted(order, key=lambda p: solver.value(start[p])) for order in orders]
    print(json.dumps([[f"{s}{kind}{batch}" for s, kind, batch in order] for order in by_time]))


main()
