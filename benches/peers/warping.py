"""Times dtaidistance's C code from the first series on standard input to each of the others.

The argument is the band's radius. Prints the median seconds, the nearest series and its distance.
"""

import statistics
import sys
import time

import numpy as np
from dtaidistance import dtw_cc  # type: ignore[import-untyped]


def main() -> None:
    query, *candidates = (np.array(line.split(), dtype=np.float64) for line in sys.stdin)
    # Its window counts the diagonal too, and 0 stands for none.
    window = 0 if sys.argv[1] == "none" else int(sys.argv[1]) + 1
    times: list[float] = []
    while len(times) < 3 or sum(times) < 0.5:
        start = time.perf_counter()
        distances = [dtw_cc.distance(query, other, window=window) for other in candidates]
        times.append(time.perf_counter() - start)
    print(statistics.median(times), distances.index(min(distances)), min(distances))


if __name__ == "__main__":
    main()
