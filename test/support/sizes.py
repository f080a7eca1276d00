"""Queries of a given size, for the tests and the benchmark of limits."""
from collections.abc import Callable

SETUP = """CREATE TABLE t (id int PRIMARY KEY, x int);
           INSERT INTO t SELECT i, i FROM generate_series(1, 20) i; ANALYZE t"""


def nesting(depth: int) -> str:
    return "SELECT id, sum(x)::int AS x FROM (" * depth + "TABLE t" + ") s GROUP BY id" * depth


def joins(count: int) -> str:
    joined = "".join(f" JOIN t t{i} ON t{i}.id = t{i - 1}.x" for i in range(1, count))
    return f"SELECT t0.id, t{count - 1}.x FROM t t0{joined}"


def branches(count: int) -> str:
    return " UNION ALL ".join(f"SELECT id, x + {i} AS x FROM t WHERE x <> {i}"
                              for i in range(count))


QUERIES: dict[str, Callable[[int], str]] = {
    "nesting": nesting, "joins": joins, "branches": branches}
