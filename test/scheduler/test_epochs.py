"""Tables that commit one by one: what they see of their inputs, and whom they hold up."""
import pytest
from support.scheduling import (FAST, GATE, history, status, wait_for_blocked, wait_for_refresh,
                                wait_for_status)
from support.waiting import wait_until

DOWNSTREAM = "TARGET_LAG = DOWNSTREAM"
MANY_COMMITS = """DO $$BEGIN FOR i IN 1..9000 LOOP
                      PERFORM pg_current_xact_id(); COMMIT;
                  END LOOP; END$$"""


@pytest.fixture
def db(db):
    db.execute("CREATE TABLE t (k int PRIMARY KEY, x int, unused int); INSERT INTO t VALUES (1, 1)")
    db.execute(GATE)
    return db


@pytest.fixture
def reader(db):
    """A role that may read the table "a", and nothing else."""
    db.create("a", "SELECT k, 10 / x AS y FROM t", "TARGET_LAG = '1 day'")
    db.execute("""CREATE ROLE epoch_reader LOGIN; GRANT CREATE ON SCHEMA public TO epoch_reader;
                  GRANT SELECT ON a TO epoch_reader;
                  ALTER TABLE a SET (dynamic_table.change_tracking = true)""")
    with db.connect("epoch_reader") as reader:
        yield reader
    db.execute("DROP OWNED BY epoch_reader; DROP ROLE epoch_reader")


@pytest.mark.parametrize("mode, statements", [
    ("FULL", ["UPDATE t SET x = x + 1", "VACUUM t"]),
    ("INCREMENTAL", ["UPDATE t SET x = x + 1", "VACUUM t", "SELECT dynamic_table.refresh('a')"]),
    ("INCREMENTAL", ["UPDATE t SET x = x + 1", MANY_COMMITS]),
    ("FULL", ["UPDATE t SET x = x + 1", "REFRESH OVERWRITE DYNAMIC TABLE a"]),
    ("FULL", ["TRUNCATE t", "INSERT INTO t VALUES (3, 3)"]),
    ("FULL", ["ALTER TABLE t ALTER unused TYPE bigint"]),
], ids=["vacuum", "manual refresh", "many commits", "overwrite", "truncate", "rewrite"])
def test_a_join_of_a_slow_table_with_its_base_table_sees_one_instant(db, mode, statements):
    db.create("a", "SELECT k, x FROM t", FAST)
    db.create("slow", "SELECT k, gate(x) FROM a", DOWNSTREAM)
    db.create("differences", """SELECT k FROM slow FULL JOIN a USING (k) FULL JOIN t USING (k)
                                WHERE gate IS DISTINCT FROM t.x OR a.x IS DISTINCT FROM t.x""",
              f"{FAST} REFRESH_MODE = {mode}")
    db.execute("SELECT pg_advisory_lock(1)")
    db.execute("INSERT INTO t VALUES (2, 2)")
    wait_for_blocked(db, "slow")
    for statement in statements:
        db.execute(statement)
        wait_for_refresh(db, "a")
    db.execute("SELECT pg_advisory_unlock(1)")
    wait_for_refresh(db, "differences")
    db.assert_matches("slow", "SELECT k, x FROM t")
    assert set(history(db, "differences", "(state, rows_inserted)::text")) == {"(SUCCEEDED,0)"}


@pytest.mark.parametrize("value", ["max(gate(x))", "sum(gate(x)::numeric) / count(*)"])
def test_commits_during_a_slow_refresh_do_not_cost_its_consumer_the_instant(db, value):
    db.create("slow", f"SELECT {value} AS x FROM t", f"{DOWNSTREAM} REFRESH_MODE = INCREMENTAL")
    db.create("joined", "SELECT k, slow.x FROM slow, t", FAST)
    db.execute("SELECT pg_advisory_lock(1)")
    db.execute("INSERT INTO t VALUES (2, 3)")
    wait_for_blocked(db, "slow")
    db.execute(MANY_COMMITS)
    db.execute("SELECT pg_advisory_unlock(1)")
    wait_for_refresh(db, "joined")
    db.assert_matches("joined", f"SELECT k, (SELECT {value} FROM t) FROM t")
    slow, joined = (history(db, name, "data_timestamp", "refresh_action = 'INCREMENTAL'")
                    for name in ("slow", "joined"))
    assert len(slow) == 1 and slow == joined


def test_an_open_savepoint_hides_no_change_of_an_earlier_transaction(db):
    """A snapshot lists an open transaction's subtransactions even when they are past its xmax."""
    db.create("a", "SELECT k, x FROM t", f"{DOWNSTREAM} REFRESH_MODE = INCREMENTAL")
    db.create("b", "TABLE a", "TARGET_LAG = '500 ms'")
    with db.connect() as nested, db.connect() as plain:
        nested.execute("BEGIN; INSERT INTO t VALUES (2, 2)")
        db.execute("INSERT INTO t VALUES (3, 3)")
        plain.execute("BEGIN; INSERT INTO t VALUES (4, 4)")
        nested.execute("SAVEPOINT s; INSERT INTO t VALUES (5, 5)")
        wait_until(lambda: db.value("SELECT count(*) FROM b") == 2)
        plain.execute("COMMIT")
        nested.execute("COMMIT")
    wait_for_refresh(db, "b")
    db.assert_matches("b", "SELECT k, x FROM t")
    assert set(history(db, "a", "refresh_action")[1:]) - {"NO_DATA"} == {"INCREMENTAL"}


def test_a_refresh_that_fell_back_to_the_latest_snapshot_joins_no_older_epoch(make_cluster):
    db = make_cluster({"max_worker_processes": 16, "dynamic_table.max_workers": 6}
                      ).create_database()
    db.execute("""CREATE TABLE t (k int PRIMARY KEY); INSERT INTO t VALUES (1);
                  CREATE TABLE u AS SELECT generate_series(1, 20) AS k;
                  CREATE FUNCTION gate(stage int, k int) RETURNS int LANGUAGE plpgsql IMMUTABLE
                      AS 'BEGIN PERFORM pg_advisory_xact_lock_shared(stage, k); RETURN k; END'""")
    mode = "REFRESH_MODE = INCREMENTAL"
    db.create("frozen", "TABLE u", f"{FAST} {mode} FROZEN WHERE (k < 10)")
    db.create("first", "SELECT gate(1, k) AS k FROM t", f"{FAST} {mode}")
    db.create("second", "SELECT gate(2, k) AS k FROM first", f"{DOWNSTREAM} {mode}")
    query = "SELECT sum(k), count(*) FROM (TABLE frozen UNION ALL TABLE second) both_"
    db.create("total", query, f"{FAST} {mode}")
    wait_for_refresh(db, "total")
    db.execute("SELECT pg_advisory_lock(stage, k) FROM (VALUES (1, 2), (2, 2), (1, 3)) v(stage, k)")

    # In the first epoch, "second" starts too late for a composite snapshot.
    db.execute("INSERT INTO t VALUES (2)")
    wait_for_blocked(db, "first")
    db.execute(MANY_COMMITS)
    db.execute("SELECT pg_sleep(3), pg_advisory_unlock(1, 2)")
    wait_for_blocked(db, "second")
    # The next epoch opens before the delete, and "total" reads the delete in the first.
    db.execute("INSERT INTO t VALUES (3)")
    wait_for_blocked(db, "first")
    db.execute("DELETE FROM frozen WHERE k = 5")
    db.execute("SELECT pg_advisory_unlock(2, 2)")
    wait_until(lambda: db.matches("total", query))
    db.execute("SELECT pg_advisory_unlock_all()")
    wait_for_refresh(db, "total")
    db.assert_matches("total", query)
    assert "REINITIALIZE" not in history(db, "total", "refresh_action")[1:]


def test_a_writer_that_predates_tracking_may_commit_while_a_refresh_waits(db):
    db.execute("CREATE TABLE u AS SELECT 1 AS y")
    query = "SELECT k, u.* FROM t, u"
    with db.connect() as writer, db.connect() as reader:
        writer.execute("BEGIN; INSERT INTO t VALUES (2, 2)")
        db.create("a", query, f"{FAST} REFRESH_MODE = INCREMENTAL")
        db.create("b", "SELECT k FROM a", FAST)
        reader.execute("BEGIN; TABLE a")
        db.execute("ALTER TABLE u ADD z int")
        # The first attempt captures the new column, and gives up behind the reader.
        wait_until(lambda: "FAILED" in history(db, "a", "state"))
        wait_for_blocked(db, "a")
        writer.execute("COMMIT")
        reader.execute("COMMIT")
    wait_for_refresh(db, "b")
    db.assert_matches("a", query)


def test_an_old_instant_finds_large_values_that_were_since_replaced_and_vacuumed(db):
    large = "(SELECT string_agg(md5(i || '{}'), '') FROM generate_series(1, 300) i)".format
    db.execute(f"ALTER TABLE t ADD body text; UPDATE t SET body = {large('first')}")
    db.create("a", "SELECT k, x, body FROM t", FAST)
    db.create("slow", "SELECT k, gate(x) FROM a", DOWNSTREAM)
    query = "SELECT k, gate, t.x, md5(t.body) AS t, md5(a.body) AS a" \
            " FROM slow JOIN a USING (k) JOIN t USING (k)"
    db.create("joined", query, f"{FAST} REFRESH_MODE = INCREMENTAL")
    db.execute("SELECT pg_advisory_lock(1)")
    db.execute("UPDATE t SET x = 2")
    wait_for_blocked(db, "slow")
    db.execute(f"UPDATE t SET body = {large('second')}")
    wait_for_refresh(db, "a")
    for statement in "SELECT dynamic_table_state.maintain_change_logs()", "VACUUM":
        db.execute(statement)
    db.execute("SELECT pg_advisory_unlock(1)")
    wait_for_refresh(db, "joined")
    db.assert_matches("joined", query)
    assert history(db, "joined", "refresh_action")[1:] == ["INCREMENTAL"] * 2


def test_a_consumer_that_indexes_its_upstream_does_not_hold_it_up_while_it_refreshes(db):
    db.execute("INSERT INTO t SELECT i, i FROM generate_series(2, 20000) i")
    db.create("a", "SELECT k, x FROM t", FAST)
    db.execute("CREATE TABLE u (x int PRIMARY KEY); INSERT INTO u VALUES (1)")
    db.execute("SELECT pg_advisory_lock(1)")
    query = "SELECT gate(k + u.x) FROM a JOIN u USING (x)"
    db.create("slow", query, f"{FAST} REFRESH_MODE = INCREMENTAL INITIALIZE = ON_SCHEDULE")
    wait_for_blocked(db, "slow")
    db.execute("INSERT INTO t VALUES (0, 1)")
    wait_for_refresh(db, "a")
    assert db.value("SELECT count(*) FROM pg_indexes WHERE tablename = 'a'") == 2
    db.execute("SELECT pg_advisory_unlock(1)")
    wait_for_refresh(db, "slow")
    db.assert_matches("slow", query)


def test_branches_refresh_side_by_side(db):
    db.create("a", "SELECT k, x FROM t", DOWNSTREAM)
    for branch in "one", "other":
        db.create(branch, "SELECT gate(x) FROM a", DOWNSTREAM)
    db.create("both_", "TABLE one UNION ALL TABLE other", FAST)
    db.execute("SELECT pg_advisory_lock(1)")
    db.execute("INSERT INTO t VALUES (2, 2)")
    assert wait_for_blocked(db, "one") != wait_for_blocked(db, "other")
    assert (db.value("SELECT count(*) FROM a"), db.value("SELECT count(*) FROM both_")) == (2, 2)


def test_a_failing_consumer_leaves_its_upstream_and_its_sibling_running(db):
    db.create("a", "SELECT k, x FROM t", DOWNSTREAM)
    db.create("failing", "SELECT 10 / x FROM a", FAST)
    db.create("sibling", "TABLE a", FAST)
    db.execute("INSERT INTO t VALUES (2, 0)")
    wait_for_status(db, "failing", "consecutive_failures > 1")
    wait_for_refresh(db, "sibling")
    db.assert_matches("sibling", "SELECT k, x FROM t")
    assert set(history(db, "a", "state") + history(db, "sibling", "state")) == {"SUCCEEDED"}


def test_progress_names_the_refresh_that_holds_back_vacuum_and_it_lets_go_at_its_end(make_cluster):
    db = make_cluster({"autovacuum": "off"}).create_database()
    db.execute(f"CREATE TABLE t (x int); CREATE TABLE u (x int); {GATE}")
    db.create("a", "TABLE t", DOWNSTREAM)
    db.create("older", "SELECT gate(x) FROM a", FAST)
    db.create("newer", "SELECT gate(x) FROM u", FAST)
    db.execute("SELECT pg_advisory_lock(1)")
    for source, table in ("t", "older"), ("u", "newer"):
        db.execute(f"INSERT INTO {source} VALUES (1)")
        wait_for_blocked(db, table)
    ranking = """SELECT name, holds_back_vacuum FROM dynamic_table.progress
                 WHERE name <> 'a' ORDER BY xmin_age DESC"""
    wait_until(lambda: db.rows(ranking) == [("older", True), ("newer", False)], "it is named")

    last = db.value("SELECT pg_current_xact_id()::xid")
    db.execute("SELECT pg_advisory_unlock(1)")
    wait_until(lambda: not db.rows("SELECT FROM pg_stat_activity"
                                   " WHERE age(backend_xmin) >= age(%s::xid)", last),
               "no process keeps an old snapshot")


@pytest.mark.parametrize("statement", [
    "ALTER DYNAMIC TABLE mine REFRESH",
    "SELECT dynamic_table.find_error('mine')",
    "CREATE DYNAMIC TABLE second AS TABLE a",
    "CREATE OR REPLACE DYNAMIC TABLE mine AS SELECT k FROM a"])
def test_a_reader_holds_up_neither_refreshes_nor_ddl_on_the_sources(db, reader, statement):
    reader.create("mine", "TABLE a", "")
    reader.execute(f"BEGIN; {statement}")
    db.execute("SET lock_timeout = '10s'; INSERT INTO t VALUES (2, 2)")
    db.assert_refresh("a", "SELECT k, 10 / x FROM t", "INCREMENTAL")
    db.execute("ALTER TABLE t ADD other int; ALTER TABLE t DROP unused; TRUNCATE t")
    reader.execute("ROLLBACK")


@pytest.mark.parametrize("isolation", ["READ COMMITTED", "REPEATABLE READ"])
@pytest.mark.parametrize("statement", [
    "CREATE DYNAMIC TABLE mine AS TABLE a",
    "CREATE DYNAMIC TABLE mine REFRESH_MODE = FULL AS TABLE a",
    "CREATE STREAM mine ON DYNAMIC TABLE a SHOW_INITIAL_ROWS = TRUE"])
def test_a_reader_that_starts_to_track_a_table_does_not_hold_it_up(db, reader, statement,
                                                                   isolation):
    reader.execute(f"BEGIN ISOLATION LEVEL {isolation}; {statement}")
    db.execute("SET lock_timeout = '10s'; INSERT INTO t VALUES (2, 2)")
    db.refresh("a")
    assert "INCREMENTAL" in history(db, "a", "refresh_action")
    reader.execute("COMMIT")
    if "STREAM" not in statement:
        reader.refresh("mine")
    assert db.rows("SELECT k, y FROM mine ORDER BY k") == [(1, 10), (2, 5)]


@pytest.mark.parametrize("upstream", ["times", "later"])
def test_rows_freeze_in_a_manual_refresh_over_another_roles_table(db, reader, upstream):
    db.execute("CREATE TABLE events AS SELECT now() - interval '2 days' AS at")
    db.create("times", "TABLE events", "TARGET_LAG = '1 day'")
    db.create("later", "TABLE times", "TARGET_LAG = '1 day'")
    db.execute(f"""GRANT SELECT ON {upstream} TO epoch_reader;
                   ALTER TABLE {upstream} SET (dynamic_table.change_tracking = true)""")
    reader.create("mine", f"TABLE {upstream}", "FROZEN WHERE (at < now() - interval '1 day')")
    start = db.value("SELECT now()")
    # The caller gives up on a worker that is slow to start.
    wait_until(lambda: reader.refresh("mine") and status(db, "mine", f"frozen_as_of > '{start}'"),
               "the region moves")
    assert status(db, "mine", "frozen_as_of <= oldest_input_timestamp")
    db.execute("DELETE FROM events; REFRESH DYNAMIC TABLE later")
    reader.refresh("mine")
    assert db.value("SELECT count(*) FROM mine") == 1


def test_a_worker_refreshes_the_upstream_that_the_caller_may_not(db, reader):
    reader.create("mine", "TABLE a", "")
    db.execute("INSERT INTO t VALUES (2, 2)")
    # The caller gives up on a worker that is slow to start.
    wait_until(lambda: reader.refresh("mine") == "INCREMENTAL", "the change arrives")
    db.assert_matches("mine", "SELECT k, 10 / x FROM t")
    assert set(history(db, "a", "refresh_trigger")[1:]) == {"SCHEDULED"}

    db.execute("INSERT INTO t VALUES (3, 0)")
    assert reader.refresh("mine") == "NO_DATA"
    assert "public.a is read as it stands" in reader.connection.notices[-1]
    assert status(db, "mine", "oldest_input_timestamp") == status(db, "a", "data_timestamp")

    db.execute("UPDATE t SET x = 5; GRANT OPERATE ON DYNAMIC TABLE a TO epoch_reader")
    reader.execute("BEGIN")
    reader.assert_action("mine", "INCREMENTAL")
    reader.execute("COMMIT")
    db.assert_matches("mine", "SELECT k, 10 / x FROM t")


def test_one_role_or_database_leaves_the_last_worker_to_the_others(make_cluster):
    cluster = make_cluster({"dynamic_table.max_workers": 4})
    db, elsewhere = cluster.create_database(), cluster.create_database()
    for each in db, elsewhere:
        each.execute("CREATE TABLE t (x int)")
        each.create("quick", "TABLE t", FAST)
        wait_for_refresh(each, "quick")
    db.execute(f"""{GATE}; CREATE ROLE guest LOGIN; GRANT CREATE ON SCHEMA public TO guest;
                   SELECT pg_advisory_lock(1)""")
    with db.connect("guest") as guest:
        guest.execute("CREATE TABLE own AS SELECT 1 AS x")
        for number in range(5):
            guest.create(f"hog_{number}", "SELECT gate(x) FROM own",
                         f"{FAST} INITIALIZE = ON_SCHEDULE")
    blocked = """SELECT count(*) FROM dynamic_table.progress
                 WHERE name ~ 'hog' AND blocked_by <> '{}'"""
    wait_until(lambda: db.value(blocked) >= 2, "the guest has its share")
    for each in db, elsewhere, db:
        each.execute("INSERT INTO t VALUES (1)")
        wait_for_refresh(each, "quick")
        each.assert_matches("quick", "TABLE t")
    assert db.value(blocked) == 2


def test_a_process_is_left_for_parallel_queries(make_cluster):
    cluster = make_cluster({"max_worker_processes": 8})
    databases = [cluster.create_database() for _ in range(6)]
    for db in databases:
        db.execute("CREATE TABLE t AS SELECT 1 AS x")
        db.create("a", "TABLE t", FAST)
    for db in databases:
        db.execute("INSERT INTO t VALUES (2)")
    for db in databases:
        wait_until(lambda: db.matches("a", "TABLE t"), "each database has its turn")
    db.execute("SET parallel_setup_cost = 0; SET parallel_tuple_cost = 0;"
               "SET min_parallel_table_scan_size = 0; ALTER TABLE t SET (parallel_workers = 1)")
    wait_until(lambda: db.value("EXPLAIN (ANALYZE, FORMAT JSON) TABLE t")[0]["Plan"]
               ["Workers Launched"], "a parallel query gets a worker")
    assert db.value("""SELECT count(*) FROM pg_stat_activity
                       WHERE backend_type ~ '^dynamic_table (scheduler|worker)'""") <= 5
