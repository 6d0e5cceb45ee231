"""Prints made-up objectives with the statistics that SciPy and statsmodels give for them.

The lab's tests compare its figures with these:

    python benches/peers/lab_statistics.py >crates/loadplan-lab/tests/lab/scipy.json
"""

import json
import math
import random
from importlib import import_module
from itertools import combinations

stats = import_module("scipy.stats")
multitest = import_module("statsmodels.stats.multitest")

MOST_FOR_EXACT = 50


def wilcoxon(logarithms: list[float]) -> float:
    # Rounding makes equal ratios, such as 4/2 and 6/3, tie.
    differences = [round(value, 11) for value in logarithms if value != 0]
    if len(differences) > MOST_FOR_EXACT:
        method = "asymptotic"
    elif len({abs(value) for value in differences}) < len(differences):
        method = stats.PermutationMethod(n_resamples=math.inf)
    else:
        method = "exact"
    return float(stats.wilcoxon(differences, method=method).pvalue)


def figures(objectives: list[float], rivals: list[float]) -> list[float]:
    """The mean ratio, the ends of its interval, and the p-value."""
    ratios = [a / b for a, b in zip(objectives, rivals, strict=True)]
    logarithms = [math.log(ratio) for ratio in ratios]
    low, high = stats.ttest_1samp(logarithms, 0).confidence_interval(0.95)
    return [stats.gmean(ratios), math.exp(low), math.exp(high), wilcoxon(logarithms)]


def case(name: str, objectives: list[list[float]]) -> dict[str, object]:
    """`objectives` has a list for each scheduler."""
    schedulers = list(combinations(range(len(objectives)), 2))
    rows = [figures(objectives[first], objectives[second]) for first, second in schedulers]
    corrected = multitest.multipletests([row[-1] for row in rows], method="holm")[1]
    pairs = [
        {"schedulers": both, "figures": [*row, p_value]}
        for both, row, p_value in zip(schedulers, rows, corrected, strict=True)
    ]
    return {"name": name, "objectives": objectives, "pairs": pairs}


def main() -> None:
    draw = random.Random(1)
    cases = []
    for instances in (3, 8, 30, 50, 51, 200):
        sizes = [draw.lognormvariate(3, 1) for _ in range(instances)]
        objectives = [
            [float(f"{size * draw.lognormvariate(shift, 0.1):.7g}") for size in sizes]
            for shift in (0, 0.02, 0.05, 0.2)
        ]
        cases.append(case(f"{instances} without ties", objectives))
    for instances in (9, 16, 120):
        objectives = [
            [float(draw.randint(1, most)) for _ in range(instances)] for most in (4, 5, 8)
        ]
        cases.append(case(f"{instances} with ties and zeros", objectives))
    print("[" + ",\n".join(json.dumps(each, separators=(",", ":")) for each in cases) + "]")


main()
