"""What people use today. Each rule sizes the next chunk; `Queue` does the rest for all of them."""

import math
from collections.abc import Callable
from itertools import product

from simulation import Message, Policy


class Queue:
    """Keeps `depth` chunks at each worker. With `backups`, idle workers repeat the oldest open chunks at the end."""

    def __init__(self, rule: Callable[["Queue", int], float], depth: int, backups: bool) -> None:
        self.rule, self.depth, self.backups = rule, depth, backups
        self.open: dict[int, tuple[int, int, int]] = {}
        self.repeated: set[tuple[int, int]] = set()
        self.chunks = self.batch_left = 0
        self.batch_size = 0.0

    def start(self, event: Message) -> None:
        self.records, self.count = event["records"], len(event["workers"])
        self.todo, self.alive, self.held = (
            [(0, self.records)],
            list(range(self.count)),
            [0] * self.count,
        )
        self.hints = [worker["records_per_second"] for worker in event["workers"]]
        self.history: list[list[tuple[int, float]]] = [[] for _ in range(self.count)]

    def left(self) -> int:
        return sum(end - start for start, end in self.todo)

    def __call__(self, event: Message) -> Message:
        if event["event"] == "start":
            self.start(event)
        elif event["event"] == "done":
            worker, start, end = self.open.pop(event["chunk"])
            self.held[worker] -= 1
            self.history[worker].append((end - start, event["compute_seconds"]))
        elif event["event"] == "lost":
            self.alive.remove(event["worker"])
            for chunk in [chunk for chunk, own in self.open.items() if own[0] == event["worker"]]:
                self.todo.append(self.open.pop(chunk)[1:])
        send = []
        for level, worker in product(range(self.depth), self.alive):
            if self.held[worker] == level and (span := self.next_span(worker)):
                send.append([worker, *span])
                self.open[self.chunks] = (worker, *span)
                self.chunks, self.held[worker] = self.chunks + 1, level + 1
        return {"send": send}

    def next_span(self, worker: int) -> tuple[int, int] | None:
        if self.todo:
            size = max(1, math.ceil(self.rule(self, worker)))
            start, end = self.todo.pop()
            if start + size < end:
                self.todo.append((start + size, end))
            return start, min(end, start + size)
        if self.backups and self.held[worker] == 0:
            for _, start, end in self.open.values():
                if (start, end) not in self.repeated:
                    self.repeated.add((start, end))
                    return start, end
        return None


def fixed(per_worker: int) -> Callable[[Queue, int], float]:
    """Equal chunks. 1 is a static equal split, and 4 the default of Python's Pool.map."""
    return lambda queue, _: queue.records / (per_worker * queue.count)


def smallest(queue: Queue) -> float:
    return float(queue.records / (256 * queue.count))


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

    def speed(own: int) -> float | None:
        timed = list(enumerate(queue.history[own], 1))
        seconds = sum(step * chunk[1] for step, chunk in timed)
        return (
            sum(step * chunk[0] for step, chunk in timed) / seconds if timed else queue.hints[own]
        )

    known = [own for own in map(speed, queue.alive) if own]
    if not (mine := speed(worker)):
        return float(queue.records / (32 * queue.count))
    return max(
        smallest(queue), queue.left() / (2 * len(queue.alive)) * mine * len(known) / sum(known)
    )


def by_duration(queue: Queue, worker: int) -> float:
    """Each worker's chunks double until they last about a second, in the spirit of joblib's automatic batches."""
    records, seconds = (
        queue.history[worker][-1] if queue.history[worker] else (smallest(queue), 1.0)
    )
    return records * min(2.0, max(0.5, 1.0 / seconds))


RULES = {f"fixed {n}": fixed(n) for n in (1, 4, 16, 64)} | {
    "guided": guided, "factoring": factoring, "adaptive factoring": adaptive_factoring, "by duration": by_duration,
}  # fmt: skip
STYLES = {"plain": (1, False), "backups": (1, True), "prefetch and backups": (2, True)}
NAMES = [f"{rule}, {style}" for rule in RULES for style in STYLES]


def by_name(name: str) -> Policy:
    rule, style = name.split(", ")
    return Queue(RULES[rule], *STYLES[style])
