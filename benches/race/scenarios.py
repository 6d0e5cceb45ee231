"""Seeded jobs and clusters, one generator for each kind of trouble."""

import math
import random
from bisect import bisect_right
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import accumulate

GBIT = 125e6
REGIONS = 200


@dataclass
class Worker:
    records_per_second: float
    bytes_per_second: float = 10 * GBIT
    latency: float = 1e-4
    chunk_overhead: float = 0.005
    # From each time on, the speed is multiplied by that factor.
    speed_factors: list[tuple[float, float]] = field(default_factory=lambda: [(0.0, 1.0)])
    lost_at: float = math.inf

    def end_of(self, work: float, time: float) -> float:
        """When `work` ordinary records, begun at `time`, are done."""
        step = bisect_right(self.speed_factors, (time, math.inf))
        for until, _ in self.speed_factors[step:] + [(math.inf, 0.0)]:
            speed = self.records_per_second * self.speed_factors[step - 1][1]
            if work <= speed * (until - time):
                break
            work, time, step = work - speed * (until - time), until, step + 1
        return time + work / speed

    def work_by(self, time: float) -> float:
        time = min(time, self.lost_at)
        ends = [start for start, _ in self.speed_factors[1:]] + [math.inf]
        spans = (
            (min(end, time) - start, factor)
            for (start, factor), end in zip(self.speed_factors, ends)
        )
        return self.records_per_second * sum(
            max(0.0, seconds) * factor for seconds, factor in spans
        )


@dataclass
class Scenario:
    workers: list[Worker]
    records: int
    bytes_per_record: float = 100.0
    result_bytes_per_record: float = 1.0
    sender_bytes_per_second: float = 10 * GBIT
    # The sender prepares one message at a time.
    sender_overhead: float = 0.001
    # The cost of a record in each of REGIONS equal parts of the input; the mean is 1.
    costs: list[float] = field(default_factory=lambda: [1.0] * REGIONS)
    # The policy is told each figure times exp(hint_error * normal), or nothing.
    hint_error: float | None = None

    def __post_init__(self) -> None:
        self.cost_before = [0.0, *accumulate(self.costs)]

    def work_of(self, start: int, end: int) -> float:
        def before(record: int) -> float:
            place = record * REGIONS / self.records
            region = min(int(place), REGIONS - 1)
            return (
                (self.cost_before[region] + (place - region) * self.costs[region])
                * self.records
                / REGIONS
            )

        return before(end) - before(start)

    def floor(self) -> float:
        """No policy ends sooner, even one that knows the future and pays no overhead."""
        heaviest = max(self.bytes_per_record, self.result_bytes_per_record)

        def work_by(time: float) -> float:
            return sum(
                min(w.work_by(time), w.bytes_per_second * time / heaviest * max(self.costs))
                for w in self.workers
            )

        low, high = self.records * heaviest / self.sender_bytes_per_second, 1e6
        for _ in range(60):
            middle = (low + high) / 2
            low, high = (low, middle) if work_by(middle) >= self.records else (middle, high)
        return low


def spread(rng: random.Random, low: float, high: float) -> float:
    return math.exp(rng.uniform(math.log(low), math.log(high)))


def wobble(
    rng: random.Random, workers: list[Worker], seconds: float, size: float, steps: int
) -> None:
    for worker in workers:
        worker.speed_factors = [
            (step * seconds / steps, math.exp(rng.gauss(0, size))) for step in range(3 * steps)
        ]


def change_speed(worker: Worker, time: float, factor: float) -> None:
    now = [own for start, own in worker.speed_factors if start <= time][-1]
    before = [step for step in worker.speed_factors if step[0] < time]
    after = [(start, own * factor) for start, own in worker.speed_factors if start > time]
    worker.speed_factors = [*before, (time, now * factor), *after]


def cluster(rng: random.Random, speed_range: float, seconds: float) -> tuple[list[Worker], float]:
    overhead = spread(rng, 0.005, 0.2)
    workers = [
        Worker(1e3 * spread(rng, 1, speed_range), chunk_overhead=overhead)
        for _ in range(rng.randint(8, 32))
    ]
    seconds *= spread(rng, 0.5, 2)
    wobble(rng, workers, seconds, 0.03, 20)
    return workers, seconds


def records_for(workers: list[Worker], seconds: float) -> int:
    return int(seconds * sum(worker.records_per_second for worker in workers))


def equal(rng: random.Random) -> Scenario:
    """Equal workers and a fast network: a plain queue is nearly perfect."""
    workers, seconds = cluster(rng, 1, 60)
    return Scenario(workers, records_for(workers, seconds))


def mixed(rng: random.Random) -> Scenario:
    """Speeds that differ up to twentyfold."""
    workers, seconds = cluster(rng, 20, 60)
    return Scenario(workers, records_for(workers, seconds))


def accelerators(rng: random.Random) -> Scenario:
    """A few very fast workers that pay much for each chunk."""
    workers, seconds = cluster(rng, 2, 60)
    for worker in workers[-rng.randint(2, 4) :]:
        worker.records_per_second *= spread(rng, 20, 60)
        worker.chunk_overhead = spread(rng, 0.3, 1)
    return Scenario(workers, records_for(workers, seconds))


def heavy_data(rng: random.Random) -> Scenario:
    """Sending takes about as long as computing, and large results come back."""
    workers, seconds = cluster(rng, 4, 60)
    records = records_for(workers, seconds)
    size = spread(rng, 0.6, 1.2) * 10 * GBIT * seconds / records
    for worker in workers:
        worker.bytes_per_second = rng.choice([1, 1, 10]) * GBIT
    return Scenario(workers, records, size, size * rng.uniform(0.1, 0.6))


def far_workers(rng: random.Random) -> Scenario:
    """A third of the workers are fast, but behind slow links with long latencies."""
    workers, seconds = cluster(rng, 3, 60)
    for worker in workers[::3]:
        worker.records_per_second *= 3
        worker.bytes_per_second, worker.latency = spread(rng, 1e6, 3e7), spread(rng, 0.01, 0.08)
    return Scenario(workers, records_for(workers, seconds), 4e3, 400)


def short_job(rng: random.Random) -> Scenario:
    """So short that learning is dear; the hints are 10% off."""
    workers, seconds = cluster(rng, 10, 4)
    return Scenario(
        workers, records_for(workers, seconds), 2e3, 20, sender_overhead=0.01, hint_error=0.1
    )


def neighbours(rng: random.Random) -> Scenario:
    """Speeds swing, and a fifth of the workers slow down for good; the hints are 30% off."""
    workers, seconds = cluster(rng, 4, 60)
    wobble(rng, workers, seconds, 0.3, 10)
    for worker in workers[::5]:
        change_speed(worker, seconds * rng.uniform(0.1, 0.9), 1 / rng.uniform(3, 8))
    return Scenario(workers, records_for(workers, seconds), hint_error=0.3)


def faults(rng: random.Random) -> Scenario:
    """Two workers are reported lost, and one all but stops without a word."""
    workers, seconds = cluster(rng, 4, 60)
    first, second, silent = rng.sample(workers, 3)
    first.lost_at, second.lost_at = seconds * rng.random(), seconds * rng.random()
    change_speed(silent, seconds * rng.uniform(0.05, 0.9), 0.01)
    return Scenario(workers, records_for(workers, seconds))


def uneven_records(rng: random.Random) -> Scenario:
    """One part of the input is ten to thirty times as dear, and nobody knows which."""
    workers, seconds = cluster(rng, 4, 60)
    centre, width, height = rng.uniform(0, REGIONS), rng.uniform(4, 20), rng.uniform(10, 30)
    costs = [
        1 + height * math.exp(-(((region - centre) / width) ** 2)) for region in range(REGIONS)
    ]
    return Scenario(
        workers,
        records_for(workers, seconds),
        costs=[cost * REGIONS / sum(costs) for cost in costs],
    )


KINDS: list[Callable[[random.Random], Scenario]] = [
    equal, mixed, accelerators, heavy_data, far_workers, short_job, neighbours, faults, uneven_records,
]  # fmt: skip


def draw(seed: int, each: int) -> dict[str, Scenario]:
    names = ((kind, f"{kind.__name__}-{index}") for kind in KINDS for index in range(each))
    return {name: kind(random.Random(f"{seed} {name}")) for kind, name in names}
