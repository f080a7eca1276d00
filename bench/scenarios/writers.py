"""What tracking costs the writers of a table, beside a table that is not tracked."""
import statistics
from pathlib import Path

from support import shop
from support.cluster import Cluster
from support.database import Database

from ..measure import Options, Stopwatch, has_pg_ivm, print_table, settle, transactions_a_second

QUERY = "SELECT customer_id, status, count(*), sum(amount) FROM {} GROUP BY 1, 2"


def make_table(db: Database, table: str, consumers: int) -> None:
    db.execute(f"DROP TABLE IF EXISTS {table}_ivm, {table} CASCADE")
    db.execute(f"CREATE TABLE {table} (LIKE orders INCLUDING ALL)")
    for number in range(consumers):
        db.execute(f"DROP TABLE IF EXISTS {table}_{number}")
        db.create(f"{table}_{number}", QUERY.format(table))
    if table == "pg_ivm":
        db.execute(f"SELECT pgivm.create_immv('{table}_ivm', %s)", QUERY.format(table))


def run(cluster: Cluster, db: Database, options: Options) -> None:
    size = options.size // 5
    shop.load(db, size)
    db.execute("ALTER SYSTEM SET autovacuum = off")
    db.execute("SELECT pg_reload_conf()")
    tables = {"untracked": 0, "one_consumer": 1, "twenty_consumers": 20}
    if has_pg_ivm(db):
        tables["pg_ivm"] = 0
    inserts, updates = ({table: Stopwatch() for table in tables} for _ in range(2))
    rates: dict[str, list[float]] = {table: [] for table in tables}
    script = Path(cluster.host, "update.sql")
    for _ in range(options.rounds):
        for table, consumers in tables.items():
            make_table(db, table, consumers)
            settle(db)
            with inserts[table].lap():
                db.execute(f"INSERT INTO {table} TABLE orders")
            with updates[table].lap():
                db.execute(f"UPDATE {table} SET amount = amount + 1")
            settle(db)
            script.write_text(f"\\set id random(1, {size})\n"
                              f"UPDATE {table} SET amount = amount + 1 WHERE order_id = :id;\n")
            rates[table].append(transactions_a_second(cluster, db, f"--file={script}"))
    db.assert_refresh("one_consumer_0", QUERY.format("one_consumer"), "INCREMENTAL")

    def share(values: dict[str, float], table: str) -> str:
        return f"{values[table]:,.0f} ({values[table] / values['untracked']:.0%})"

    columns = [{table: times[table].median_ms for table in tables} for times in (inserts, updates)]
    columns.append({table: statistics.median(rates[table]) for table in tables})
    print_table(["table", f"insert {size:,} rows, ms", "update them, ms", "one-row updates/s"],
                [[table, *(share(column, table) for column in columns)] for table in tables])
