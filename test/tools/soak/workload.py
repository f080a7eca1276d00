"""The tables, and one step of each kind of actor."""
from contextlib import suppress
from random import Random

import psycopg2.errors
from support.database import Database

SETUP = """
    CREATE TABLE orders (id int PRIMARY KEY, customer int, amount int, note text)
        PARTITION BY RANGE (id);
    CREATE TABLE low PARTITION OF orders FOR VALUES FROM (0) TO (300);
    CREATE TABLE middle PARTITION OF orders FOR VALUES FROM (300) TO (600);
    CREATE TABLE high PARTITION OF orders FOR VALUES FROM (600) TO (1000);
    INSERT INTO orders SELECT i, i % 40, i, 'n' FROM generate_series(0, 999, 2) i;
    CREATE TABLE customers AS SELECT i AS customer, i % 4 AS region FROM generate_series(0, 30) i;
    CREATE VIEW regions AS SELECT customer, region FROM customers;
"""
# Upstream first. Each has its lag and its query.
TABLES = {
    "joined": ("DOWNSTREAM", "SELECT id, amount, note, region FROM orders LEFT JOIN regions"
                             " USING (customer)"),
    "totals": ("'100 ms'", "SELECT region, sum(amount), min(amount), count(DISTINCT note)"
                           " FROM joined GROUP BY region"),
    "ranks": ("'300 ms'", "SELECT region, rank() OVER (ORDER BY sum) FROM totals"),
    "idle": ("'none'", "SELECT * FROM customers c WHERE NOT EXISTS"
                       " (SELECT FROM orders o WHERE o.customer = c.customer AND amount > 900)"),
}
LEVELS = ["READ COMMITTED", "REPEATABLE READ", "SERIALIZABLE"]
CHANGES = [
    "ALTER TABLE orders ADD IF NOT EXISTS spare int DEFAULT 1",
    "ALTER TABLE orders DROP IF EXISTS spare",
    "ALTER TABLE orders ALTER amount TYPE bigint",
    "ALTER TABLE orders ALTER amount TYPE int USING amount + 1",
    "ALTER TABLE customers ADD IF NOT EXISTS note_{n} text DEFAULT 'x'",
    "ALTER TABLE orders RENAME TO aside; ALTER TABLE aside RENAME TO orders",
    "CREATE OR REPLACE VIEW regions AS SELECT customer, region FROM customers WHERE region <> {n}",
    "TRUNCATE middle",
    "VACUUM FULL low",
    "VACUUM",
    "ALTER TABLE orders DETACH PARTITION high; UPDATE high SET amount = amount + 1;"
    " ALTER TABLE orders ATTACH PARTITION high FOR VALUES FROM (600) TO (1000)",
    "DROP TABLE high; CREATE TABLE high PARTITION OF orders FOR VALUES FROM (600) TO (1000)",
    "DROP VIEW regions CASCADE; CREATE VIEW regions AS SELECT customer, region FROM customers",
    "DROP TABLE IF EXISTS passing",
    "CREATE OR REPLACE DYNAMIC TABLE passing TARGET_LAG = '100 ms' AS"
    " SELECT customer % ({n} + 1) AS k, max(id) FROM orders GROUP BY 1",
    "REFRESH OVERWRITE DYNAMIC TABLE totals",
    "SELECT dynamic_table_state.maintain_change_logs()",
]


def create(db: Database) -> None:
    db.execute(SETUP)
    for table, (lag, query) in TABLES.items():
        db.create(table, query, f"REFRESH_MODE = INCREMENTAL TARGET_LAG = {lag}")


def choose_replication_role(db: Database, random: Random) -> None:
    """Migration tools work as replicas, which must change nothing."""
    db.execute(f"SET session_replication_role = {random.choice(['origin', 'origin', 'replica'])}")


def statement(random: Random) -> str:
    key, customer, amount = random.randrange(1000), random.randrange(40), random.randrange(1000)
    return random.choice([
        f"INSERT INTO orders VALUES ({key}, {customer}, {amount}, repeat('x', {amount * 5}))"
        " ON CONFLICT (id) DO UPDATE SET amount = excluded.amount",
        f"INSERT INTO orders SELECT i, i % 40, {amount}, 'bulk'"
        f" FROM generate_series({key}, least({key} + 30, 999)) i ON CONFLICT DO NOTHING",
        f"UPDATE orders SET amount = {amount} WHERE id = {key}",
        f"UPDATE orders SET id = 999 - id WHERE id = {key}",
        f"DELETE FROM orders WHERE id BETWEEN {key} AND {key} + 9",
        f"UPDATE customers SET region = {amount % 5} WHERE customer = {customer}",
    ])


def write(db: Database, random: Random) -> None:
    db.execute(f"BEGIN ISOLATION LEVEL {random.choice(LEVELS)}")
    choose_replication_role(db, random)
    for _ in range(random.randint(1, 4)):
        db.execute(random.choice(["{}", "{}", "SAVEPOINT s; {}; ROLLBACK TO s",
                                  "SAVEPOINT s; {}; RELEASE s"]).format(statement(random)))
    if random.random() < 0.03:
        db.execute(f"REFRESH DYNAMIC TABLE totals; {statement(random)}")
    db.execute(random.choice(
        ["COMMIT"] * 8 + ["ROLLBACK", f"PREPARE TRANSACTION '{random.getrandbits(64)}'"]))


def finish_prepared(db: Database, random: Random) -> None:
    for name, in db.rows("SELECT gid FROM pg_prepared_xacts"):
        # It is listed a moment before its own session lets go of it.
        with suppress(psycopg2.errors.ObjectNotInPrerequisiteState):
            db.execute(f"{random.choice(['COMMIT', 'COMMIT', 'ROLLBACK'])} PREPARED %s", name)


def change_shape(db: Database, random: Random) -> None:
    choose_replication_role(db, random)
    db.execute(random.choice(CHANGES).format(n=random.randrange(5)))


def compare(db: Database, random: Random) -> None:
    """Under one snapshot, so that a later rebuild can't hide a wrong row."""
    table = random.choice(list(TABLES))
    choose_replication_role(db, random)
    db.execute("BEGIN ISOLATION LEVEL REPEATABLE READ")
    db.refresh(table)
    db.assert_matches(table, TABLES[table][1])
    db.execute("COMMIT")


def read_exactly(db: Database, random: Random) -> None:
    """One statement reads the table and runs its query, sometimes after a write of its own."""
    # The * of "idle" gains a column only at its next refresh.
    table = random.choice([name for name in TABLES if name != "idle"])
    db.execute("BEGIN; SET LOCAL dynamic_table.exact_reads = on")
    if random.random() < 0.3:
        db.execute(statement(random))
    # A retype that gave way to a reader reaches the table only at its next refresh.
    with suppress(psycopg2.errors.DatatypeMismatch):
        db.assert_matches(table, TABLES[table][1])
    db.execute(random.choice(["COMMIT", "ROLLBACK"]))


def interrupt(db: Database, random: Random) -> None:
    """Cancels or ends one busy process of the database, which may be a worker."""
    db.execute(f"""SELECT {random.choice(['pg_cancel_backend', 'pg_terminate_backend'])}(pid) FROM (
                       SELECT pid FROM pg_stat_activity
                       WHERE datname = current_database() AND pid <> pg_backend_pid()
                         AND state = 'active' ORDER BY md5(pid || %s) LIMIT 1) victim""",
               str(random.random()))


def crash(db: Database, random: Random) -> None:
    db.execute("SET dynamic_table.failure_action = crash; SET dynamic_table.failure_point = %s",
               random.choice(["locked", "result_written", "cursor_moved", "recorded"]))
    db.execute(f"{statement(random)}; REFRESH DYNAMIC TABLE ranks")
