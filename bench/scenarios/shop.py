"""Ten queries over orders and customers, against REFRESH MATERIALIZED VIEW."""
import statistics

from support import shop
from support.cluster import Cluster
from support.database import Database

from ..measure import Options, Stopwatch, print_table


def run(_cluster: Cluster, db: Database, options: Options) -> None:
    print(f"{options.size:,} orders, {options.changes:,} changes a round, "
          f"medians of {options.rounds} rounds.", flush=True)
    queries = options.chosen(shop.QUERIES)
    shop.load(db, options.size)
    for name, query in queries.items():
        db.create(name, query)
        db.execute(f"CREATE MATERIALIZED VIEW {name}_view AS {query}")
    db.execute("VACUUM ANALYZE")
    db.execute("CHECKPOINT")

    ours = {name: Stopwatch() for name in queries}
    theirs = {name: Stopwatch() for name in queries}
    for number in range(1, options.rounds + 1):
        db.execute("CALL change(%s, %s)", number, options.changes)
        for name in queries:
            with ours[name].lap():
                db.assert_action(name, "INCREMENTAL")
        for name in queries:
            with theirs[name].lap():
                db.execute(f"REFRESH MATERIALIZED VIEW {name}_view")
        # The view has just run the query, and nothing has changed since.
        for name in queries:
            db.assert_matches(name, f"TABLE {name}_view")

    ratios = {name: theirs[name].median_ms / ours[name].median_ms for name in queries}
    rows = [(name, theirs[name].median_ms, ours[name].median_ms, ratios[name]) for name in queries]
    print_table(("query", "materialized view, ms", "dynamic table, ms", "times faster"),
                [*rows, ("geometric mean", "", "", statistics.geometric_mean(ratios.values()))])
