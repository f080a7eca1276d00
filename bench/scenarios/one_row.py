"""Refreshing one changed row under a join and an aggregate, against a prepared one-row UPDATE."""
from support import shop
from support.cluster import Cluster
from support.database import Database

from ..measure import Options, Stopwatch, print_table, settle

ROUNDS = 1000


def run(_cluster: Cluster, db: Database, options: Options) -> None:
    shop.load(db, options.size)
    db.execute("CREATE TABLE untracked (LIKE orders INCLUDING ALL)")
    db.execute("INSERT INTO untracked TABLE orders")
    for table in ("orders", "untracked"):
        db.execute(f"PREPARE raise_{table} AS "
                   f"UPDATE {table} SET amount = amount + 1 WHERE order_id = $1")
    rows = []
    for name in ("country_revenue", "customer_totals"):
        db.create(name, shop.QUERIES[name])
        settle(db)
        update, refresh = Stopwatch(), Stopwatch()
        for number in range(ROUNDS):
            order = 1 + number * 7919 % options.size
            with update.lap():
                db.execute(f"EXECUTE raise_untracked({order})")
            db.execute(f"EXECUTE raise_orders({order})")
            with refresh.lap():
                db.execute(f"ALTER DYNAMIC TABLE {name} REFRESH")
        assert ROUNDS == db.value("SELECT count(*) FROM dynamic_table.refresh_history "
                                  "WHERE refresh_action = 'INCREMENTAL'")
        db.assert_matches(name, shop.QUERIES[name])
        db.execute(f"DROP TABLE {name}")
        rows.append((name, 1000 * update.median_ms, 1000 * refresh.median_ms,
                     refresh.median_ms / update.median_ms))
    print_table(("query", "UPDATE, µs", "refresh, µs", "ratio"), rows)
