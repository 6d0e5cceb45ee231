"""Follows fixed mappings on shared links, with SimGrid timing every transfer.

It reads a JSON list of cases, and prints their makespans. The test `simgrid` of loadplan-workflow
compares the library's simulator with it.
"""

import json
import sys

from race import makespan
from scenarios import Graph, Job
from simulation import Message


def follow(case: Message) -> float:
    times, nodes = case["times"], case["nodes"]
    types, kinds = [0] * len(times), [0] * len(nodes)
    graph = Graph(
        times, types, case["inputs"], case["files"], kinds, nodes, case["bandwidth"], True
    )
    processor, since, factor = case["slowed"]
    queue = [(host, task) for host, order in enumerate(case["orders"]) for task in order]

    def policy(event: Message) -> Message:
        return {"queue": queue} if event["event"] == "start" else {}

    return makespan(Job(graph, 0.0, times, slowed={processor: (since, factor)}), lambda: policy)


if __name__ == "__main__":
    print(json.dumps([follow(case) for case in json.load(sys.stdin)]))
