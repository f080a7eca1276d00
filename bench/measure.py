"""What scenarios share: their options, a stopwatch and a table printer."""
import re
import statistics
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass


@dataclass(frozen=True)
class Options:
    size: int
    changes: int
    rounds: int
    only: str

    def chosen(self, queries: Mapping[str, str]) -> dict[str, str]:
        chosen = {name: query for name, query in queries.items() if re.search(self.only, name)}
        if not chosen:
            raise SystemExit(f"--only matches none of {', '.join(queries)}")
        return chosen


class Stopwatch:
    """Times one operation again and again, as its client sees it."""

    def __init__(self) -> None:
        self._seconds: list[float] = []

    @contextmanager
    def lap(self) -> Iterator[None]:
        start = time.perf_counter()
        yield
        self._seconds.append(time.perf_counter() - start)

    @property
    def median_ms(self) -> float:
        return 1000 * statistics.median(self._seconds)


def print_table(heading: Sequence[str], rows: Sequence[Sequence[str | float]]) -> None:
    """Prints Markdown, with the first column on the left and the others on the right."""
    lines = [[cell if isinstance(cell, str) else f"{cell:,.1f}" for cell in row]
             for row in [heading, *rows]]
    first, *rest = (max(map(len, column)) for column in zip(*lines))
    lines.insert(1, ["-" * first, *("-" * (width - 1) + ":" for width in rest)])
    print()
    for name, *cells in lines:
        print(f"| {' | '.join([name.ljust(first), *map(str.rjust, cells, rest)])} |")
