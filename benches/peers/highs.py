"""Solves the LP-format program on standard input; the argument is a time limit in seconds.

Prints the median seconds of the solve alone, the objective, and whether HiGHS finished.
"""

import statistics
import sys
import tempfile
import time
from pathlib import Path

import highspy


def solve(path: Path, time_limit: float) -> tuple[float, float, bool]:
    solver = highspy.Highs()  # type: ignore[no-untyped-call]
    solver.setOptionValue("output_flag", False)
    solver.setOptionValue("time_limit", time_limit)
    if solver.readModel(str(path)) == highspy.HighsStatus.kError:
        sys.exit("HiGHS cannot read the program")
    start = time.perf_counter()
    solver.run()
    seconds = time.perf_counter() - start
    status = solver.getModelStatus()
    finished = status == highspy.HighsModelStatus.kOptimal
    if not finished and status != highspy.HighsModelStatus.kTimeLimit:
        sys.exit(f"HiGHS ended with {status}")
    return seconds, solver.getInfo().objective_function_value, finished


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "program.lp")
        path.write_text(sys.stdin.read())
        runs: list[tuple[float, float, bool]] = []
        while sum(run[0] for run in runs) < 1 and len(runs) < 101:
            runs.append(solve(path, float(sys.argv[1])))
    print(statistics.median(run[0] for run in runs), *runs[-1][1:])


if __name__ == "__main__":
    main()
