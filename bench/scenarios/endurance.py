"""A thousand rounds of changes and refreshes in one session, with autovacuum running."""
from support import shop
from support.cluster import Cluster
from support.database import Database

from ..measure import FOUR_QUERIES, Options, Stopwatch, print_table, private_megabytes

SPANS, ROUNDS_IN_SPAN = 5, 200
OUR_MEGABYTES = """
    SELECT sum(pg_total_relation_size(oid))::float8 / 2 ^ 20 FROM pg_class
    WHERE relkind IN ('r', 'm') AND (relnamespace = 'dynamic_table_state'::regnamespace
                                     OR oid IN (SELECT relid FROM dynamic_table.tables))"""


def run(_cluster: Cluster, db: Database, options: Options) -> None:
    queries = options.chosen(shop.QUERIES, FOUR_QUERIES)
    # The rounds come far more often than the default minute between autovacuum's visits allows for.
    db.execute("ALTER SYSTEM SET autovacuum_naptime = '2s'")
    db.execute("SELECT pg_reload_conf()")
    shop.load(db, options.size)
    for name, query in queries.items():
        db.create(name, query)
    pid = db.value("SELECT pg_backend_pid()")

    rows = []
    for first in range(0, SPANS * ROUNDS_IN_SPAN, ROUNDS_IN_SPAN):
        watch = Stopwatch()
        for number in range(first, first + ROUNDS_IN_SPAN):
            db.execute("CALL change(%s, %s)", number, options.changes)
            with watch.lap():
                for name in queries:
                    db.assert_action(name, "INCREMENTAL")
        rows.append((f"{first + 1} to {first + ROUNDS_IN_SPAN}", watch.median_ms,
                     private_megabytes(pid), db.value(OUR_MEGABYTES)))
    for name, query in queries.items():
        db.assert_matches(name, query)
    print_table(("rounds", f"{len(queries)} refreshes, ms", "private memory, MB", "disk, MB"), rows)
