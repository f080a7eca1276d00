"""Each kind of statement and plan gets from an exact read what it would get from a view."""
import io

import psycopg2
import pytest
from support.bank import EXACT, WRITES, deposit, open_bank

QUERIES = [
    "SELECT * FROM {t} WHERE id = 25",
    "SELECT * FROM {t} WHERE id IN (3, 4, 16, 25)",
    "SELECT * FROM {t} WHERE owner IS NULL",
    "SELECT * FROM {t} WHERE owner = 'owner 1' OR balance > 30",
    "SELECT count(*) FROM {t}",
    "SELECT min(id), max(id), max(balance) FROM {t}",
    "SELECT t::text FROM {t} t",
    "SELECT ARRAY(SELECT id FROM {t} ORDER BY id DESC LIMIT 12)",
    "SELECT ARRAY(SELECT balance FROM {t} WHERE id > 2 ORDER BY balance, id)",
    "SELECT ARRAY(SELECT owner FROM {t} ORDER BY owner DESC)",
    "SELECT * FROM accounts LEFT JOIN {t} USING (id)",
    "SELECT * FROM accounts a FULL JOIN {t} b ON a.id = b.id::bigint + 1",
    "SELECT * FROM {t} a JOIN {t} b ON a.balance = b.id",
    "SELECT id, (SELECT balance FROM {t} b WHERE b.id = a.id::bigint) FROM accounts a",
    "SELECT * FROM accounts a, LATERAL (SELECT id AS next FROM {t} WHERE id > a.id"
    " ORDER BY id LIMIT 1) b",
    "SELECT * FROM accounts WHERE id NOT IN (SELECT id FROM {t})",
    "SELECT * FROM (TABLE {t} UNION ALL TABLE {t}) u WHERE id = 25",
    "SELECT * FROM (SELECT id FROM {t} UNION ALL SELECT id FROM accounts) u WHERE id = 25",
    "SELECT * FROM {t} WHERE false",
    "SELECT * FROM {t} WHERE id = (SELECT 25) AND now() IS NOT NULL",
    "WITH RECURSIVE r AS (SELECT 20 AS id UNION SELECT b.id FROM r JOIN {t} b ON b.id = r.id + 1)"
    " TABLE r",
]
PLANS = [
    "",
    "SET enable_seqscan = off; SET enable_sort = off; SET enable_hashjoin = off",
    "SET enable_seqscan = off; SET enable_hashjoin = off; SET enable_mergejoin = off",
    "SET enable_seqscan = off; SET enable_indexscan = off",
    "SET parallel_setup_cost = 0; SET parallel_tuple_cost = 0;"
    " SET min_parallel_table_scan_size = 0; SET enable_partitionwise_join = on;"
    " SET enable_partitionwise_aggregate = on",
]
KINDS = {"plain": "", "full": "REFRESH_MODE = FULL", "partitioned": "PARTITION BY LIST (id)"}


@pytest.fixture(params=KINDS)
def db(quick_db, request):
    open_bank(quick_db, KINDS[request.param])
    quick_db.execute(f"""CREATE INDEX ON balances (id); CREATE INDEX ON balances (balance, id);
                         CREATE INDEX ON balances (owner); {WRITES}""")
    return quick_db


def test_queries_under_each_kind_of_plan(db):
    wanted = [db.multiset(query.format(t="truth")) for query in QUERIES]
    for settings in PLANS:
        db.execute(f"RESET ALL; SET jit = off; {settings}")
        for query, rows in zip(QUERIES, wanted):
            assert db.multiset(query.format(t="balances")) == rows, (settings, query)


def test_no_condition_sees_a_removed_row(db):
    assert db.value("SELECT count(*) FROM balances WHERE 1 / (id - 3) < 5") == 27


def test_index_serves_the_reader(db):
    db.execute("SET enable_seqscan = off")
    scan = db.exact_scan("SELECT * FROM balances WHERE id = 16")
    assert [child["Node Type"] for child in scan["Plans"]] in (["Index Scan"], ["Bitmap Heap Scan"])


def test_generic_plan(db):
    db.execute("""SET plan_cache_mode = force_generic_plan;
                  PREPARE one (int) AS SELECT balance FROM balances WHERE id = $1""")
    assert [db.value(f"EXECUTE one ({key})") for key in (1, 3, 25, 30, "NULL")] == [
        20, None, 25, None, None]
    deposit(db, 7, account=30)
    assert db.value("EXECUTE one (30)") == 7
    db.refresh("balances")
    assert db.value("EXECUTE one (30)") == 7


def test_statements_other_than_select(db):
    db.execute("""CREATE TABLE copied AS TABLE balances;
                  CREATE MATERIALIZED VIEW kept AS TABLE balances""")
    db.assert_matches("copied", "TABLE truth")
    db.assert_matches("kept", "TABLE truth")
    db.execute("UPDATE copied c SET balance = 0 FROM balances b WHERE b.id = c.id")
    assert db.value("SELECT sum(balance) FROM copied") == 0
    assert len(db.rows("SELECT FROM copied JOIN balances USING (id) FOR UPDATE OF copied")) == 27
    db.execute("""MERGE INTO copied c USING balances b ON b.id = c.id
                  WHEN MATCHED THEN UPDATE SET balance = b.balance""")
    db.assert_matches("copied", "TABLE truth")


@pytest.mark.parametrize("statement", ["SELECT * FROM balances FOR SHARE",
                                       "SELECT xmin FROM balances"])
def test_what_needs_a_stored_row_is_refused(db, statement):
    with pytest.raises(psycopg2.errors.FeatureNotSupported, match='exact read of "balances"'):
        db.execute(statement)


def test_pending_rows_may_break_a_constraint(quick_db):
    open_bank(quick_db).create("copied", "SELECT id, owner FROM accounts WHERE id < 4", EXACT)
    quick_db.execute("""CREATE UNIQUE INDEX ON copied (owner);
                        UPDATE accounts SET owner = 'owner 1' WHERE id = 2""")
    for join in "JOIN", "LEFT JOIN":
        assert quick_db.value(f"SELECT count(*) FROM accounts a {join} copied c USING (owner)"
                              " WHERE a.id = 1") == 2


def test_constraint_excludes_no_pending_row(quick_db):
    open_bank(quick_db).create("copied", "SELECT id, owner FROM accounts", EXACT)
    quick_db.execute("""ALTER TABLE copied ADD CHECK (id < 99), ALTER owner SET NOT NULL;
                        INSERT INTO accounts VALUES (99, NULL)""")
    for mode in "partition", "on":
        quick_db.execute(f"SET constraint_exclusion = {mode}")
        for table in "copied", "(TABLE copied UNION ALL SELECT 1, 'x') u":
            for condition in "id = 99", "owner IS NULL":
                assert quick_db.rows(f"SELECT * FROM {table} WHERE {condition}") == [(99, None)]
        assert quick_db.value("SHOW constraint_exclusion") == mode


def test_update_from_a_union(quick_db):
    open_bank(quick_db).execute(f"""{WRITES};
        CREATE VIEW ids AS SELECT id FROM balances UNION ALL SELECT -id FROM accounts""")
    assert quick_db.rows("UPDATE accounts a SET owner = 'x' FROM ids WHERE ids.id = a.id"
                         " AND a.id IN (3, 25) RETURNING a.id") == [(25,)]


def test_copy(quick_db):
    open_bank(quick_db).execute(WRITES)
    output = io.StringIO()
    quick_db.cursor.copy_expert("COPY balances (balance, id) TO STDOUT (FORMAT csv)", output)
    assert (sorted(output.getvalue().split())
            == sorted(line for line, in quick_db.rows("SELECT balance || ',' || id FROM truth")))


def test_function_in_a_parallel_worker(quick_db):
    open_bank(quick_db).execute(f"""{WRITES};
        CREATE FUNCTION balance_of(int) RETURNS numeric STABLE PARALLEL SAFE LANGUAGE plpgsql
        AS 'BEGIN RETURN (SELECT balance FROM balances WHERE id = $1); END';
        {PLANS[-1]}; SET parallel_leader_participation = off""")
    query = "SELECT sum(balance_of(id)) FROM accounts"
    assert "Gather" in str(quick_db.rows(f"EXPLAIN {query}"))
    assert quick_db.value(query) == quick_db.value("SELECT sum(balance) FROM truth")


def test_function_in_a_parallel_leader_after_an_earlier_read(quick_db):
    open_bank(quick_db).execute(f"""
        CREATE FUNCTION balance_of(int) RETURNS numeric STABLE PARALLEL RESTRICTED LANGUAGE plpgsql
        AS 'BEGIN RETURN (SELECT balance FROM balances WHERE id = $1); END'; {PLANS[-1]}""")
    query = "SELECT balance_of(id) FROM accounts WHERE id + 0 = 1"
    assert "Gather" in str(quick_db.rows(f"EXPLAIN {query}"))
    for expected in 25, 30:
        quick_db.execute("TABLE balances")
        deposit(quick_db, 5)
        assert quick_db.value(query) == expected


def add_parallel_reader(db, body):
    db.execute(f"""CREATE FUNCTION total() RETURNS numeric STABLE PARALLEL SAFE LANGUAGE plpgsql
                   AS 'BEGIN RETURN (SELECT sum(balance) FROM public.balances); END';
                   CREATE FUNCTION total_for(int) RETURNS numeric STABLE PARALLEL SAFE
                   LANGUAGE plpgsql AS $$ DECLARE r numeric; BEGIN {body}; RETURN r; END $$;
                   {PLANS[-1]}; SET parallel_leader_participation = off""")


@pytest.mark.parametrize("body", ["r = public.total()", "EXECUTE 'SELECT public.total()' INTO r"])
def test_parallel_function_that_reads_an_upstream_table(quick_db, body):
    db = open_bank(quick_db)
    db.execute("ALTER DYNAMIC TABLE balances SET TARGET_LAG = '1 hour'")
    add_parallel_reader(db, body)
    db.create("totals", "SELECT total_for(id) FROM accounts", f"{EXACT} REFRESH_MODE = FULL")
    deposit(db, 5)
    for workers in 2, 0:
        db.execute(f"SET max_parallel_workers_per_gather = {workers}")
        assert db.value("SELECT total()") == 400
        assert db.rows("SELECT DISTINCT * FROM totals") == [(405,)]


def test_query_with_a_function_in_a_parallel_worker(quick_db):
    db = open_bank(quick_db)
    add_parallel_reader(db, "SELECT max(total) INTO r FROM public.totals")
    db.create("totals", "SELECT total() FROM accounts", EXACT)
    deposit(db, 5)
    query = "SELECT sum(total_for(id)) FROM accounts"
    assert "Gather" in str(db.rows(f"EXPLAIN {query}"))
    assert db.value(query) == 30 * 405


def test_workers_of_a_refresh_read_the_stored_rows(quick_db):
    db = open_bank(quick_db)
    db.execute("ALTER DYNAMIC TABLE balances SET TARGET_LAG = 'none'")
    add_parallel_reader(db, "r = public.total()")
    deposit(db, 5)
    db.execute("""CREATE WAREHOUSE wide WAREHOUSE_SIZE = LARGE;
                  ALTER FUNCTION total_for COST 1000000;
                  ALTER TABLE accounts SET (parallel_workers = 2)""")
    with db.reading_exactly():
        db.create("totals", "SELECT total_for(id) FROM accounts",
                  "TARGET_LAG = '1 hour' WAREHOUSE = wide REFRESH_MODE = FULL")
    assert db.rows("SELECT DISTINCT * FROM totals") == [(400,)]
