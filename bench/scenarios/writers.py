"""What tracking costs the writers of a table, beside a table that is not tracked."""
import statistics
from pathlib import Path

from support import shop
from support.cluster import Cluster
from support.database import Database

from ..measure import (Options, Stopwatch, has_pg_ivm, in_turn, print_table, settle,
                       transactions_a_second)

QUERY = "SELECT customer_id, status, count(*), sum(amount) FROM {} GROUP BY 1, 2"
CONSUMERS = {"untracked": 0, "one_consumer": 1, "twenty_consumers": 20}

# For each table, a figure from each round.
Figures = dict[str, list[float]]


def consumers_of(table: str) -> list[str]:
    return [f"{table}_{number}" for number in range(CONSUMERS.get(table, 0))]


def make_table(db: Database, table: str, is_indexed: bool) -> None:
    db.execute(f"DROP TABLE IF EXISTS {', '.join([*consumers_of(table), table])} CASCADE")
    db.execute(f"CREATE TABLE {table} (LIKE orders {'INCLUDING ALL' if is_indexed else ''})")
    for consumer in consumers_of(table):
        db.create(consumer, QUERY.format(table))
    if table == "pg_ivm":
        db.execute(f"SELECT pgivm.create_immv('{table}_view', %s)", QUERY.format(table))


def milliseconds(db: Database, statement: str) -> float:
    watch = Stopwatch()
    with watch.lap():
        db.execute(statement)
    return watch.median_ms


def time_bulk_writes(db: Database, tables: list[str], rounds: int,
                     is_indexed: bool) -> list[Figures]:
    inserts: Figures = {table: [] for table in tables}
    updates: Figures = {table: [] for table in tables}
    for number in range(rounds):
        for table in tables:
            make_table(db, table, is_indexed)
        settle(db)
        for table in in_turn(tables, number):
            inserts[table].append(milliseconds(db, f"INSERT INTO {table} TABLE orders"))
        for table in in_turn(tables, number):
            updates[table].append(milliseconds(db, f"UPDATE {table} SET amount = amount + 1"))
    return [inserts, updates]


def count_updates(cluster: Cluster, db: Database, tables: list[str], rounds: int,
                  size: int) -> Figures:
    rates: Figures = {table: [] for table in tables}
    script = Path(cluster.host, "update.sql")
    for number in range(rounds):
        for table in in_turn(tables, number):
            script.write_text(f"\\set id random(1, {size})\n"
                              f"UPDATE {table} SET amount = amount + 1 WHERE order_id = :id;\n")
            rates[table].append(transactions_a_second(cluster, db, f"--file={script}"))
    return rates


def summary(figures: Figures, table: str) -> str:
    """The median, and that of the ratios to the untracked table in the same round."""
    ratios = [ours / theirs for ours, theirs in zip(figures[table], figures["untracked"])]
    return f"{statistics.median(figures[table]):,.0f} ({statistics.median(ratios):.0%})"


def run(cluster: Cluster, db: Database, options: Options) -> None:
    size, rounds = options.size // 5, 2 * options.rounds
    shop.load(db, size)
    db.execute("ALTER SYSTEM SET autovacuum = off")
    db.execute("SELECT pg_reload_conf()")
    tables = [*CONSUMERS, *(["pg_ivm"] if has_pg_ivm(db) else [])]
    bare = time_bulk_writes(db, tables, rounds, False)
    columns = time_bulk_writes(db, tables, rounds, True)
    for waits in ("off", "on"):
        db.execute(f"ALTER DATABASE {db.name} SET synchronous_commit = {waits}")
        settle(db)
        columns.append(count_updates(cluster, db, tables, rounds, size))
    for table in ("one_consumer", "twenty_consumers"):
        db.assert_refresh(consumers_of(table)[-1], QUERY.format(table), "INCREMENTAL")
    print(f"{size:,} rows.")
    print_table(["table", "insert, ms", "update, ms", "one-row updates/s", "waiting for the disk",
                 "no index: insert, ms", "update, ms"],
                [[table, *(summary(column, table) for column in columns + bare)]
                 for table in tables])
