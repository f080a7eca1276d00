"""The same change to the shop, and to one ten times its size."""
from support import shop
from support.cluster import Cluster
from support.database import Database

from ..measure import Options, Stopwatch, assert_same_checksum, in_turn, print_table, settle

WARMING_ROUNDS = 20


def measure(shops: list[Database], query: str, options: Options, first_round: int) -> list[float]:
    """Each shop's median just after a build and a checkpoint, and then each one's when warm."""
    for db in shops:
        db.create("result", query)
        settle(db)
    cold, unused, warm = ({db: Stopwatch() for db in shops} for _ in range(3))
    plan = [cold] * options.rounds + [unused] * WARMING_ROUNDS + [warm] * options.rounds
    for number, watches in enumerate(plan, first_round):
        for db in in_turn(shops, number):
            db.execute("CALL change(%s, %s)", number, options.changes)
            with watches[db].lap():
                db.assert_action("result", "INCREMENTAL")
    for db in shops:
        assert_same_checksum(db, "result", query)
        db.execute("DROP TABLE result")
    return [watches[db].median_ms for watches in (cold, warm) for db in shops]


def run(cluster: Cluster, db: Database, options: Options) -> None:
    rows: list[list[str | float]] = []
    with cluster.create_database() as larger:
        shop.load(db, options.size)
        shop.load(larger, 10 * options.size)
        for place, (name, query) in enumerate(options.chosen(shop.QUERIES).items()):
            cold, cold_large, warm, warm_large = measure([db, larger], query, options, 100 * place)
            rows.append([name, cold, cold_large, cold_large / cold,
                         warm, warm_large, warm_large / warm])
    print(f"{options.size:,} orders, and {10 * options.size:,}.")
    print_table(["query", "cold, ms", "ten times, ms", "ratio",
                 "warm, ms", "ten times, ms", "ratio"], rows)
