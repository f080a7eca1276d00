"""Frozen rows, which may be the only copy of their data."""
import pytest
from support.outcome import assert_refused, error_of
from support.scheduling import FAST, status, wait_for_status

DAILY = "SELECT at::date AS day, count(*) AS n, sum(x) AS total FROM events GROUP BY 1"
OLD = "day < '2024-03-01'"
FROZEN = f"FROZEN WHERE ({OLD})"


def make_events(db):
    """Ten events a day, in a partition for each of four months."""
    db.execute("CREATE TABLE events (at timestamptz, x int) PARTITION BY RANGE (at)")
    for month in range(1, 5):
        db.execute(f"""CREATE TABLE events_{month} PARTITION OF events
                       FOR VALUES FROM ('2024-{month}-1') TO ('2024-{month + 1}-1')""")
    db.execute("""INSERT INTO events SELECT at, x FROM generate_series(1, 10) x,
                  generate_series(timestamptz '2024-1-1 12:00', '2024-4-30 12:00', '1 day') at""")


@pytest.fixture
def events(db):
    make_events(db)
    return db


@pytest.fixture
def purged(events):
    """The table `daily`, whose January is left only in it and in `history`."""
    events.create("daily", DAILY, f"{FROZEN} REFRESH_MODE = INCREMENTAL")
    events.execute(f"CREATE TABLE history AS SELECT * FROM daily WHERE {OLD}; DROP TABLE events_1")
    return events


EXPECTED = f"TABLE history UNION ALL SELECT * FROM ({DAILY}) q WHERE NOT ({OLD})"


def test_late_changes_and_purges_reach_neither_rows_nor_consumers(events):
    db = events
    db.create("daily", DAILY, f"{FROZEN} REFRESH_MODE = INCREMENTAL TARGET_LAG = DOWNSTREAM")
    db.create("overall", "SELECT sum(n) AS n FROM daily")
    db.execute(f"CREATE TABLE history AS SELECT * FROM daily WHERE {OLD}")
    for change, action in [
        ("INSERT INTO events VALUES ('2024-02-10', 5), ('2024-03-10', 5)", "INCREMENTAL"),
        ("DELETE FROM events WHERE at < '2024-01-15'", "INCREMENTAL"),
        ("DROP TABLE events_1", "INCREMENTAL"),
        ("DELETE FROM events WHERE at < '2024-02-15' OR x = 1", "INCREMENTAL"),
        ("UPDATE events SET at = at + '20 days' WHERE x = 2 AND at < '2024-04-01'", "INCREMENTAL"),
        ("TRUNCATE events", "REINITIALIZE"),
    ]:
        db.execute(change)
        db.assert_refresh("daily", EXPECTED, action)
        db.assert_refresh("overall", f"SELECT sum(n) FROM ({EXPECTED}) q")
        assert db.rows("SELECT * FROM dynamic_table.verify('daily')") == []
    assert db.value("SELECT count(*) FROM daily") == 60


@pytest.mark.parametrize("statements", [
    ["REFRESH OVERWRITE DYNAMIC TABLE daily"],
    ["ALTER DYNAMIC TABLE daily SET REFRESH_MODE = FULL"],
    [f"CREATE OR REPLACE DYNAMIC TABLE daily {FROZEN} AS {DAILY} HAVING true"],
    [f"CREATE OR REPLACE DYNAMIC TABLE daily {FROZEN} INITIALIZE = ON_SCHEDULE AS {DAILY}"],
    [f"ALTER DYNAMIC TABLE daily AS SELECT total, day, n FROM ({DAILY}) q",
     f"ALTER DYNAMIC TABLE daily AS {DAILY}"],
    [f"ALTER DYNAMIC TABLE daily AS SELECT day, n::int, total FROM ({DAILY}) q"],
    ["ALTER TABLE events ALTER x TYPE numeric"],
    ["CREATE TABLE copy AS TABLE events", "DROP TABLE events CASCADE",
     "ALTER TABLE copy RENAME TO events"],
    ["ALTER DYNAMIC TABLE daily UNFREEZE", f"ALTER DYNAMIC TABLE daily SET {FROZEN}"],
])
def test_rows_survive(purged, statements):
    for statement in statements:
        purged.execute(statement)
    purged.execute("UPDATE events SET x = x + 1")
    purged.refresh("daily")
    purged.assert_matches("daily", EXPECTED)


def test_added_column_is_null_in_frozen_rows(purged):
    purged.execute(f"ALTER DYNAMIC TABLE daily AS SELECT day, 1 AS one, n, total FROM ({DAILY}) q")
    purged.assert_matches(
        "daily", f"SELECT day, CASE WHEN NOT {OLD} THEN 1 END, n, total FROM ({EXPECTED}) q")


def test_statements_that_would_lose_rows_are_refused(purged):
    for statement, words in [
        ("ALTER DYNAMIC TABLE daily SET FROZEN WHERE (day < '2024-02-01')", "smaller"),
        (f"ALTER DYNAMIC TABLE daily SET FROZEN WHERE ({OLD} AND day > '2000-01-01')", "smaller"),
        ("ALTER TABLE daily RESET (dynamic_table.frozen_where)", "smaller"),
        (f"CREATE OR REPLACE DYNAMIC TABLE daily AS {DAILY}", "smaller"),
        (f"CREATE OR ALTER DYNAMIC TABLE daily AS {DAILY}", "smaller"),
        (f"ALTER DYNAMIC TABLE daily AS SELECT day, n FROM ({DAILY}) q", 'drop column "total"'),
        (f"ALTER DYNAMIC TABLE daily AS SELECT day, n, total::varchar(1) FROM ({DAILY}) q",
         'type of column "total"'),
        ("ALTER DYNAMIC TABLE daily SET BACKFILL FROM history", "cannot backfill"),
    ]:
        assert_refused(purged, statement, "55000", words)
    purged.assert_refresh("daily", EXPECTED, "INCREMENTAL")

    purged.execute("DROP TRIGGER dynamic_table_frozen ON daily")
    assert_refused(purged, "REFRESH OVERWRITE DYNAMIC TABLE daily", "55000", "has lost trigger")
    purged.execute("ALTER DYNAMIC TABLE daily DETACH")
    purged.assert_matches("daily", EXPECTED)


def test_bad_predicates(events):
    for options, code, words in [
        ("FROZEN WHERE (n > 1)", "42P17", "aggregate"),
        ("FROZEN WHERE (day > now())", "42P17", "grows"),
        ("FROZEN WHERE (day < clock_timestamp())", "42P17", "immutable"),
        ("FROZEN WHERE (day::text < current_setting('work_mem'))", "42P17", "immutable"),
        ("FROZEN WHERE (day < (SELECT current_date))", "0A000", "only its columns"),
        ("FROZEN WHERE (x < 1)", "42703", '"x"'),
        ("FROZEN WHERE (day)", "42804", "boolean"),
        ("BACKFILL FROM events", "42P17", "needs FROZEN WHERE"),
        (f"{FROZEN} BACKFILL FROM nowhere", "42P01", "nowhere"),
        (f"{FROZEN} BACKFILL FROM events", "42703", "day"),
    ]:
        assert_refused(events, f"CREATE DYNAMIC TABLE t {options} AS {DAILY}", code, words)


def test_region_can_grow_but_keeps_its_time_zone(purged):
    db = purged
    db.execute("INSERT INTO events VALUES ('2024-03-05', 1000)")
    db.execute("ALTER DYNAMIC TABLE daily SET FROZEN WHERE (day < now() - interval '30 days')")
    before = db.multiset(EXPECTED)
    db.execute("TRUNCATE events")
    db.assert_action("daily", "REINITIALIZE")
    assert db.multiset("TABLE daily") == before
    assert_refused(db, "ALTER TABLE daily SET (dynamic_table.refresh_guc_timezone = 'Asia/Tokyo')",
                   "55000", "smaller")


def test_rows_freeze_at_a_refresh(db):
    db.execute("CREATE TABLE t (at timestamptz, x int)")
    db.create("recent", "TABLE t", "FROZEN WHERE (at < now()) REFRESH_MODE = INCREMENTAL")
    db.execute("INSERT INTO t VALUES (clock_timestamp(), 1), (NULL, 1), ('infinity', 1)")
    db.execute("UPDATE t SET x = 2")  # past the bound by the clock, but not by a refresh
    db.assert_refresh("recent", "TABLE t", "INCREMENTAL")
    assert status(db, "recent", "frozen_as_of = data_timestamp")
    db.execute("UPDATE t SET x = 3")
    db.assert_refresh("recent", "SELECT at, CASE WHEN at < now() THEN 2 ELSE 3 END FROM t")

    db.execute(f"ALTER DYNAMIC TABLE recent SET {FAST}")
    wait_for_status(db, "recent", f"frozen_as_of > '{db.value('SELECT clock_timestamp()')}'")


def test_unfreeze(purged):
    purged.execute("ALTER DYNAMIC TABLE daily UNFREEZE")
    assert status(purged, "daily", "frozen_as_of") is None
    purged.assert_refresh("daily", DAILY, "REINITIALIZE")
    purged.execute("DELETE FROM events WHERE x = 1")
    purged.assert_refresh("daily", DAILY, "INCREMENTAL")


def test_backfill(events):
    db = events
    db.execute("""CREATE TABLE archive (extra text, total int, n int, day date);
                  INSERT INTO archive VALUES ('', 1, 2, '2020-01-01'), ('', 1, 2, '2024-03-05');
                  CREATE VIEW history AS SELECT date '2020-01-01', 2::bigint AS n, 1::bigint""")
    statement = f"CREATE OR ALTER DYNAMIC TABLE daily {FROZEN} BACKFILL FROM archive AS {DAILY}"
    db.execute(statement)
    db.assert_matches("daily", EXPECTED)
    db.execute("DROP TABLE archive; DELETE FROM events WHERE x = 1")
    db.execute(statement)
    db.assert_refresh("daily", EXPECTED, "INCREMENTAL")
    ddl = db.value("SELECT dynamic_table.get_ddl('daily')")
    db.execute(ddl.replace("CREATE", "CREATE OR REPLACE"))
    db.assert_matches("daily", EXPECTED)


def test_owner_deletes_and_recomputes(purged):
    db = purged
    assert_refused(db, "DELETE FROM daily WHERE day <= '2024-03-01'", "42809", "not frozen")
    assert_refused(db, f"UPDATE daily SET n = 0 WHERE {OLD}", "42809", "cannot change")
    assert_refused(db, "ALTER TABLE daily DISABLE TRIGGER dynamic_table_frozen", "42809", "guard")
    db.create("copy", "TABLE daily")
    for table in "daily", "history":
        db.execute(f"DELETE FROM {table} WHERE day IN ('2024-01-05', '2024-02-05')")
    db.assert_refresh("daily", EXPECTED, "INCREMENTAL")
    db.assert_refresh("copy", EXPECTED, "INCREMENTAL")

    db.execute("UPDATE events SET x = 0")
    days = "day BETWEEN '2024-02-04' AND '2024-02-06'"
    db.execute(f"REFRESH DYNAMIC TABLE daily WHERE ({days})")
    db.execute(f"""DELETE FROM history WHERE {days};
                   INSERT INTO history SELECT * FROM ({DAILY}) q WHERE {days}""")
    db.assert_matches("daily", EXPECTED)
    db.execute("REFRESH DYNAMIC TABLE daily WHERE (true)")
    db.assert_matches("daily", DAILY)


def test_only_the_owner_changes_frozen_rows(purged):
    db = purged
    db.execute("""BEGIN; CREATE ROLE frozen_operator; GRANT ALL ON daily TO frozen_operator;
                  GRANT OPERATE ON DYNAMIC TABLE daily TO frozen_operator;
                  SET ROLE frozen_operator; SAVEPOINT s""")
    for statement in [f"DELETE FROM daily WHERE {OLD}", "REFRESH DYNAMIC TABLE daily WHERE (true)",
                      "ALTER DYNAMIC TABLE daily UNFREEZE"]:
        assert_refused(db, statement, "42501", "must be owner")
        db.execute("ROLLBACK TO s")
    db.execute("ROLLBACK")


@pytest.mark.parametrize("query, predicate", [
    (DAILY, OLD),
    ("""WITH a AS (SELECT at::date AS day, x FROM events),
             b AS (SELECT day, sum(x) FROM a GROUP BY 1) TABLE b""", OLD),
    (f"SELECT q.*, y FROM ({DAILY}) q LEFT JOIN (VALUES (10)) v (y) ON n = y", OLD),
    ("SELECT date_trunc('month', at) AS month, max(x) FROM events GROUP BY 1",
     "'2024-04-01' > month"),
    ("SELECT at, x, rank() OVER (PARTITION BY at ORDER BY x) FROM events", "at < '2024-03-01'"),
    ("SELECT at, x FROM events UNION ALL SELECT DISTINCT at, 0 FROM events", "at < '2024-03-01'"),
])
def test_rebuild_skips_frozen_source_rows(events, query, predicate):
    db = events
    db.create("t", query, f"FROZEN WHERE ({predicate}) REFRESH_MODE = INCREMENTAL")
    with db.connect() as fresh:
        fresh.execute("BEGIN; REFRESH OVERWRITE DYNAMIC TABLE t")
        read = fresh.rows("""SELECT relname FROM pg_stat_xact_user_tables
                             WHERE relname LIKE 'events%' AND seq_tup_read > 0""")
        fresh.execute("COMMIT")
    assert ("events_4",) in read and ("events_1",) not in read
    db.execute("DELETE FROM events WHERE x > 8 AND at > '2024-04-01'")
    db.assert_refresh("t", query, "INCREMENTAL")


@pytest.mark.parametrize("query", [
    "SELECT day, sum(n) OVER (ORDER BY day) AS n FROM ({}) q",
    "SELECT day, n FROM ({}) q ORDER BY day LIMIT 70",
    "SELECT day, count(*) AS n FROM ({}) q GROUP BY ROLLUP (day)",
    "WITH q AS ({}) SELECT a.day, b.n FROM q a JOIN q b ON b.day = a.day - 5",
    "SELECT day, n FROM (VALUES (date '2024-01-05')) v (d) LEFT JOIN ({}) q ON day = d",
])
def test_predicate_stays_above_what_it_would_change(events, query):
    query = query.format(DAILY)
    events.create("t", query, FROZEN)
    events.execute("REFRESH OVERWRITE DYNAMIC TABLE t")
    events.assert_matches("t", query)


@pytest.mark.parametrize("steps", [[["--jobs=2"]], [["--schema-only"], ["--data-only"]],
                                   [[], ["--clean"]]])
def test_dump_keeps_the_region_where_it_was(cluster, purged, steps):
    db = purged
    db.execute("CREATE TABLE t (at timestamptz, x int)")
    db.create("recent", "TABLE t", "FROZEN WHERE (at < now())")
    db.execute("INSERT INTO t VALUES (clock_timestamp(), 1)")
    db.refresh("recent")
    db.execute("UPDATE t SET x = 2; INSERT INTO t VALUES (clock_timestamp(), 3)")
    dump = f"{cluster.host}/frozen.dump"
    cluster.run("pg_dump", "--format=custom", "--file", dump, db.name)
    with cluster.scratch_database(extension=False) as copy:
        for options in steps:
            cluster.run("pg_restore", "--exit-on-error", *options, "--dbname", copy.name, dump)
        assert status(copy, "recent", "frozen_as_of") == status(db, "recent", "frozen_as_of")
        copy.assert_refresh("daily", EXPECTED, "REINITIALIZE")
        copy.assert_action("recent", "REINITIALIZE")
        assert copy.rows("SELECT x FROM recent ORDER BY x") == [(1,), (3,)]


def test_reload_must_bring_back_frozen_rows(cluster, purged):
    dump = f"{cluster.host}/frozen.dump"
    purged.execute("REFRESH DYNAMIC TABLE daily WHERE (day = '2024-02-02')")
    cluster.run("pg_dump", "--format=custom", "--table=daily", "--file", dump, purged.name)
    restore = ["pg_restore", "--data-only", "--dbname", purged.name, dump]
    cluster.run(*restore)
    purged.assert_refresh("daily", EXPECTED, "REINITIALIZE")

    purged.execute("UPDATE events SET x = 0")
    purged.execute("REFRESH DYNAMIC TABLE daily WHERE (day = '2024-02-02')")
    with pytest.raises(RuntimeError, match="frozen rows that the dump lacks"):
        cluster.run(*restore)
    assert purged.value("SELECT total FROM daily WHERE day = '2024-02-02'") == 0


def test_dropping_the_extension_leaves_the_rows(purged):
    purged.create("parts", DAILY, f"{FROZEN} PARTITION BY LIST (n)")
    purged.refresh("daily")
    purged.execute("DROP EXTENSION dynamic_table CASCADE")
    purged.assert_matches("daily", EXPECTED)
    purged.assert_matches("parts", DAILY)
    purged.execute("DELETE FROM daily; TRUNCATE parts_10_part")


def test_source_comes_back_without_a_column(db):
    db.execute("CREATE TABLE t AS SELECT 1 AS k, 2 AS x")
    db.create("copy", "SELECT * FROM t", "FROZEN WHERE (k < 5)")
    db.execute("ALTER TABLE t ADD y int; INSERT INTO t VALUES (9, 9, 9)")
    db.refresh("copy")
    db.execute("DROP TABLE t CASCADE; CREATE TABLE t (k int)")
    assert error_of(db, "REFRESH DYNAMIC TABLE copy")
    db.assert_matches("copy", "VALUES (1, 2, NULL), (9, 9, 9)")


def test_inexact_cast_of_a_source_column_leaves_the_rows(db):
    db.execute("CREATE TABLE t AS SELECT 1 AS k, 2.5 AS x")
    db.create("copy", "SELECT k, x FROM t", "FROZEN WHERE (k < 5)")
    db.execute("ALTER TABLE t ALTER x TYPE int")
    assert_refused(db, "REFRESH DYNAMIC TABLE copy", "55000", 'type of column "x"')
    db.execute("ALTER DYNAMIC TABLE copy AS SELECT k, x::numeric FROM t")
    db.assert_matches("copy", "VALUES (1, 2.5)")


@pytest.mark.parametrize("old, value, predicate, new", [
    ("int", "15", "k / 10 <= 1", "numeric"),
    ("numeric", "0.5", "k < 0.4 OR k > 0.7", "int"),
    ("text", "'1.0'", "k::text <> '1.00'", "numeric(3, 2)"),
])
def test_a_retype_that_moves_a_row_across_the_regions_edge_is_refused(db, old, value, predicate,
                                                                      new):
    db.execute(f"CREATE TABLE t (k {old}); INSERT INTO t VALUES ({value})")
    db.create("result", "TABLE t", f"FROZEN WHERE ({predicate})")
    db.execute(f"DELETE FROM t; ALTER TABLE t ALTER k TYPE {new} USING k::{new}")
    assert_refused(db, "REFRESH DYNAMIC TABLE result", "55000", "cannot change the type")
    db.assert_matches("result", f"SELECT {value}")


@pytest.mark.parametrize("options", ["", FROZEN])
def test_a_new_region_is_refreshed_first_after_a_change_of_columns(events, options):
    events.create("daily", DAILY, options)
    events.execute("""INSERT INTO events VALUES ('2024-03-05', 100);
                      ALTER TABLE events ALTER x TYPE numeric;
                      ALTER DYNAMIC TABLE daily SET FROZEN WHERE (day < '2024-04-01')""")
    events.assert_matches("daily", DAILY)


def test_rows_are_frozen_again_as_they_stand_after_a_change_of_columns(purged):
    for statement in ["ALTER DYNAMIC TABLE daily UNFREEZE",
                      "ALTER TABLE events ALTER x TYPE numeric",
                      f"ALTER DYNAMIC TABLE daily SET {FROZEN}"]:
        purged.execute(statement)
    purged.refresh("daily")
    purged.assert_matches("daily", EXPECTED)


def test_rows_are_frozen_again_in_two_steps(purged):
    for action in "UNFREEZE", "SET FROZEN WHERE (day < '2024-01-10')", f"SET {FROZEN}":
        purged.execute(f"ALTER DYNAMIC TABLE daily {action}")
    purged.refresh("daily")
    purged.assert_matches("daily", EXPECTED)


def test_a_live_row_that_has_gone_need_not_fit_the_predicates_new_type(db):
    db.execute("CREATE TABLE t (k bigint); INSERT INTO t VALUES (1), (5000000000)")
    db.create("result", "TABLE t", "FROZEN WHERE (k < 100)")
    db.execute("DELETE FROM t; ALTER TABLE t ALTER k TYPE int")
    db.assert_refresh("result", "SELECT 1", "REINITIALIZE")
