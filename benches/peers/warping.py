"""Times dtaidistance's C code as it finds which of the other series on standard input is nearest to the first.

The argument is the band's radius. Prints the median seconds, the nearest series and its distance.
"""

import math
import statistics
import sys
import time

import numpy as np
from dtaidistance import dtw_cc  # type: ignore[import-untyped]


def main() -> None:
    query, *candidates = (np.array(line.split(), dtype=np.float64) for line in sys.stdin)
    # Its window counts the diagonal too, and 0 stands for none.
    window = 0 if sys.argv[1] == "none" else int(sys.argv[1]) + 1

    def nearest(prune_first: bool) -> tuple[int, float]:
        """Each later candidate is dropped once it passes the best so far."""
        index, best = (
            0,
            dtw_cc.distance(query, candidates[0], window=window, use_pruning=prune_first),
        )
        for later, other in enumerate(candidates[1:], start=1):
            distance = dtw_cc.distance(query, other, window=window, max_dist=best)
            if distance < best:
                index, best = later, distance
        return index, best

    def timed(prune_first: bool) -> tuple[float, int, float]:
        times: list[float] = []
        while len(times) < 3 or sum(times) < 0.5:
            start = time.perf_counter()
            index, best = nearest(prune_first)
            times.append(time.perf_counter() - start)
        return statistics.median(times) if math.isfinite(best) else math.inf, index, best

    # Pruning by the Euclidean distance can cost more than it saves, so the faster setting counts.
    print(*min(timed(False), timed(True)))


if __name__ == "__main__":
    main()
