"""What a refresh decides, and what it writes."""
import psycopg2
import pytest
from support.outcome import error_of

STATE_TABLES = "SELECT count(*) FROM pg_class WHERE relname LIKE 'kept%' AND relkind = 'm'"
FULL_QUERIES = {
    "WITH RECURSIVE r AS (SELECT k FROM t UNION SELECT k + 1 FROM r) TABLE r LIMIT 1000":
        "recursive CTE",
    "SELECT k FROM t WHERE random() < 2": "volatile function random()",
    "SELECT k, opaque(k) FROM t": "opaque(), which runs dynamic SQL",
    "SELECT k, current_setting('port') FROM t": 'the setting "port"',
    "SELECT max(now() + make_interval(k)) > now() FROM t": "now() for each row",
    "SELECT k FROM t WHERE 'now'::text::date > '2000-01-01'": "the text 'now'",
    "SELECT tableoid::int AS origin FROM t": "system column",
    "SELECT k FROM t TABLESAMPLE BERNOULLI (100)": "TABLESAMPLE",
    "SELECT count(*) FROM t GROUP BY k::text::xid": "type xid, which has no order",
    "SELECT k FROM t JOIN loose USING (k)": 'table "loose" is unlogged',
}


@pytest.fixture
def t(db):
    db.execute("CREATE TABLE t (k int PRIMARY KEY, x int); "
               "INSERT INTO t SELECT k, k FROM generate_series(1, 3) k")
    return db


def counts(db, table):
    return db.rows("SELECT refresh_action, changes_read, rows_inserted, rows_updated, rows_deleted "
                   "FROM dynamic_table.refresh(%s)", table)[0]


def test_what_stays_full_is_named(t):
    t.execute("""
        CREATE FUNCTION opaque(int) RETURNS int STABLE LANGUAGE plpgsql
            AS $$ BEGIN EXECUTE 'SELECT'; RETURN $1; END $$;
        CREATE UNLOGGED TABLE loose AS SELECT 1 AS k""")
    for number, (query, construct) in enumerate(FULL_QUERIES.items()):
        with pytest.raises(psycopg2.errors.FeatureNotSupported) as refusal:
            t.create("result", query)
        assert construct in str(refusal.value)
        t.create("result", query, "")
        [(mode, reason)] = t.rows("SELECT refresh_mode, refresh_mode_reason "
                                  "FROM dynamic_table.tables")
        assert mode == "FULL" and construct in reason
        t.execute("INSERT INTO t VALUES (%s, 0)", 10 + number)
        t.assert_refresh("result", query, "FULL")
        t.execute("DROP TABLE result")


@pytest.mark.parametrize("mode", ["INCREMENTAL", "FULL"])
def test_only_the_difference_is_written(t, mode):
    t.create("result", "TABLE t", f"REFRESH_MODE = {mode}")
    t.execute("UPDATE t SET x = 0 WHERE k = 1; DELETE FROM t WHERE k = 2; "
              "INSERT INTO t VALUES (4, 4), (5, 5)")
    assert counts(t, "result") == (mode, 5 if mode == "INCREMENTAL" else 0, 2, 1, 1)
    t.assert_matches("result", "TABLE t")


def test_refresh_returns_its_row_of_the_history(t):
    t.create('"Odd name"', "TABLE t")
    for change in ["DELETE FROM t WHERE k = 1; UPDATE t SET x = 0;"
                   "INSERT INTO t VALUES (7), (8), (9)", "SELECT", "TRUNCATE t"]:
        t.execute(change)
        assert t.rows("SELECT r::text FROM dynamic_table.refresh(%s) r", '"Odd name"') == t.rows(
            "SELECT h::text FROM dynamic_table.refresh_history h ORDER BY refresh_id DESC LIMIT 1")


def test_no_change_writes_nothing(t):
    t.create("result", "SELECT sum(x) FROM t WHERE make_date(2000 + k, 1, 1) < now()")
    assert counts(t, "result") == ("NO_DATA", 0, 0, 0, 0)


@pytest.mark.parametrize("constraint", ["UNIQUE (x)", "UNIQUE (x) DEFERRABLE"])
@pytest.mark.parametrize("query", ["TABLE t", "SELECT DISTINCT ON (k) k, x FROM t ORDER BY k, x"])
def test_rows_can_swap_unique_values(t, query, constraint):
    t.create("result", query)
    t.execute(f"ALTER TABLE result ADD {constraint}; UPDATE t SET x = 4 - x")
    t.assert_refresh("result", query, "INCREMENTAL")
    t.execute("UPDATE t SET x = 1")
    with pytest.raises(psycopg2.errors.UniqueViolation):
        t.refresh("result")
    assert t.value("SELECT count(DISTINCT x) FROM result") == 3


def test_the_querys_own_error_fails_the_refresh(t):
    query = "SELECT k, (SELECT 6 / i.k FROM t i WHERE i.x = t.k) AS v FROM t"
    t.create("result", query)
    t.execute("UPDATE t SET x = 1 WHERE k = 2")
    with pytest.raises(psycopg2.errors.CardinalityViolation):
        t.refresh("result")
    t.execute("UPDATE t SET x = 7 WHERE k = 2")
    t.assert_refresh("result", query, "INCREMENTAL")


def test_the_top_outlasts_its_reserve(db):
    query = "SELECT k FROM t ORDER BY k LIMIT 3"
    db.execute("CREATE TABLE t AS SELECT generate_series(1, 1000) AS k")
    db.create("result", query)
    for change in ("DELETE FROM t WHERE k <= 90", "DELETE FROM t WHERE k <= 300",
                   "INSERT INTO t SELECT generate_series(-900, 0)", "DELETE FROM t WHERE k < 999",
                   "INSERT INTO t VALUES (2000), (2001)"):
        db.execute(change)
        db.assert_refresh("result", query, "INCREMENTAL")


def test_changes_larger_than_memory(db):
    query = """SELECT k, sum(rows) OVER (PARTITION BY k / 7) FROM
               (SELECT l.k, count(*) AS rows FROM t l LEFT JOIN t r ON r.k = l.x GROUP BY 1) s"""
    db.execute("CREATE TABLE t (k int, x int); SET work_mem = '64kB'")
    db.create("result", query, "REFRESH_MODE = INCREMENTAL WAREHOUSE = local")
    for change in ("INSERT INTO t SELECT k, k * 2 FROM generate_series(1, 10000) k",
                   "UPDATE t SET k = k / 2"):
        db.execute(change)
        db.assert_refresh("result", query, "INCREMENTAL")


def test_cluster_by_orders_the_build_and_makes_an_index(t):
    t.create("result", "TABLE t", "CLUSTER BY (-x)")
    assert t.rows("SELECT k FROM result") == [(3,), (2,), (1,)]
    indexes = "SELECT pg_get_indexdef(indexrelid, 1, true) FROM pg_index " \
              "WHERE indrelid = 'result'::regclass ORDER BY 1"
    assert t.rows(indexes) == [("(- x)",), ("k",)]
    t.execute("ALTER DYNAMIC TABLE result SET CLUSTER BY (x)")
    t.assert_action("result", "NO_DATA")
    assert t.rows(indexes) == [("k",), ("x",)]


def test_a_dropped_index_comes_back(t):
    t.create("result", "TABLE t")
    index = t.value("SELECT indexrelid::regclass FROM pg_index WHERE indrelid = 'result'::regclass")
    t.execute(f"DROP INDEX {index}; UPDATE t SET x = 0")
    t.assert_refresh("result", "TABLE t", "INCREMENTAL")
    assert t.value("SELECT to_regclass(%s)", index)


def test_state_tables_go_with_their_table(t):
    t.create("result", "SELECT count(DISTINCT x) FROM t")
    assert t.value(STATE_TABLES) == 2
    t.execute("DROP TABLE result")
    assert t.value(STATE_TABLES) == 0


@pytest.mark.parametrize("ddl, is_refused", [
    ("CREATE UNIQUE INDEX ON r (k)", True),
    ("ALTER TABLE r ALTER w SET NOT NULL", True),
    ("ALTER TABLE r ADD unused int UNIQUE", False),
    ("CREATE INDEX ON r (k); ALTER TABLE r ALTER k SET STATISTICS 5", False),
])
def test_a_constraint_that_is_newer_than_the_snapshot_is_not_trusted(db, ddl, is_refused):
    query = "SELECT k, w FROM l LEFT JOIN r USING (k)"
    db.execute("""CREATE TABLE l AS SELECT 1 AS k; CREATE TABLE r (k int NOT NULL, w int);
                  INSERT INTO r VALUES (1, 1), (1, NULL)""")
    db.create("d", query)
    db.execute("INSERT INTO l VALUES (2)")
    db.execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT")
    with db.connect() as other:
        other.execute(f"DELETE FROM r WHERE w IS NULL; {ddl}")
    error = error_of(db, "REFRESH DYNAMIC TABLE d")
    assert (error and error.code) == ("40001" if is_refused else None)
    db.execute("COMMIT")
    db.assert_refresh("d", query, ("INCREMENTAL", "REINITIALIZE"))
