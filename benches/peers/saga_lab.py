"""Runs SAGA's HEFT, CPOP, MinMin and MaxMin, or its search for weak spots, PISA.

With the argument `schedule`, each line of standard input is an instance in JSON. It prints the four makespans of each,
and the CPU seconds spent in the schedulers. With `pisa`, standard input has the sizes and the number of runs. It prints
the highest ratio and the CPU seconds for each ordered pair of schedulers.
"""

import itertools
import json
import pathlib
import random
import sys
import tempfile
import time
from typing import Any

import saga.pisa  # type: ignore[import-not-found, import-untyped, unused-ignore]

NAMES = ("HEFT", "CPoP", "MinMin", "MaxMin")


def instance(given: dict[str, Any]) -> tuple[Any, Any]:
    """The network and the graph. `TaskGraph.create` would add a source and a sink, which PISA does not do either."""
    network = saga.Network.create(
        [(str(node), speed) for node, speed in enumerate(given["speeds"])],
        [(str(first), str(second), speed) for first, second, speed in given["links"]],
    )
    tasks = (
        saga.TaskGraphNode(name=str(task), cost=cost) for task, cost in enumerate(given["work"])
    )
    edges = (
        saga.TaskGraphEdge(source=str(parent), target=str(child), size=size)
        for parent, child, size in given["edges"]
    )
    return network, saga.TaskGraph(tasks=frozenset(tasks), dependencies=frozenset(edges))


def schedule() -> dict[str, object]:
    instances = [instance(json.loads(line)) for line in sys.stdin]
    start = time.process_time()
    makespans = [
        [saga.pisa.SCHEDULERS[name].schedule(network, graph).makespan for name in NAMES]
        for network, graph in instances
    ]
    return {"makespans": makespans, "seconds": time.process_time() - start}


def random_chain(tasks: int, processors: int) -> dict[str, Any]:
    """As SAGA's `get_chain_dag` and `get_network`, which fail under NumPy 2.4."""

    def number() -> float:
        return random.uniform(0.1, 1.0)

    return {
        "work": [number() for _ in range(tasks)],
        "edges": [(task - 1, task, number()) for task in range(1, tasks)],
        "speeds": [number() for _ in range(processors)],
        "links": [(*pair, number()) for pair in itertools.combinations(range(processors), 2)],
    }


def highest_ratio(scheduler: str, rival: str, tasks: int, processors: int, seed: int) -> float:
    """One run at PISA's default settings, from a chain. An instance counts even if PISA did not move to it."""
    random.seed(seed)
    network, graph = instance(random_chain(tasks, processors))
    with tempfile.TemporaryDirectory() as folder:
        search = saga.pisa.SimulatedAnnealing(
            "run", scheduler, rival, network, graph, data_dir=pathlib.Path(folder)
        )
        return float(max(max(s.current_energy, s.neighbor_energy) for s in search.run_iter()))


def weak_spots() -> list[dict[str, float]]:
    tasks, processors, runs = json.load(sys.stdin)
    results = []
    for scheduler, rival in itertools.permutations(NAMES, 2):
        start = time.process_time()
        ratios = [highest_ratio(scheduler, rival, tasks, processors, seed) for seed in range(runs)]
        results.append({"ratio": max(ratios), "seconds": time.process_time() - start})
    return results


if __name__ == "__main__":
    json.dump(schedule() if sys.argv[1] == "schedule" else weak_spots(), sys.stdout)
