"""A first build, against CREATE MATERIALIZED VIEW with the same indexes."""
from support import shop
from support.cluster import Cluster
from support.database import Database

from ..measure import Options, Stopwatch, print_table

ROUNDS = 3


def run(_cluster: Cluster, db: Database, options: Options) -> None:
    shop.load(db, options.size)
    rows = []
    for name, query in options.chosen(shop.QUERIES).items():
        ours, theirs = Stopwatch(), Stopwatch()
        for number in range(ROUNDS):
            with ours.lap():
                db.create("result", query, "REFRESH_MODE = INCREMENTAL WAREHOUSE = local")
            if number == 0:
                db.assert_matches("result", query)
            indexes = db.rows("SELECT indexdef FROM pg_indexes WHERE tablename = 'result'")
            helpers = db.value("SELECT dynamic_table.explain('result')").count("helper table")
            db.execute("DROP TABLE result")
            with theirs.lap():
                db.execute(f"CREATE MATERIALIZED VIEW result AS {query}")
                for index, in indexes:
                    db.execute(index)
            db.execute("DROP MATERIALIZED VIEW result")
        rows.append((name, str(helpers), ours.median_ms, theirs.median_ms,
                     f"{ours.median_ms / theirs.median_ms:.2f}"))
    print_table(("query", "helper tables", "dynamic table, ms", "materialized view, ms", "ratio"),
                rows)
