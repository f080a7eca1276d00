"""What scenarios share: their options, a stopwatch and a table printer."""
import re
import statistics
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from support.cluster import Cluster
from support.database import Database

# One of each kind, for the scenarios that would take too long with all of the shop's queries.
FOUR_QUERIES = "daily_totals|customer_totals|orders_enriched|latest_order"

Item = TypeVar("Item")


@dataclass(frozen=True)
class Options:
    size: int
    changes: int
    rounds: int
    only: str

    def chosen(self, queries: Mapping[str, str], usual: str = "") -> dict[str, str]:
        pattern = self.only or usual
        chosen = {name: query for name, query in queries.items() if re.search(pattern, name)}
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


def in_turn(items: Sequence[Item], number: int) -> list[Item]:
    """The order for a round, so that each item has each place in turn."""
    first = number % len(items)
    return [*items[first:], *items[:first]]


def print_table(heading: Sequence[str], rows: Sequence[Sequence[str | float]]) -> None:
    """Prints Markdown, with the first column on the left and the others on the right."""
    lines = [[cell if isinstance(cell, str) else f"{cell:,.1f}" for cell in row]
             for row in [heading, *rows]]
    first, *rest = (max(map(len, column)) for column in zip(*lines))
    lines.insert(1, ["-" * first, *("-" * (width - 1) + ":" for width in rest)])
    print()
    for name, *cells in lines:
        print(f"| {' | '.join([name.ljust(first), *map(str.rjust, cells, rest)])} |")


def has_pg_ivm(db: Database) -> bool:
    """Creates the extension, if the server has it."""
    if not db.value("SELECT true FROM pg_available_extensions WHERE name = 'pg_ivm'"):
        return False
    db.execute("CREATE EXTENSION IF NOT EXISTS pg_ivm")
    return True


def private_megabytes(pid: int) -> float:
    status = Path(f"/proc/{pid}/status").read_text()
    return int(re.findall(r"RssAnon:\s+(\d+)", status)[0]) / 1024


def settle(db: Database) -> None:
    """Does now what would otherwise happen during a measurement."""
    db.execute("VACUUM ANALYZE")
    db.execute("CHECKPOINT")


def transactions_a_second(cluster: Cluster, db: Database, *arguments: str) -> float:
    """Of pgbench with four clients. Runs are short and many, since a machine's speed drifts."""
    output = cluster.run("pgbench", "--no-vacuum", "--client=4", "--jobs=2", "--time=2",
                         "--protocol=prepared", *arguments, db.name)
    return float(re.findall(r"tps = ([\d.]+)", output)[0])


def assert_same_checksum(db: Database, table: str, query: str) -> None:
    """For results that are too large to compare row by row in good time."""
    checksum = "SELECT count(*), sum(hashtextextended(r::text, 0)) FROM ({}) r"
    assert db.rows(checksum.format(f"TABLE {table}")) == db.rows(checksum.format(query)), table
