"""Times lowtime on a whole curve. The argument is its step in seconds; the problem comes as JSON.

Prints the seconds taken, fitting included, and the number of plans.
"""

import json
import sys
import time
from importlib import import_module

networkx = import_module("networkx")
operation = import_module("lowtime.operation")
cost_model = import_module("lowtime.cost_model")
graph_utils = import_module("lowtime.graph_utils")
solver = import_module("lowtime.solver")


def specification(options: list[list[float]], step: float, idle_watts: float) -> object:
    """Costs count above idling, which lowtime charges in whole steps."""
    listed = [
        operation.ExecutionOption(
            real_time=seconds,
            unit_time=step,
            cost=joules - idle_watts * step * (seconds // step),
            knob=hertz,
        )
        for hertz, seconds, joules in options
    ]
    useful = operation.CandidateExecutionOptions(listed)
    if len(useful.options) < 4:
        # Its model has three parameters, so it needs the near ties too.
        useful = operation.CandidateExecutionOptions(listed, noise_factor=0.95)
    model = cost_model.ExponentialModel(useful, search_strategy="best")
    return operation.OperationSpec(useful, model)


def main() -> None:
    problem, step = json.load(sys.stdin), float(sys.argv[1])
    began = time.perf_counter()
    kinds = [specification(table, step, problem["idle_watts"]) for table in problem["tables"]]
    source, sink = len(problem["tasks"]), len(problem["tasks"]) + 1
    graph = networkx.DiGraph(source_node=source, sink_node=sink)
    for task, kind in enumerate(problem["tasks"]):
        graph.add_node(task, op=operation.Operation(kinds[kind]))
    graph.add_edges_from(problem["edges"])
    graph_utils.add_source_node(graph, source)
    graph_utils.add_sink_node(graph, sink)
    plans = sum(1 for _ in solver.PhillipsDessouky(graph).run())
    print(time.perf_counter() - began, plans)


main()
