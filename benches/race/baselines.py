"""What people use today. Each rule sizes the next chunk; `Queue` does the rest for all of them."""

import math
from collections.abc import Callable
from itertools import product

from simulation import Message, Policy

FIRST_REST, LONGEST_REST = 0.05, 2.0


class Queue:
    """Keeps `depth` chunks at each worker. At the end, idle workers repeat the oldest open chunks.

    A failed chunk goes back in halves. Its worker rests, twice as long for each further failure in a row.
    """

    def __init__(self, rule: Callable[["Queue", int], float], depth: int) -> None:
        self.rule, self.depth = rule, depth
        self.open: dict[int, tuple[int, int, int]] = {}
        self.repeated: set[tuple[int, int]] = set()
        self.alive: list[int] = []
        self.held: list[int] = []
        self.hints: list[float | None] = []
        self.history: list[list[tuple[int, float]]] = []
        self.rests: dict[int, tuple[float, float]] = {}
        self.chunks = self.batch_left = 0
        self.batch_size = 0.0

    def add_worker(self, hint: float | None) -> None:
        self.alive.append(len(self.held))
        self.held.append(0)
        self.hints.append(hint)
        self.history.append([])

    @property
    def count(self) -> int:
        return len(self.held)

    def left(self) -> int:
        return sum(end - start for start, end in self.todo)

    def note(self, event: Message) -> None:
        if event["event"] == "start":
            self.records: int = event["records"]
            self.todo = [(0, self.records)]
            for worker in event["workers"]:
                self.add_worker(worker["records_per_second"])
        elif event["event"] == "join":
            self.add_worker(None)
        elif event["event"] == "done":
            worker, start, end = self.open.pop(event["chunk"])
            self.held[worker] -= 1
            self.history[worker].append((end - start, event["compute_seconds"]))
            self.rests.pop(worker, None)
        elif event["event"] == "failed":
            worker, start, end = self.open.pop(event["chunk"])
            self.held[worker] -= 1
            middle = (start + end) // 2
            self.todo += [half for half in ((middle, end), (start, middle)) if half[0] < half[1]]
            rest = (
                min(LONGEST_REST, 2 * self.rests[worker][1]) if worker in self.rests else FIRST_REST
            )
            self.rests[worker] = (event["time"] + rest, rest)
        elif event["event"] == "lost":
            self.alive.remove(event["worker"])
            for chunk in [chunk for chunk, sent in self.open.items() if sent[0] == event["worker"]]:
                self.todo.append(self.open.pop(chunk)[1:])

    def __call__(self, event: Message) -> Message:
        self.note(event)
        resting = {
            worker: until for worker, (until, _) in self.rests.items() if until > event["time"]
        }
        send = []
        for level, worker in product(range(self.depth), self.alive):
            if (
                self.held[worker] == level
                and worker not in resting
                and (span := self.next_span(worker))
            ):
                send.append([worker, *span])
                self.open[self.chunks] = (worker, *span)
                self.chunks, self.held[worker] = self.chunks + 1, level + 1
        return {"send": send, "wake": min(resting.values(), default=None)}

    def next_span(self, worker: int) -> tuple[int, int] | None:
        if self.todo:
            size = max(1, math.ceil(self.rule(self, worker)))
            start, end = self.todo.pop()
            if start + size < end:
                self.todo.append((start + size, end))
            return start, min(end, start + size)
        if self.held[worker] == 0:
            for _, start, end in self.open.values():
                if (start, end) not in self.repeated:
                    self.repeated.add((start, end))
                    return start, end
        return None


def fixed(per_worker: int) -> Callable[[Queue, int], float]:
    """Equal chunks. 1 is a static equal split, and 4 the default of Python's Pool.map."""
    return lambda queue, _: queue.records / (per_worker * queue.count)


def smallest(queue: Queue) -> float:
    return queue.records / (256 * queue.count)


def guided(queue: Queue, _: int) -> float:
    """Polychronopoulos and Kuck 1987; OpenMP's `guided`."""
    return max(smallest(queue), queue.left() / queue.count)


def factoring(queue: Queue, _: int) -> float:
    """Hummel, Schonberg and Flynn 1992, halving for each batch."""
    if queue.batch_left == 0:
        queue.batch_left, queue.batch_size = queue.count, queue.left() / (2 * queue.count)
    queue.batch_left -= 1
    return max(smallest(queue), queue.batch_size)


def adaptive_factoring(queue: Queue, worker: int) -> float:
    """Adaptive weighted factoring by chunk (Cariño and Banicescu 2008), with a small first chunk unless there are hints."""

    def speed(worker: int) -> float | None:
        timed = list(enumerate(queue.history[worker], 1))
        seconds = sum(step * chunk[1] for step, chunk in timed)
        return (
            sum(step * chunk[0] for step, chunk in timed) / seconds
            if timed
            else queue.hints[worker]
        )

    known = [rate for rate in map(speed, queue.alive) if rate]
    if not (mine := speed(worker)):
        return queue.records / (32 * queue.count)
    return max(
        smallest(queue), queue.left() / (2 * len(queue.alive)) * mine * len(known) / sum(known)
    )


def capped_factoring(queue: Queue, worker: int) -> float:
    """The same, but at most a sixteenth of the worker's share of the whole job, unless that is under a second."""
    history, size = queue.history[worker], adaptive_factoring(queue, worker)
    speed = history[-1][0] / history[-1][1] if history else queue.hints[worker]
    if not speed:
        return queue.records / (64 * queue.count)
    return min(size, max(speed, size * queue.records / max(queue.left(), 1) / 8))


def by_duration(queue: Queue, worker: int) -> float:
    """Each worker's chunks double until they last about a second, in the spirit of joblib's automatic batches."""
    records, seconds = (
        queue.history[worker][-1] if queue.history[worker] else (smallest(queue), 1.0)
    )
    return records * min(2.0, max(0.5, 1.0 / seconds))


RULES = {f"fixed {n}": fixed(n) for n in (1, 4, 16, 64, 256)} | {
    "guided": guided, "factoring": factoring, "adaptive factoring": adaptive_factoring,
    "capped factoring": capped_factoring, "by duration": by_duration,
}  # fmt: skip
DEPTHS = {"one at a time": 1, "prefetch": 2}
NAMES = [f"{rule}, {depth}" for rule in RULES for depth in DEPTHS]


def by_name(name: str) -> Policy:
    rule, depth = name.split(", ")
    return Queue(RULES[rule], DEPTHS[depth])
