"""Schedules a task graph by CP-SAT on one thread, started from a given mapping.

It reads the problem as JSON, and prints each processor's tasks and the seconds until it found them.
Its argument is the time limit. A speed of null means no delay.
"""

import json
import sys
from itertools import pairwise, permutations, product

from ortools.sat.python import cp_model

TICKS = 1_000_000


class Stopwatch(cp_model.CpSolverSolutionCallback):
    """Notes when the best solution so far was found."""

    seconds = 0.0

    def on_solution_callback(self) -> None:
        self.seconds = self.wall_time


def main() -> None:
    problem = json.load(sys.stdin)
    tick = problem["makespan"] / TICKS
    times = [[round(seconds / tick) for seconds in row] for row in problem["times"]]
    tasks, hosts = range(len(times)), range(len(problem["speeds"]))

    def delay(size: float, source: int, target: int) -> int:
        speed = problem["speeds"][source][target]
        return round(size / speed / tick) if speed else 0

    # The given mapping, timed in ticks: each pass settles at least one more task.
    first_host = {task: host for host in hosts for task in problem["orders"][host]}
    waits = [(a, b, delay(size, first_host[a], first_host[b])) for a, b, size in problem["edges"]]
    waits += [(a, b, 0) for order in problem["orders"] for a, b in pairwise(order)]
    first_start = [0] * len(tasks)
    for _, (a, b, wait) in product(tasks, waits):
        first_start[b] = max(first_start[b], first_start[a] + times[a][first_host[a]] + wait)
    first_end = [first_start[task] + times[task][first_host[task]] for task in tasks]
    horizon = max(first_end)

    model = cp_model.CpModel()
    makespan = model.new_int_var(0, horizon, "")
    starts = [model.new_int_var(0, horizon, "") for _ in tasks]
    ends = [model.new_int_var(0, horizon, "") for _ in tasks]
    is_on = [[model.new_bool_var("") for _ in hosts] for _ in tasks]
    model.add_hint(makespan, horizon)
    for task in tasks:
        model.add_exactly_one(is_on[task])
        model.add(
            ends[task]
            == starts[task] + sum(times[task][host] * is_on[task][host] for host in hosts)
        )
        model.add(ends[task] <= makespan)
        model.add_hint(starts[task], first_start[task])
        model.add_hint(ends[task], first_end[task])
        for host in hosts:
            model.add_hint(is_on[task][host], host == first_host[task])
    for host in hosts:
        model.add_no_overlap(
            model.new_optional_fixed_size_interval_var(
                starts[task], times[task][host], is_on[task][host], ""
            )
            for task in tasks
        )
        model.add(sum(times[task][host] * is_on[task][host] for task in tasks) <= makespan)
    for parent, child, size in problem["edges"]:
        model.add(starts[child] >= ends[parent])
        delays = {pair: delay(size, *pair) for pair in permutations(hosts, 2)}
        least, is_local = min(delays.values(), default=0), model.new_bool_var("")
        model.add_hint(is_local, first_host[parent] == first_host[child])
        model.add(starts[child] >= ends[parent] + least).only_enforce_if(~is_local)
        for host in hosts:
            model.add_bool_or([~is_local, ~is_on[parent][host], is_on[child][host]])
            model.add_bool_or([is_local, ~is_on[parent][host], ~is_on[child][host]])
        for (source, target), wait in delays.items():
            if wait > least:
                on_pair = [is_on[parent][source], is_on[child][target]]
                model.add(starts[child] >= ends[parent] + wait).only_enforce_if(on_pair)
    model.minimize(makespan)

    solver, stopwatch = cp_model.CpSolver(), Stopwatch()
    solver.parameters.num_workers = 1
    # Without this, one thread leaves out the neighbourhood searches, and does worse.
    solver.parameters.interleave_search = True
    solver.parameters.max_time_in_seconds = float(sys.argv[1])
    if solver.solve(model, stopwatch) not in (cp_model.OPTIMAL, cp_model.FEASIBLE):
        sys.exit("CP-SAT found no schedule")
    by_time = sorted(
        problem["topological_order"],
        key=lambda task: (solver.value(starts[task]), solver.value(ends[task])),
    )
    orders = [[task for task in by_time if solver.value(is_on[task][host])] for host in hosts]
    print(json.dumps([orders, stopwatch.seconds]))


main()
