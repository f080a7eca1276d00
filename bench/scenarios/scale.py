"""The same change to the shop, and to one ten times its size."""
from support import shop
from support.cluster import Cluster
from support.database import Database

from ..measure import Options, Stopwatch, print_table


def measure(db: Database, size: int, options: Options) -> dict[str, float]:
    shop.load(db, size)
    medians = {}
    for place, (name, query) in enumerate(options.chosen(shop.QUERIES).items()):
        db.create(name, query)
        watch = Stopwatch()
        for number in range(options.rounds):
            db.execute("CALL change(%s, %s)", place * options.rounds + number, options.changes)
            with watch.lap():
                db.assert_action(name, "INCREMENTAL")
        checksum = "SELECT count(*), sum(hashtextextended(r::text, 0)) FROM ({}) r"
        assert db.rows(checksum.format(f"TABLE {name}")) == db.rows(checksum.format(query))
        db.execute(f"DROP TABLE {name}")
        medians[name] = watch.median_ms
    return medians


def run(cluster: Cluster, db: Database, options: Options) -> None:
    small = measure(db, options.size, options)
    with cluster.create_database() as other:
        large = measure(other, 10 * options.size, options)
    print_table(["query", f"{options.size:,} orders, ms", f"{10 * options.size:,}, ms", "ratio"],
                [(name, small[name], large[name], large[name] / small[name]) for name in small])
