"""Consuming the same number of changes from a stream, on a table and on one ten times its size."""
from support.cluster import Cluster
from support.database import Database

from ..measure import Options, Stopwatch, print_table

CONSUMERS = {
    "INSERT into a log": "INSERT INTO log SELECT id, amount FROM changes",
    "MERGE into a copy": """
        MERGE INTO copy c USING (SELECT * FROM changes WHERE metadata$action = 'INSERT') s
        ON c.id = s.id WHEN MATCHED THEN UPDATE SET amount = s.amount""",
}


def measure(db: Database, consumer: str, size: int, options: Options) -> float:
    db.execute(f"""CREATE TABLE orders (id int PRIMARY KEY, amount int, note text);
                   INSERT INTO orders SELECT i, i, md5(i::text) FROM generate_series(1, {size}) i;
                   CREATE TABLE copy (LIKE orders INCLUDING ALL);
                   INSERT INTO copy TABLE orders;
                   CREATE TABLE log (id int, amount int);
                   CREATE STREAM changes ON TABLE orders""")
    db.execute("VACUUM ANALYZE")
    changes = min(options.changes, options.size // 10)
    watch = Stopwatch()
    for _ in range(options.rounds):
        db.execute(f"""UPDATE orders SET amount = amount + 1 WHERE id IN (
                           SELECT i * {size // changes} FROM generate_series(1, {changes}) i)""")
        with watch.lap():
            db.execute(consumer)
        assert db.cursor.rowcount == changes * (1 if "MERGE" in consumer else 2)
    if "MERGE" in consumer:
        db.assert_matches("copy", "TABLE orders")
    db.execute("DROP STREAM changes; DROP TABLE orders, copy, log")
    return watch.median_ms


def run(_cluster: Cluster, db: Database, options: Options) -> None:
    sizes = [options.size // 10, options.size]
    rows: list[list[str | float]] = []
    for name, consumer in options.chosen(CONSUMERS).items():
        small, large = (measure(db, consumer, size, options) for size in sizes)
        rows.append([name, small, large, f"{large / small:.2f}"])
    print_table([f"{min(options.changes, sizes[0]):,} updates",
                 *(f"{size:,} rows (ms)" for size in sizes), "ratio"], rows)
