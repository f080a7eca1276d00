"""Window functions are right, and a refresh reads only the rows around each change."""
import pytest
from psycopg2.errors import InsufficientPrivilege

from generator import frames
from support.rows_read import assert_reads_under, rows_read

ROWS = 20000
BY_TIME = "PARTITION BY kind ORDER BY at"
GAPS = f"""SELECT *, (at - lag(at) OVER ({BY_TIME}) > interval '30 minutes')::int AS is_new
           FROM events"""

# Changes anywhere in the data change few of these results.
LOCAL = [
    f"SELECT id, x - lag(x) OVER w AS step, lead(at, 3) OVER w FROM events WINDOW w AS ({BY_TIME})",
    "SELECT at, avg(x) OVER (ORDER BY at DESC ROWS BETWEEN 3 PRECEDING AND 2 FOLLOWING"
    " EXCLUDE CURRENT ROW) FROM events",
    "SELECT id, string_agg(name, ',') FILTER (WHERE x > 9)"
    " OVER (ORDER BY at RANGE '5 minutes' PRECEDING) FROM events",
    "SELECT id, sum(x) OVER (ORDER BY id / 3 GROUPS 2 PRECEDING),"
    " lag(x) OVER (PARTITION BY lower(kind) ORDER BY name NULLS FIRST) FROM events",
    "SELECT id, first_value(name) OVER w, nth_value(x, 2) OVER w, last_value(kind) OVER w,"
    f" max(x) OVER w FROM events WINDOW w AS ({BY_TIME}"
    " ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING)",
    f"SELECT id, max(x) OVER ({BY_TIME}), dense_rank() OVER (ORDER BY id / 10) FROM events",
    "SELECT id, min(x) OVER (PARTITION BY kind), max(x) OVER () FROM events",
    "SELECT id, row_number() OVER (PARTITION BY kind ORDER BY at DESC) = 1 FROM events",
    "SELECT * FROM (SELECT id, dense_rank() OVER (ORDER BY name) AS r FROM events) t WHERE r <= 3",
    f"""SELECT * FROM (SELECT id, row_number() OVER ({BY_TIME}) AS n, lead(x) OVER ({BY_TIME}),
                              sum(x) OVER (PARTITION BY kind) FROM events) t WHERE n = 1""",
    """SELECT * FROM (SELECT id, at, max(at) OVER (PARTITION BY kind) AS last FROM events) t
       WHERE at = last""",
    f"""SELECT kind, visit, count(*), sum(x)
        FROM (SELECT *, sum(is_new) OVER ({BY_TIME}) AS visit FROM ({GAPS}) gaps) visits
        GROUP BY 1, 2""",
]
# These change from the changed row to one end, so their changes are near that end.
FROM_THERE_ON = [
    "SELECT id, sum(x) OVER w, avg(x / 7::float8) OVER w, count(*) OVER w, rank() OVER w,"
    " row_number() OVER w, stddev(x) OVER w, corr(x, id) OVER w FROM events"
    f" WINDOW w AS ({BY_TIME})",
    "SELECT id, sum(x::numeric) OVER (ORDER BY at DESC ROWS BETWEEN 1 FOLLOWING"
    " AND UNBOUNDED FOLLOWING) FROM events",
]


def load(db):
    db.execute(f"""
        CREATE TABLE events (id int PRIMARY KEY, kind text, at timestamptz, x int, name text);
        CREATE FUNCTION event(i int) RETURNS events LANGUAGE sql RETURN ROW(
            i, (ARRAY['a', NULL])[1 + i % 2], to_timestamp(i * 60 + i / 50 * 3600), i % 97,
            md5(i::text))::events;
        INSERT INTO events SELECT e.* FROM generate_series(1, {ROWS}) i, event(i) e
        WHERE i % 100 <> 23""")


@pytest.mark.parametrize("queries, places", [
    (LOCAL, [1000, 7000, 12000, 19000]),
    (FROM_THERE_ON, [ROWS - 200, ROWS - 100]),
], ids=["local", "from there on"])
def test_a_refresh_reads_only_around_the_changes(quick_db, queries, places):
    db = quick_db
    load(db)
    for number, query in enumerate(queries):
        db.create(f"result_{number}", f"SELECT * FROM ({query}) t {column_names(db, query)}")
    db.execute("""INSERT INTO events SELECT e.* FROM unnest(%s) i, event(i + 23) e;
                  UPDATE events SET x = 50 WHERE id - 33 = ANY (%s);
                  DELETE FROM events WHERE id - 44 = ANY (%s)""", places, places, places)
    db.execute(f"INSERT INTO events SELECT * FROM event({ROWS + 1})")
    for number, query in enumerate(queries):
        assert_reads_under(db, f"result_{number}", query, ROWS * 0.05)


RUNNING = "SELECT id, k, sum(x) OVER (PARTITION BY k ORDER BY id) FROM t"
STATE_TABLES = "SELECT count(*) FROM pg_class WHERE relname LIKE 'kept%' AND relkind = 'm'"


def load_small_partitions(db):
    db.execute("""CREATE TABLE t (id int PRIMARY KEY, k int, x int);
                  INSERT INTO t SELECT i, nullif(i % 2000, 0), 1 FROM generate_series(1, 12000) i;
                  CREATE INDEX ON t (k); ANALYZE t""")


def test_small_partitions_need_no_state_until_they_grow(quick_db):
    db = quick_db
    load_small_partitions(db)
    db.create("result", RUNNING)
    assert db.value(STATE_TABLES) == 0
    db.execute("""UPDATE t SET x = 2 WHERE id IN (7, 2000); UPDATE t SET k = 9 WHERE id = 8;
                  DELETE FROM t WHERE k = 5; INSERT INTO t VALUES (0, NULL, 3), (-1, 5000, 3)""")
    db.assert_exact("result", RUNNING)
    assert_reads_under(db, "result", RUNNING, 200)

    db.execute("INSERT INTO t SELECT i, 1, 1 FROM generate_series(20001, 23000) i")
    db.assert_refresh("result", RUNNING, "REINITIALIZE")
    with db.connect() as other:
        for session, row in (db, 22990), (other, 22995):
            db.execute("DELETE FROM t WHERE id = %s", row)
            assert_reads_under(session, "result", RUNNING, 200)


@pytest.mark.parametrize("work_mem", ["4MB", "64kB"])
def test_thousands_of_small_partitions_change_at_once(quick_db, work_mem):
    db = quick_db
    load_small_partitions(db)
    db.execute("INSERT INTO t SELECT id + 12000, k + 2000, x FROM t; ANALYZE t")
    db.create("result", RUNNING, "REFRESH_MODE = INCREMENTAL WAREHOUSE = local")
    assert db.value(STATE_TABLES) == 0
    db.execute(f"SET work_mem = '{work_mem}'")
    with db.connect() as reader:
        # The result's index then has entries for versions that the refresh must not see.
        reader.execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT")
        for number in range(3):
            db.execute("""UPDATE t SET x = x + 1 WHERE id %% 7 = %s;
                          DELETE FROM t WHERE id %% 101 = %s""", number, number)
            db.assert_refresh("result", RUNNING, "INCREMENTAL")


def test_dead_versions_of_many_partitions_are_not_read_for_ever(quick_db):
    db = quick_db
    load_small_partitions(db)
    db.execute("INSERT INTO t SELECT id + 12000, k + 2000, x FROM t; ANALYZE t")
    db.create("result", RUNNING)
    db.execute("ALTER TABLE result SET (autovacuum_enabled = off)")
    for _ in range(11):
        db.execute("UPDATE t SET id = -id")
        db.assert_action("result", "INCREMENTAL")
    db.execute("UPDATE t SET id = -id")
    read = rows_read(db, "result", RUNNING)
    entries = sum(count for name, count in read.items() if name.startswith("result"))
    assert 24000 <= entries < 8 * 24000, read


def test_statistics_choose_a_windows_method_only_once(quick_db):
    db = quick_db
    load_small_partitions(db)
    db.create("recomputed", RUNNING)
    db.execute("UPDATE t SET k = id % 100; ANALYZE t")
    db.create("ordered", RUNNING)
    assert db.value(STATE_TABLES) == 1
    for change in "UPDATE t SET x = 2 WHERE id = 1", "UPDATE t SET k = id % 2000":
        db.execute(f"{change}; ANALYZE t")
        for table in "recomputed", "ordered":
            db.assert_refresh(table, RUNNING, "INCREMENTAL")


def column_names(db, query):
    db.execute(f"{query} LIMIT 0")
    return f"({', '.join(f'c{place}' for place in range(len(db.cursor.description)))})"


@pytest.mark.parametrize("key, rows", [
    ("PRIMARY KEY", "t"),
    ("", "t"),
    ("", "(SELECT * FROM t WHERE id < 99 UNION ALL SELECT * FROM t WHERE id >= 99) t"),
])
def test_unordered_row_numbers_stay(quick_db, key, rows):
    db = quick_db
    db.execute(f"""CREATE TABLE t (id int {key}, k int, x int);
                   INSERT INTO t SELECT i, nullif(i % 3, 0), 0 FROM generate_series(1, 300) i""")
    db.create("numbered", f"SELECT *, row_number() OVER (PARTITION BY k) AS n FROM {rows}")
    for change, max_moved in [
        ("UPDATE t SET x = 1 WHERE id = 5", 0),
        ("INSERT INTO t SELECT i, i % 4, 0 FROM generate_series(301, 310) i", 0),
        ("DELETE FROM t WHERE id % 30 = 1 OR id > 305", 16),
        ("UPDATE t SET k = NULL WHERE id < 9; INSERT INTO t VALUES (400, 1, 0)", 5),
        ("DELETE FROM t WHERE k = 2", 0),
    ]:
        before = dict(db.rows("SELECT (id, k)::text, n FROM numbered"))
        db.execute(change)
        db.assert_action("numbered", "INCREMENTAL")
        assert db.multiset("SELECT id, k, x FROM numbered") == db.multiset("TABLE t")
        assert (db.multiset("SELECT k, n FROM numbered")
                == db.multiset("SELECT k, row_number() OVER (PARTITION BY k) FROM t"))
        after = db.rows("SELECT (id, k)::text, n FROM numbered")
        assert sum(before.get(row, n) != n for row, n in after) <= max_moved


@pytest.mark.parametrize("key", ["PRIMARY KEY", ""])
def test_all_functions_of_a_sort_see_ties_in_one_order(quick_db, key):
    db = quick_db
    calls = """row_number() OVER w AS n, lag(x) OVER w AS before,
               sum(x) OVER (w ROWS UNBOUNDED PRECEDING) AS so_far,
               count(*) OVER (ORDER BY x) AS lesser,
               sum(x) OVER (w ROWS BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING) AS to_come,
               array_agg(x) OVER (w ROWS BETWEEN 1 PRECEDING AND 1 FOLLOWING) AS around"""
    db.execute(f"""CREATE TABLE t (id serial {key}, day int, x int);
                   INSERT INTO t (day, x) SELECT i % 4, i % 7 FROM generate_series(1, 90) i""")
    db.create("tied", f"SELECT {'id, ' * bool(key)} day, x, {calls} FROM t"
                      " WINDOW w AS (ORDER BY day)")
    for change in ["INSERT INTO t (day, x) SELECT i % 5, i % 3 FROM generate_series(1, 20) i",
                   "DELETE FROM t WHERE id % 9 = 0", "UPDATE t SET x = 9 WHERE id % 11 = 0"]:
        db.execute(change)
        db.assert_action("tied", "INCREMENTAL")
        assert db.multiset("SELECT day, x FROM tied") == db.multiset("SELECT day, x FROM t")
        assert (db.multiset("SELECT day, x, n, before, so_far, lesser, to_come, around FROM tied")
                == db.multiset(f"SELECT day, x, {calls} FROM tied WINDOW w AS (ORDER BY day, n)"))


@pytest.mark.parametrize("seed", range(3))
def test_random_frames(quick_db, seed):
    frames.run_seed(quick_db, seed)


def test_changes_larger_than_memory(quick_db):
    """There are also more slices than one batch holds, and values that are stored out of line."""
    db = quick_db
    query = """SELECT id, lag(x) OVER w, sum(x) OVER w, md5(first_value(note) OVER w),
                      count(*) OVER (ORDER BY x > 0, id / 2000 GROUPS CURRENT ROW)
               FROM t WINDOW w AS (PARTITION BY id / 2 ORDER BY note, id)"""
    db.execute("""
        SET work_mem = '64kB';
        CREATE TABLE t (id int PRIMARY KEY, x int, note text);
        ALTER TABLE t ALTER note SET STORAGE EXTERNAL;
        INSERT INTO t SELECT i, i % 7, CASE WHEN i % 500 < 2 THEN (
            SELECT string_agg(md5((i + j)::text), '') FROM generate_series(1, 300) j) END
        FROM generate_series(1, 10000) i""")
    db.create("result", query)
    db.execute("UPDATE t SET x = x + 1 WHERE id % 2 = 0; DELETE FROM t WHERE id % 1000 = 1")
    db.assert_refresh("result", query, "INCREMENTAL")


def test_a_running_aggregate_needs_the_owners_privilege(db):
    query = """SELECT id, product(x) OVER w, stddev(x::float8) OVER w
               FROM t WINDOW w AS (ORDER BY s, id)"""
    db.execute("""
        CREATE ROLE window_owner;
        GRANT CREATE ON SCHEMA public TO window_owner;
        CREATE AGGREGATE product(int) (SFUNC = int4mul, STYPE = int);
        SET ROLE window_owner;
        CREATE TABLE t (id int PRIMARY KEY, s text, x int)""")
    try:
        db.create("result", query)
        db.execute("INSERT INTO t VALUES (1, 'b', 2), (2, 'a', 3)")
        db.assert_refresh("result", query, "INCREMENTAL")
        db.execute("""RESET ROLE; REVOKE EXECUTE ON FUNCTION product FROM PUBLIC;
                      INSERT INTO t VALUES (3, 'c', 4)""")
        with pytest.raises(InsufficientPrivilege):
            db.refresh("result")
    finally:
        db.execute("RESET ROLE; DROP OWNED BY window_owner; DROP ROLE window_owner")
