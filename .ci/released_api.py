"""Fails if `docs/public-api.txt` lacks anything that `.ci/released-api.txt` promises.

The second file is the first as it was at the latest release. A line that lists features, traits or
the variants of a non-exhaustive enum may grow, so it is compared item by item. Any other change
that breaks no program is listed, with its reason, in `.ci/compatible-changes.txt`.
"""

import re
import sys
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
GROWING = re.compile(r"(features:|\S+: implements|\S+: #\[non_exhaustive\]pub enum .*? \{) (.*)")


def items(text: str) -> Iterator[str]:
    """The parts of `text` between those commas that stand outside all brackets."""
    depth, start = 0, 0
    for place, letter in enumerate(text):
        depth += (letter in "<({") - (letter in ">)}")
        if letter == "," and depth == 0:
            yield text[start:place].strip()
            start = place + 1
    if last := text[start:].strip(" }" if depth < 0 else " "):
        yield last


def promises(listing: str) -> set[str]:
    """Each thing that a program may rely on."""
    found = set()
    # A program cannot see the shape of private fields.
    for line in listing.replace("(/* private fields */);", " {..}").splitlines():
        if growing := GROWING.fullmatch(line):
            found |= {f"{growing[1]} {item}" for item in items(growing[2])}
        else:
            found.add(line)
    return found


def main() -> None:
    released = promises((ROOT / ".ci/released-api.txt").read_text())
    current = promises((ROOT / "docs/public-api.txt").read_text())
    allowed = (ROOT / ".ci/compatible-changes.txt").read_text().splitlines()
    for old, new in pairwise(allowed):
        if old.startswith("- ") and new.removeprefix("+ ") in current:
            released.discard(old.removeprefix("- "))
    # An implementation for every `P` covers those for single types.
    gone = (line for line in released - current if re.sub(r"<\w+>$", "<P>", line) not in current)
    if broken := sorted(gone):
        sys.exit("Released, but gone or changed:\n" + "\n".join(broken))


if __name__ == "__main__":
    main()
