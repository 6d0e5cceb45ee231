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
    joins_at: float = 0.0
    # Paid with the first chunk alone.
    warm_up: float = 0.0
    # A chunk takes as long as the next multiple of this many records.
    batch: int = 1
    # Past this many records in one chunk, the rest take three times as long.
    comfortable: float = math.inf
    # Between these times every chunk fails at once.
    outage: tuple[float, float] = (0.0, 0.0)
    # A larger chunk fails at once, and a longer one fails after this time.
    most_records: float = math.inf
    timeout: float = math.inf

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
        time, ready = min(time, self.lost_at), self.joins_at + self.warm_up
        ends = [start for start, _ in self.speed_factors[1:]] + [math.inf]
        spans = (
            (min(end, time) - max(start, ready), factor)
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
    # The cost of a record in each of so many equal parts of the input; the mean is 1.
    costs: list[float] = field(default_factory=lambda: [1.0] * REGIONS)
    # The policy is told each figure times exp(hint_error * normal), or nothing.
    hint_error: float | None = None
    # Each chunk's overhead is multiplied by exp(overhead_noise * normal).
    overhead_noise: float = 0.0
    # The chance that a chunk fails, at a random moment of its computing.
    failure_chance: float = 0.0

    def __post_init__(self) -> None:
        self.cost_before = [0.0, *accumulate(self.costs)]

    def work_of(self, start: int, end: int) -> float:
        def before(record: int) -> float:
            place = record * len(self.costs) / self.records
            region = min(int(place), len(self.costs) - 1)
            return (
                (self.cost_before[region] + (place - region) * self.costs[region])
                * self.records
                / len(self.costs)
            )

        return before(end) - before(start)

    def compute(
        self, index: int, start: int, end: int, begin: float, turn: int
    ) -> tuple[float, bool]:
        """When a worker's chunk number `turn` ends, and whether it has failed. Every policy meets the same luck."""
        worker, luck = self.workers[index], random.Random(f"{self.records} {index} {turn}")
        if worker.outage[0] <= begin < worker.outage[1] or end - start > worker.most_records:
            return begin + worker.chunk_overhead, True
        overhead = worker.chunk_overhead * math.exp(luck.gauss(0, self.overhead_noise)) + (
            worker.warm_up if turn == 0 else 0.0
        )
        records = end - start
        paid = math.ceil(records / worker.batch) * worker.batch + 2 * max(
            0.0, records - worker.comfortable
        )
        done = worker.end_of(self.work_of(start, end) * paid / records, begin + overhead)
        if luck.random() < self.failure_chance:
            return begin + luck.random() * (done - begin), True
        return min(done, begin + worker.timeout), done > begin + worker.timeout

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
    now = [value for start, value in worker.speed_factors if start <= time][-1]
    before = [step for step in worker.speed_factors if step[0] < time]
    after = [(start, value * factor) for start, value in worker.speed_factors if start > time]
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


def with_mean_one(costs: list[float]) -> list[float]:
    mean = sum(costs) / len(costs)
    return [cost / mean for cost in costs]


def in_records(rng: random.Random, each: float, costs: Callable[[int], list[float]]) -> Scenario:
    """A job of about a minute, with `each` records for a worker, and a cost of its own for every record."""
    workers, seconds = cluster(rng, 4, 60)
    records = int(each * len(workers))
    scale = records / records_for(workers, seconds)
    for worker in workers:
        worker.records_per_second *= scale
    return Scenario(workers, records, costs=with_mean_one(costs(records)))


def cold_start(rng: random.Random) -> Scenario:
    """Each worker loads a model with its first chunk, and one is far slower than the others."""
    workers, seconds = cluster(rng, 2, 60)
    warm_up = seconds * spread(rng, 0.01, 0.2)
    for worker in workers:
        worker.warm_up = warm_up * spread(rng, 0.7, 1.4)
    workers[-1].records_per_second /= rng.uniform(8, 20)
    return Scenario(workers, records_for(workers, seconds))


def whole_batches(rng: random.Random) -> Scenario:
    """GPUs, on which a part of a batch takes as long as a whole one."""
    scenario = in_records(rng, spread(rng, 3e3, 2e4), lambda _: [1.0])
    for worker in scenario.workers:
        worker.batch = rng.choice([64, 128, 256])
    return scenario


def swapping(rng: random.Random) -> Scenario:
    """A chunk of more than a second or two outgrows the memory."""
    workers, seconds = cluster(rng, 4, 60)
    for worker in workers:
        worker.comfortable = worker.records_per_second * spread(rng, 0.5, 2)
    return Scenario(workers, records_for(workers, seconds))


def long_tail(rng: random.Random) -> Scenario:
    """Files or prompts: few records, with log-normal costs that nobody knows."""
    sigma = rng.uniform(1, 1.6)
    return in_records(
        rng,
        spread(rng, 50, 500),
        lambda records: [rng.lognormvariate(0, sigma) for _ in range(records)],
    )


def cached(rng: random.Random) -> Scenario:
    """Most of the input was done by an earlier run, and costs next to nothing."""
    done = int(REGIONS * rng.uniform(0.7, 0.97))
    return in_records(
        rng, spread(rng, 2e3, 2e4), lambda _: [1e-3] * done + [1.0] * (REGIONS - done)
    )


def serverless(rng: random.Random) -> Scenario:
    """Many equal workers, whose overhead has a long tail."""
    workers = [Worker(1e3, chunk_overhead=0.1) for _ in range(rng.randint(40, 80))]
    return Scenario(
        workers, records_for(workers, spread(rng, 10, 30)), overhead_noise=rng.uniform(0.8, 1.3)
    )


def spot(rng: random.Random) -> Scenario:
    """A few workers at first. The others join later, and a third of all are taken back."""
    workers, seconds = cluster(rng, 4, 60)
    for worker, time in zip(
        workers[3:], sorted(seconds * rng.uniform(0.02, 0.6) for _ in workers[3:])
    ):
        worker.joins_at = time
    for worker in workers[1::3]:
        worker.lost_at = worker.joins_at + seconds * rng.uniform(0.05, 0.8)
    return Scenario(workers, records_for(workers, seconds / 2))


def flaky(rng: random.Random) -> Scenario:
    """Any chunk may fail, through no fault of its records."""
    workers, seconds = cluster(rng, 4, 60)
    return Scenario(workers, records_for(workers, seconds), failure_chance=spread(rng, 0.03, 0.2))


def outage(rng: random.Random) -> Scenario:
    """For some seconds, most workers fail at once whatever they are sent."""
    workers, seconds = cluster(rng, 4, 60)
    start = seconds * rng.uniform(0.1, 0.7)
    for worker in rng.sample(workers, int(len(workers) * rng.choice([0.6, 1.0]))):
        worker.outage = (start, start + seconds * 0.1)
    return Scenario(workers, records_for(workers, seconds))


def limits(rng: random.Random) -> Scenario:
    """Services that refuse a large request, or give up on a long one, and never say which limit it was."""
    workers, seconds = cluster(rng, 4, 60)
    by_size, longest = rng.random() < 0.5, spread(rng, 0.5, 1.5)
    for worker in workers:
        worker.chunk_overhead = min(worker.chunk_overhead, longest / 10)
        if by_size:
            worker.most_records = int(longest * 1e3)
        else:
            worker.timeout = longest
    return Scenario(workers, records_for(workers, seconds))


KINDS: list[Callable[[random.Random], Scenario]] = [
    equal, mixed, accelerators, heavy_data, far_workers, short_job, neighbours, faults, uneven_records,
    cold_start, whole_batches, swapping, long_tail, cached, serverless, spot, flaky, outage, limits,
]  # fmt: skip


def draw(seed: int, each: int) -> dict[str, Scenario]:
    names = ((kind, f"{kind.__name__}-{index}") for kind in KINDS for index in range(each))
    return {name: kind(random.Random(f"{seed} {name}")) for kind, name in names}
