"""Dropping the oldest of 24 monthly source partitions, under a daily summary."""
from support.cluster import Cluster
from support.database import Database, Mismatch

from ..measure import Options, Stopwatch, print_table

MONTHS = 24
DAILY = "SELECT at::date AS day, id % 20 AS product, sum(amount) AS total FROM events GROUP BY 1, 2"
FROZEN = "day < '2023-12-01'"
ROWS_READ = """SELECT coalesce(sum(seq_tup_read), 0)::float8 FROM pg_stat_xact_user_tables
               WHERE relname ~ '^events'"""


def load(db: Database, size: int) -> None:
    db.execute("CREATE TABLE events (id int, at timestamptz, amount int) PARTITION BY RANGE (at)")
    starts = [f"{2022 + month // 12}-{month % 12 + 1}-1" for month in range(MONTHS + 1)]
    for month in range(MONTHS):
        db.execute(f"CREATE TABLE events_{month} PARTITION OF events FOR VALUES FROM (%s) TO (%s)",
                   starts[month], starts[month + 1])
    db.execute("""INSERT INTO events
                  SELECT i, timestamptz '2022-1-1' + i * interval '729 days' / %s, i %% 100
                  FROM generate_series(1, %s) i""", size, size)
    db.execute("VACUUM ANALYZE")


def run(_cluster: Cluster, db: Database, options: Options) -> None:
    load(db, options.size)
    db.create("plain", DAILY)
    db.create("frozen", DAILY, f"REFRESH_MODE = INCREMENTAL FROZEN WHERE ({FROZEN})")
    history = db.multiset("TABLE frozen")
    # The rows that parallel workers read would not be counted.
    db.execute("SET max_parallel_workers = 0")
    drop, watches = Stopwatch(), {"plain": Stopwatch(), "frozen": Stopwatch()}
    rows_read = {}
    for month in range(min(options.rounds, MONTHS - 1)):
        with drop.lap():
            db.execute(f"DROP TABLE events_{month}")
        for table, watch in watches.items():
            db.execute("BEGIN")
            before = db.value(ROWS_READ)
            with watch.lap():
                db.assert_action(table, "INCREMENTAL")
            rows_read[table] = db.value(ROWS_READ) - before
            db.execute("COMMIT")
    db.assert_matches("plain", DAILY)
    if db.multiset("TABLE frozen") != history:
        raise Mismatch("the purge changed frozen rows")
    print_table(("summary", "DROP TABLE, ms", "refresh, ms", "source rows that the refresh read"),
                [(name, drop.median_ms, watches[table].median_ms, f"{rows_read[table]:,.0f}")
                 for table, name in
                 [("plain", "nothing frozen"), ("frozen", "all but the last month frozen")]])
