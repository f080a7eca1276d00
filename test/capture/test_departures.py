"""Partitions and inheritance children come and go at their own cost."""
import random
from concurrent.futures import ThreadPoolExecutor

import pytest
from support.rows_read import assert_reads_under
from support.waiting import wait_until

TOTALS = "SELECT k, count(*), sum(x) FROM t GROUP BY k"
QUERIES = {
    "totals": TOTALS,
    "counted": "SELECT count(*) FROM t",
    "copied": "SELECT id, x, note FROM t",
    "joined": "SELECT u.k, t.x FROM u LEFT JOIN t ON t.id = u.k",
}
LONG_NOTE = "(SELECT string_agg(md5(i::text), '') FROM generate_series(1, 400) i)"


def fill(table, day, rows=20):
    return f"""INSERT INTO {table} (day, id, k, x) SELECT {day}, i, i % 3, i * {day}
               FROM generate_series(1, {rows}) i"""


@pytest.fixture
def db(quick_db):
    quick_db.execute("""
        CREATE TABLE t (day int, id int, k int, x int, note text) PARTITION BY LIST (day);
        CREATE TABLE u AS SELECT generate_series(0, 3) AS k""")
    for day in range(1, 5):
        quick_db.execute(f"""CREATE TABLE t_{day} PARTITION OF t FOR VALUES IN ({day});
                             {fill('t', day)}""")
    return quick_db


@pytest.mark.parametrize("changes", [
    ["DROP TABLE t_1"],
    ["TRUNCATE t_1, t_2", fill("t", 1, 3)],
    ["ALTER TABLE t DETACH PARTITION t_1", "UPDATE t_1 SET x = 0", "TRUNCATE t_1"],
    ["ALTER TABLE t DETACH PARTITION t_1 CONCURRENTLY", "DROP TABLE t_1"],
    ["ALTER TABLE t DETACH PARTITION t_1", "DELETE FROM t_1 WHERE k = 1",
     "ALTER TABLE t ATTACH PARTITION t_1 FOR VALUES IN (1)"],
    ["ALTER TABLE t DETACH PARTITION t_1", "DELETE FROM t_1 WHERE k = 1",
     "ALTER TABLE t ATTACH PARTITION t_1 FOR VALUES IN (1)", "DROP TABLE t_1"],
    [f"UPDATE t SET note = {LONG_NOTE} WHERE day = 1 AND id < 3; DROP TABLE t_1"],
    ["BEGIN; SAVEPOINT s; DROP TABLE t_1; ROLLBACK TO s; DROP TABLE t_2; COMMIT"],
])
def test_a_partition_leaves(db, changes):
    for name, query in QUERIES.items():
        db.create(name, query)
    for change in ["UPDATE t SET x = -x WHERE id = 2; DELETE FROM t WHERE id = 3", *changes]:
        db.execute(change)
    for _ in range(2):
        for name, query in QUERIES.items():
            db.assert_refresh(name, query, "INCREMENTAL")
        db.execute(fill("t", 4, 2))


def test_a_partition_leaves_again_after_an_old_snapshot_wrote_to_it_and_refreshed(db):
    db.create("totals", TOTALS)
    with db.connect() as old:
        old.execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT")
        db.execute("""ALTER TABLE t DETACH PARTITION t_1;
                      ALTER TABLE t ATTACH PARTITION t_1 FOR VALUES IN (1, 5)""")
        old.execute(f"{fill('t', 1, 1)}; REFRESH DYNAMIC TABLE totals; COMMIT")
    db.execute("DROP TABLE t_1")
    db.assert_refresh("totals", TOTALS, "INCREMENTAL")


def test_other_readers_of_a_detached_table_lose_nothing(db):
    db.execute("""CREATE TABLE late (note text, x int, k int, id int, day int)
                      PARTITION BY LIST (k);
                  CREATE TABLE late_all PARTITION OF late DEFAULT;
                  ALTER TABLE t ATTACH PARTITION late FOR VALUES IN (5);""" + fill("t", 5))
    db.create("totals", TOTALS)
    db.create("direct", "SELECT k, x FROM late")
    db.execute("CREATE STREAM changes ON TABLE late_all")
    # This transaction is older than the one that detaches, but writes after it.
    with db.connect() as writer:
        writer.execute("BEGIN; SELECT pg_current_xact_id()")
        db.execute("ALTER TABLE t DETACH PARTITION late")
        writer.execute(f"{fill('late', 5, 1)}; COMMIT")
    db.execute("SELECT dynamic_table_state.maintain_change_logs()")
    db.assert_refresh("totals", TOTALS, "INCREMENTAL")
    db.assert_refresh("direct", "SELECT k, x FROM late", "INCREMENTAL")
    assert db.value("SELECT count(*) FROM changes") == 1


@pytest.mark.parametrize("change", [
    "TRUNCATE t",
    "DROP TABLE t_1, t_2, t_3, t_4",
    f"{fill('t', 1, 5000)}; DROP TABLE t_1",
    "ALTER TABLE t_1 DISABLE TRIGGER ALL; DELETE FROM t_1 WHERE id = 1; DROP TABLE t_1",
    "ALTER TABLE t ALTER x TYPE int USING x + 1; DROP TABLE t_1",
])
def test_a_rebuild_follows_where_that_is_cheaper_or_changes_are_missing(db, change):
    db.create("totals", TOTALS)
    db.execute(change)
    db.assert_refresh("totals", TOTALS, "REINITIALIZE")


def test_only_the_partition_is_read(db):
    db.execute(f"{fill('t', 4, 20000)}; CREATE TABLE t_5 PARTITION OF t FOR VALUES IN (5)")
    db.create("totals", TOTALS)
    db.execute(f"""DROP TABLE t_1, t_5; TRUNCATE t_2; CREATE TABLE t_6 (LIKE t); {fill('t_6', 6)};
                   ALTER TABLE t ATTACH PARTITION t_6 FOR VALUES IN (6)""")
    assert_reads_under(db, "totals", TOTALS, 200)


def test_inheritance_children_come_and_go(quick_db):
    db = quick_db
    rng = random.Random(1)
    db.execute(f"""CREATE TABLE t (day int, id int PRIMARY KEY, k int, x int NOT NULL, note text);
                   CREATE TABLE u AS SELECT generate_series(0, 3) AS k; {fill('t', 1)}""")
    queries = QUERIES | {"parent": "SELECT id, x FROM ONLY t",
                         "both_ways": "SELECT k, x FROM t EXCEPT ALL SELECT k, x FROM ONLY t"}
    for name, query in queries.items():
        db.create(name, query)
    # The first child voids the primary key, on which a plan may rely.
    db.execute(f"CREATE TABLE a (extra int) INHERITS (t); {fill('a', 2)}")
    for name, query in queries.items():
        db.assert_refresh(name, query, ["INCREMENTAL", "REINITIALIZE"])
    for change in [
        "CREATE TABLE b (note text, x int NOT NULL, k int, id int NOT NULL, day int);"
        f"{fill('b', 3)}; ALTER TABLE b INHERIT t",
        f"CREATE TABLE ab () INHERITS (a, b); {fill('ab', 4)}",
        "ALTER TABLE ab NO INHERIT a",
        "TRUNCATE a",
        "ALTER TABLE b NO INHERIT t; DELETE FROM b WHERE k = 0",
        f"CREATE TABLE c () INHERITS (t); {fill('c', 5)}",
        "DROP TABLE c",
    ]:
        db.execute(f"""UPDATE t SET x = x + 1 WHERE id = {rng.randint(1, 3)}; {change};
                       DELETE FROM t WHERE id = {rng.randint(4, 20)}; UPDATE u SET k = k + 1""")
        for name, query in queries.items():
            db.assert_refresh(name, query, "INCREMENTAL")


def test_a_table_that_becomes_a_hypertable_is_refreshed_in_full(quick_db):
    """The catalog and the chunk are as TimescaleDB makes them. Compression fires no trigger."""
    db = quick_db
    db.execute("""
        CREATE SCHEMA _timescaledb_catalog;
        CREATE TABLE _timescaledb_catalog.hypertable (id serial, schema_name name, table_name name);
        CREATE TABLE t (day int, id int, k int, x int); CREATE TABLE u (k int)""")
    db.create("totals", TOTALS, "")
    db.create("unrelated", "TABLE u")
    db.execute(f"""
        INSERT INTO _timescaledb_catalog.hypertable VALUES (1, 'public', 't');
        CREATE TABLE chunk () INHERITS (t); {fill('chunk', 1)}; INSERT INTO u VALUES (1)""")
    db.create("of_chunk", "TABLE chunk", "REFRESH_MODE = FULL")
    for _ in range(2):
        db.assert_refresh("totals", TOTALS, "FULL")
        db.assert_refresh("of_chunk", "TABLE chunk", "FULL")
    db.assert_refresh("unrelated", "TABLE u", "INCREMENTAL")
    assert "TimescaleDB" in db.value("SELECT refresh_mode_reason FROM dynamic_table.tables"
                                     " WHERE name = 'totals'")
    assert db.value("SELECT count(*) FROM pg_trigger WHERE tgrelid = 'chunk'::regclass") == 0
    db.execute("DROP SCHEMA _timescaledb_catalog CASCADE")


def test_a_distributed_table_is_refreshed_in_full(db):
    """The catalog is where Citus puts it."""
    db.execute("""
        SET allow_system_table_mods = on;
        CREATE TABLE pg_catalog.pg_dist_partition (logicalrelid regclass);
        CREATE TABLE spread (k int); CREATE TABLE kept (k int);
        INSERT INTO pg_dist_partition VALUES ('spread')""")
    for source, action in [("spread", "FULL"), ("kept", "NO_DATA")]:
        db.create(f"of_{source}", f"TABLE {source}", "")
        db.assert_refresh(f"of_{source}", f"TABLE {source}", action)
    db.execute("DROP TABLE pg_dist_partition; RESET allow_system_table_mods")


def test_a_child_that_is_added_during_a_refresh_counts_once(quick_db):
    db = quick_db
    db.execute(f"""CREATE TABLE t (day int, id int, k int, x int); CREATE TABLE a () INHERITS (t);
                   CREATE TABLE b (LIKE t); {fill('t', 1)}; {fill('b', 2)}""")
    db.create("totals", TOTALS)
    with db.connect() as other, ThreadPoolExecutor() as pool:
        other.execute("SELECT pg_advisory_lock(1)")
        db.execute("SET dynamic_table.failure_point = snapshot_taken;"
                   "SET dynamic_table.failure_action = wait")
        refresh = pool.submit(db.execute, "REFRESH OVERWRITE DYNAMIC TABLE totals")
        wait_until(lambda: other.value("SELECT count(*) FROM pg_locks WHERE NOT granted"),
                   "the refresh is paused")
        other.execute("ALTER TABLE b INHERIT a")
        other.execute("SELECT pg_advisory_unlock(1)")
        refresh.result()
    db.assert_refresh("totals", TOTALS, "INCREMENTAL")
