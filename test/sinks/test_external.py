"""External dynamic tables, whose rows are sent to a second server through postgres_fdw."""
import random

import psycopg2
import psycopg2.extras
import pytest
from support.cluster import Cluster
from support.outcome import assert_refused
from support.scheduling import FAST, status, wait_for_refresh
from support.waiting import wait_until

TOTALS = "SELECT k, sum(x) AS x FROM t GROUP BY k"
SERVER = "SERVER far OPTIONS (table_name 'copy')"


@pytest.fixture(scope="module")
def far_cluster():
    with Cluster({"shared_preload_libraries": ""}) as far:
        far.start()
        yield far


@pytest.fixture
def far(far_cluster):
    with far_cluster.scratch_database(extension=False) as database:
        database.execute("CREATE TABLE copy (k text, x bigint)")
        yield database


def prepare(db, far):
    db.link_to(far, "far")
    db.execute("""CREATE TABLE t (k text, x int);
                  INSERT INTO t SELECT i % 500, i FROM generate_series(1, 1000) i""")
    return db


@pytest.fixture
def near(db, far):
    return prepare(db, far)


def create(db, query=TOTALS, options="REFRESH_MODE = INCREMENTAL", verb="CREATE"):
    db.execute(f"{verb} EXTERNAL DYNAMIC TABLE totals {SERVER} {options} AS {query}")


def assert_sent(near, far, query=TOTALS, action="INCREMENTAL"):
    near.assert_refresh("totals", query, action)
    assert far.multiset("TABLE copy") == near.multiset(query)


@pytest.mark.parametrize("mode", ["INCREMENTAL", "FULL"])
def test_only_changed_rows_are_sent(near, far, mode):
    far.execute("ALTER TABLE copy ADD UNIQUE (k); INSERT INTO copy VALUES ('stray', 1), ('1', 1)")
    create(near, options=f"REFRESH_MODE = {mode}", verb="CREATE OR REPLACE")
    versions = "SELECT k, xmin::text FROM copy"
    before = set(far.rows(versions))
    near.execute("""UPDATE t SET x = 0 WHERE k = '1'; DELETE FROM t WHERE k = '2';
                    INSERT INTO t VALUES (NULL, 1), ('it''s', 1)""")
    assert_sent(near, far, action=mode)
    assert {k for k, _ in set(far.rows(versions)) ^ before} == {"1", "2", None, "it's"}
    near.execute("UPDATE t SET x = -x - 1")
    assert_sent(near, far, action=mode)


def test_changes_are_sent_without_reading_the_rest(near, far):
    create(near)
    far.execute("INSERT INTO copy VALUES ('unseen', 1)")
    near.execute("DELETE FROM t WHERE k = '2'")
    near.assert_refresh("totals", TOTALS, "INCREMENTAL")
    assert far.value("SELECT count(*) FROM copy WHERE k IN ('2', 'unseen')") == 1
    near.execute("REFRESH OVERWRITE DYNAMIC TABLE totals")
    assert_sent(near, far, action="NO_DATA")

    far.execute("DELETE FROM copy WHERE k IN ('3', '4')")
    near.execute("DELETE FROM t WHERE k = '3'")
    assert_sent(near, far)


@pytest.mark.parametrize("columns, query, options", [
    ("(k text, x int, j json) PARTITION BY HASH (x)", "SELECT k, x, to_json(x) AS j FROM t", ""),
    ("(x int, f float8) PARTITION BY HASH (f)", "SELECT x, x / 3::float8 AS f FROM t",
     "PARTITION BY LIST (x)"),
    ("(a int[]) PARTITION BY HASH (a)", "SELECT ARRAY[x] AS a FROM t", ""),
])
def test_rows_without_keys(near, far, columns, query, options):
    far.execute(f"DROP TABLE copy; CREATE TABLE copy {columns}")
    for part in 0, 1:
        far.execute(f"""CREATE TABLE copy_{part} PARTITION OF copy
                        FOR VALUES WITH (MODULUS 2, REMAINDER {part})""")
    near.execute("TRUNCATE t")
    create(near, query, options)
    choices = random.Random(1)
    for _ in range(8):
        for _ in range(6):
            near.execute("INSERT INTO t VALUES (%s, %s)", choices.choice(["a", None]),
                         choices.choice([1, 2, 3, None]))
        near.execute("DELETE FROM t WHERE ctid IN (SELECT ctid FROM t LIMIT 3)")
        assert_sent(near, far, query)


def test_a_column_is_renamed_on_the_remote_table_first(near, far):
    create(near, "SELECT k, x FROM t")
    with pytest.raises(psycopg2.errors.FeatureNotSupported, match="(?s)rename a column.*AS query"):
        near.execute("ALTER DYNAMIC TABLE totals RENAME COLUMN x TO y")
    far.execute("ALTER TABLE copy RENAME x TO y")
    near.execute("ALTER DYNAMIC TABLE totals AS SELECT k, x AS y FROM t")
    near.execute("INSERT INTO t VALUES ('new', 1)")
    assert_sent(near, far, "SELECT k, x FROM t")


def test_lost_connection(near, far):
    create(near)
    near.execute("INSERT INTO t VALUES ('new', 1)")
    near.execute("BEGIN; REFRESH DYNAMIC TABLE totals")
    far.execute("""SELECT pg_terminate_backend(pid, 60000) FROM pg_stat_activity
                   WHERE datname = current_database() AND application_name = 'postgres_fdw'""")
    with pytest.raises(psycopg2.Error):
        near.execute("COMMIT")
    assert_sent(near, far)


@pytest.mark.parametrize("source_change", ["kept", "lost"])
def test_crash_between_the_commits(make_cluster, far, source_change):
    cluster = make_cluster()
    near = prepare(cluster.create_database(), far)
    create(near)
    far.execute("""
        CREATE FUNCTION wait() RETURNS trigger LANGUAGE plpgsql
            AS 'BEGIN PERFORM pg_advisory_xact_lock(1); RETURN NULL; END';
        CREATE CONSTRAINT TRIGGER at_commit AFTER INSERT ON copy INITIALLY DEFERRED
            FOR EACH ROW EXECUTE FUNCTION public.wait();
        SELECT pg_advisory_lock(1)""")
    change = "INSERT INTO t VALUES ('new', 1);"
    if source_change == "kept":
        near.execute(change)
    client = psycopg2.connect(near.dsn, async_=True)
    psycopg2.extras.wait_select(client)
    cursor = client.cursor()
    cursor.execute(f"{change * (source_change == 'lost')} REFRESH DYNAMIC TABLE totals")
    wait_until(lambda: far.value("SELECT count(*) FROM pg_locks WHERE NOT granted"),
               "the remote commit has begun")
    cluster.crash()
    far.execute("SELECT pg_advisory_unlock(1)")
    wait_until(lambda: far.value("SELECT count(*) FROM copy WHERE k = 'new'"), "it has ended")

    cluster.start()
    with cluster.connect(near.name) as recovered:
        assert recovered.value("SELECT count(*) FROM totals WHERE k = 'new'") == 0
        assert_sent(recovered, far, action="INCREMENTAL" if source_change == "kept" else "FULL")


def test_scheduled_and_frozen(near, far):
    create(near, options=f"{FAST} FROZEN WHERE (k = '1')")
    for change in "UPDATE t SET x = 0", "DELETE FROM totals WHERE k = '1'":
        near.execute(change)
        wait_until(lambda: far.multiset("TABLE copy") == near.multiset("TABLE totals")
                   and far.value("SELECT x FROM copy WHERE k = '2'") == 0, "the change arrives")
    assert far.value("SELECT count(*) FROM copy") == 499


def test_replace_move_and_drop(near, far):
    create(near)
    ddl = near.value("SELECT dynamic_table.get_ddl('totals')")
    near.execute(ddl.replace("CREATE", "CREATE OR ALTER"))
    assert_sent(near, far, action="NO_DATA")

    wider = "SELECT k, sum(x) AS x, count(*) AS n FROM t GROUP BY k"
    assert_refused(near, f"ALTER DYNAMIC TABLE totals AS {wider}", "42703", '"n"')
    far.execute("ALTER TABLE copy ADD n bigint")
    near.execute(f"ALTER DYNAMIC TABLE totals AS {wider}")
    assert_sent(near, far, wider, "NO_DATA")

    far.execute("CREATE TABLE totals (LIKE copy)")
    near.execute(f"CREATE OR ALTER EXTERNAL DYNAMIC TABLE totals SERVER far AS {wider}")
    assert far.multiset("TABLE totals") == near.multiset(wider)
    near.execute("CREATE SCHEMA other; ALTER TABLE totals SET SCHEMA other; TRUNCATE t")
    near.refresh("other.totals")
    assert far.rows("TABLE totals") == []

    near.execute("DROP FOREIGN TABLE other.totals_remote")
    assert_refused(near, "REFRESH DYNAMIC TABLE other.totals", "42P01", "lost its foreign table")
    near.execute("DROP TABLE other.totals")
    for end in ["ALTER DYNAMIC TABLE totals DETACH; DROP TABLE totals", "DROP TABLE totals",
                f"CREATE OR REPLACE DYNAMIC TABLE totals AS {wider}"]:
        create(near, wider, verb="CREATE OR REPLACE")
        near.execute(end)
        assert near.rows("""SELECT relname FROM pg_class
                            WHERE relkind = 'f' OR relname ~ '^deliveries_\\d'""") == []


def test_bad_destinations(near):
    near.execute("CREATE FOREIGN DATA WRAPPER idle; CREATE SERVER odd FOREIGN DATA WRAPPER idle")
    statement = "CREATE EXTERNAL DYNAMIC TABLE totals SERVER {} AS " + TOTALS
    for destination, code, words in [
        ("nowhere", "42704", "nowhere"), ("odd", "42809", "postgres_fdw"),
        ("far OPTIONS (colour 'red')", "HV00D", "colour"), ("far", "42P01", "public.totals"),
    ]:
        assert_refused(near, statement.format(destination), code, words)
    near.execute("BEGIN; CREATE ROLE no_usage; GRANT ALL ON t TO no_usage;"
                 "GRANT ALL ON SCHEMA public TO no_usage; SET ROLE no_usage")
    assert_refused(near, statement.format("far"), "42501", "far")
    near.execute("ROLLBACK")


def test_restored_copy_starts_suspended(cluster, near, far):
    create(near, options="TARGET_LAG = '1 hour'")
    dump = f"{cluster.host}/external.dump"
    cluster.run("pg_dump", "--format=custom", "--file", dump, near.name)
    near.execute("DELETE FROM t WHERE k = '1'")
    assert_sent(near, far)
    near.execute("DROP TABLE totals")
    with cluster.scratch_database(extension=False) as copy:
        cluster.run("pg_restore", "--exit-on-error", "--dbname", copy.name, dump)
        assert status(copy, "totals", "scheduling_state") == "SUSPENDED"
        assert_sent(copy, far, action="REINITIALIZE")


def test_copy_of_a_template_starts_suspended(cluster, near, far):
    create(near, options="TARGET_LAG = '1 hour'")
    near.execute(f"CREATE DATABASE {near.name}_copy TEMPLATE {near.name}")
    assert status(near, "totals", "scheduling_state") == "RUNNING"
    near.execute("DROP TABLE totals")
    with cluster.connect(f"{near.name}_copy") as copy:
        copy.execute(f"DELETE FROM t WHERE k = '1'; ALTER DYNAMIC TABLE totals SET {FAST}")
        assert status(copy, "totals", "scheduling_state") == "SUSPENDED"
        copy.execute("ALTER DYNAMIC TABLE totals RESUME")
        wait_until(lambda: far.multiset("TABLE copy") == copy.multiset(TOTALS))
    near.execute(f"DROP DATABASE {near.name}_copy WITH (FORCE)")


def test_a_remote_table_is_not_taken_over_by_accident(near, far):
    far.execute("INSERT INTO copy VALUES ('history', 1); CREATE TABLE spare (LIKE copy)")
    statement = f"CREATE {{}} EXTERNAL DYNAMIC TABLE {{}} {{}} AS {TOTALS}"
    for verb, options in ("", ""), ("OR ALTER", ""), ("", "INITIALIZE = ON_SCHEDULE"):
        assert_refused(near, statement.format(verb, "totals", f"{SERVER} {options}"),
                       "55000", "already has rows")
    near.execute(statement.format("", "totals", "SERVER far OPTIONS (table_name 'spare')"))
    assert_refused(near, statement.format("OR ALTER", "totals", SERVER), "55000", "has rows")
    assert far.rows("TABLE copy") == [("history", 1)]

    near.execute(statement.format("OR REPLACE", "totals", SERVER))
    near.link_to(far, "alias")
    for server in SERVER, SERVER.replace("far", "alias"):
        assert_refused(near, statement.format("OR REPLACE", "rival", server), "55006", "totals")
    near.execute(statement.format("OR ALTER", "totals", SERVER.replace("far", "alias")))
    assert_sent(near, far, action="NO_DATA")


@pytest.mark.parametrize("query", [TOTALS, f"SELECT k || '' AS k, x FROM ({TOTALS}) s"])
def test_an_update_keeps_what_the_remote_server_added(near, far, query):
    far.execute("""ALTER TABLE copy ADD PRIMARY KEY (k), ADD note text;
                   CREATE TABLE remarks (k text REFERENCES copy ON DELETE CASCADE)""")
    create(near, query)
    far.execute("UPDATE copy SET note = 'checked'; INSERT INTO remarks SELECT k FROM copy")
    for refresh in "REFRESH", "REFRESH OVERWRITE":
        near.execute(f"UPDATE t SET x = x + 1; {refresh} DYNAMIC TABLE totals")
        assert far.multiset("SELECT k, x FROM copy WHERE note = 'checked'") == near.multiset(query)
        assert far.value("SELECT count(*) FROM remarks") == 500


def test_updates_of_awkward_columns_in_a_partitioned_table(near, far):
    for db in near, far:
        db.execute("CREATE TYPE mood AS ENUM ('sad', 'glad')")
    far.execute("""DROP TABLE copy;
                   CREATE TABLE copy ("m'" mood, k numeric, best mood, j json, note text)
                       PARTITION BY LIST ("m'");
                   CREATE TABLE sad PARTITION OF copy FOR VALUES IN ('sad');
                   CREATE TABLE rest PARTITION OF copy DEFAULT""")
    query = """SELECT (ARRAY['sad', 'glad']::mood[])[x % 3] AS "m'", nullif(x % 2, 0)::numeric AS k,
                      CASE WHEN max(k) = '99' THEN 'sad' ELSE 'glad' END::mood AS best,
                      to_json(max(k)) AS j
               FROM t GROUP BY 1, 2"""
    create(near, query, "")
    far.execute("UPDATE copy SET note = 'checked'")
    for rows in "mod(x, 6) = 1", "true":
        near.execute(f"UPDATE t SET k = %s || k WHERE {rows}", "z\\'")
        near.refresh("totals")
        assert far.multiset("""SELECT "m'", k, best, j FROM copy WHERE note = 'checked'""") \
            == near.multiset(query)


def test_rows_trade_values_of_the_remote_key(near, far):
    far.execute("ALTER TABLE copy ADD PRIMARY KEY (x)")
    create(near)
    near.execute("UPDATE t SET k = 3 - k::int WHERE k IN ('1', '2')")
    assert_sent(near, far)


@pytest.mark.parametrize("at_stake", [
    "ALTER TABLE copy ADD note text",
    "CREATE TABLE notes (k text REFERENCES copy (k) ON DELETE CASCADE)"])
def test_rows_that_trade_a_second_key_are_replaced_if_nothing_is_lost(near, far, at_stake):
    far.execute("ALTER TABLE copy ADD PRIMARY KEY (k), ADD UNIQUE (x)")
    create(near)
    trade = "UPDATE t SET k = 3 - k::int WHERE k IN ('1', '2')"
    near.execute(trade)
    assert_sent(near, far)
    far.execute(at_stake)
    near.execute(trade)
    assert_refused(near, "REFRESH DYNAMIC TABLE totals", "23505", "copy_x_key")


def test_a_remote_table_in_doubt_is_compared(near, far, far_cluster):
    create(near)
    for change in ["TRUNCATE copy",
                   "ALTER TABLE copy RENAME TO old; CREATE TABLE copy AS TABLE old LIMIT 9"]:
        far.execute(change)
        assert_sent(near, far, action="FULL")
    for change in ["ALTER USER MAPPING FOR CURRENT_USER SERVER far OPTIONS (user 'postgres')",
                   "ALTER FOREIGN TABLE totals_remote OPTIONS (fetch_size '50')"]:
        far.execute("DELETE FROM copy WHERE k = '1'")
        near.execute(change)
        assert_sent(near, far, action="FULL")
    assert_sent(near, far, action="NO_DATA")

    near.execute(f"ALTER DYNAMIC TABLE totals SET {FAST}")
    wait_for_refresh(near, "totals")
    with far_cluster.scratch_database(extension=False) as other:
        other.execute("CREATE TABLE copy (k text, x bigint)")
        near.execute("ALTER SERVER far OPTIONS (SET dbname %s)", other.name)
        for _ in range(2):
            wait_until(lambda: other.multiset("TABLE copy") == near.multiset(TOTALS))
            other.execute("TRUNCATE copy")


def test_failover_sends_nothing_twice(make_cluster, far):
    primary, standby = make_cluster(), make_cluster(start=False)
    near = prepare(primary.create_database(), far)
    create(near)
    near.execute("INSERT INTO t VALUES ('new', 1)")
    standby.start_as_standby_of(primary)
    standby.stop()
    assert_sent(near, far)
    primary.stop()
    (standby.data / "standby.signal").unlink()
    standby.start()
    with standby.connect(near.name) as promoted:
        assert_sent(promoted, far)


def test_an_error_at_the_remote_commit_is_only_for_the_owner(near, far):
    far.execute("ALTER TABLE copy ADD UNIQUE (x) INITIALLY DEFERRED")
    create(near)
    near.execute("""INSERT INTO t VALUES ('a', 987654), ('b', 987654);
                    GRANT OPERATE ON DYNAMIC TABLE totals TO pg_signal_backend""")
    for role, sees_text in ("pg_signal_backend", False), ("NONE", True):
        near.execute(f"SET ROLE {role}")
        with pytest.raises(psycopg2.errors.UniqueViolation) as raised:
            near.execute("REFRESH DYNAMIC TABLE totals")
        assert ("987654" in str(raised.value)) == sees_text
    near.execute("DELETE FROM t WHERE k = 'a'; SET ROLE pg_signal_backend")
    near.execute("REFRESH DYNAMIC TABLE totals")
    assert far.value("SELECT k FROM copy WHERE x = 987654") == "b"


@pytest.mark.parametrize("verb", ["REFRESH", "REFRESH OVERWRITE"])
def test_a_remote_snapshot_that_predates_the_last_delivery_is_refused(near, far, verb):
    create(near)
    near.execute("BEGIN; SELECT count(*) FROM totals_remote")
    with near.connect() as other:
        other.execute("INSERT INTO t VALUES ('new', 1); REFRESH DYNAMIC TABLE totals")
        other.execute("DELETE FROM t WHERE k = 'new'")
    assert_refused(near, f"{verb} DYNAMIC TABLE totals", "40001", "the remote table")
    near.execute("ROLLBACK")
    assert_sent(near, far)


def test_a_frozen_row_and_a_live_one_with_its_key_keep_their_remote_columns(near, far):
    far.execute("ALTER TABLE copy ADD day date, ADD note text")
    near.execute("""CREATE TABLE plans (k text PRIMARY KEY, x bigint, day date);
                    INSERT INTO plans VALUES ('a', 1, '2020-01-01')""")
    create(near, "TABLE plans", "REFRESH_MODE = INCREMENTAL FROZEN WHERE (day < '2021-01-01')")
    near.execute("UPDATE plans SET day = '2022-01-01'; REFRESH DYNAMIC TABLE totals")
    far.execute("UPDATE copy SET note = extract(year FROM day)")
    for change, expected in [("UPDATE plans SET x = 2, day = day + 1", [(1, "2020"), (2, "2022")]),
                             ("DELETE FROM plans", [(1, "2020")])]:
        near.execute(change)
        near.assert_action("totals", "INCREMENTAL")
        assert far.rows("SELECT x, note FROM copy ORDER BY day") == expected
