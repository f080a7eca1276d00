"""An exact read equals the table's query, whatever its transaction and others have done."""
import random

import psycopg2
import pytest
from support.bank import BALANCES, EXACT, WRITES, balance, deposit, open_bank

LEVELS = ["READ COMMITTED", "REPEATABLE READ", "SERIALIZABLE"]
BY_OWNER = "SELECT owner, sum(balance) AS total, count(*) FROM {} GROUP BY 1"


@pytest.fixture
def db(quick_db):
    return open_bank(quick_db)


def test_explain_tells_the_method(db):
    def explained():
        scan = db.exact_scan("TABLE balances")
        return scan["Method"], scan["Changes Applied"], scan.get("Reason")

    assert explained() == ("stored rows", 0, None)
    deposit(db, 5)
    db.execute("UPDATE entries SET amount = 1 WHERE id = 1")
    assert explained() == ("pending changes", 3, None)
    db.execute("TRUNCATE entries")
    assert explained() == ("query", 0, 'table "entries" was truncated')
    assert db.rows("TABLE balances") == []


def test_setting_covers_other_tables_and_cached_plans(db):
    db.create("trailing_total", "SELECT sum(amount) FROM entries", "TARGET_LAG = '1 hour'")
    db.execute("PREPARE total AS TABLE trailing_total")
    deposit(db, 5)
    assert db.value("EXECUTE total") == 400
    with db.reading_exactly():
        assert db.value("EXECUTE total") == 405
    assert db.value("EXECUTE total") == 400
    db.execute("ALTER DYNAMIC TABLE trailing_total SET TARGET_LAG = 0 SECONDS")
    assert db.value("EXECUTE total") == 405
    assert db.rows("SELECT target_lag, effective_lag::text FROM dynamic_table.tables"
                   " WHERE name = 'trailing_total'") == [("0 seconds", "00:00:00.1")]


@pytest.mark.parametrize("truncates", [False, True])
def test_read_writes_nothing_and_keeps_no_lock_on_state(db, truncates):
    db.execute("TRUNCATE entries" if truncates else WRITES)
    deposit(db, 5)
    db.execute("BEGIN READ ONLY")
    db.assert_exact("balances", BALANCES, "query" if truncates else "pending changes")
    assert db.value("SELECT pg_current_xact_id_if_assigned()") is None
    assert db.rows("""SELECT relation::regclass::text, mode FROM pg_locks
                      WHERE pid = pg_backend_pid() AND locktype = 'relation'
                        AND (mode <> 'AccessShareLock' OR relation::regclass::text ~ 'kept_')
                   """) == []


@pytest.mark.parametrize("level", LEVELS)
def test_own_writes_and_savepoints(db, level):
    db.execute(f"BEGIN ISOLATION LEVEL {level}")
    many = "INSERT INTO entries (account, amount) SELECT 1, 1 FROM generate_series(1, 1500)"
    for step, expected in [("INSERT INTO entries (account, amount) VALUES (1, 5)", 25),
                           ("SAVEPOINT a", 25), (many, 1525), ("SAVEPOINT b", 1525),
                           ("DELETE FROM entries WHERE account = 1", None), ("ROLLBACK TO b", 1525),
                           ("REFRESH DYNAMIC TABLE balances", 1525), (many, 3025),
                           ("ROLLBACK TO a", 25), ("TRUNCATE entries", None), ("ROLLBACK TO a", 25),
                           ("ROLLBACK", 20)]:
        db.execute(step)
        assert balance(db) == expected, step
        db.assert_matches("balances", BALANCES)


def test_a_view_under_the_table_keeps_its_definition_while_it_is_read(db):
    db.create("through_view", "TABLE truth", EXACT)
    db.execute("BEGIN; TABLE through_view")
    with db.connect() as other, pytest.raises(psycopg2.errors.LockNotAvailable):
        other.execute(f"SET lock_timeout = 10; CREATE OR REPLACE VIEW truth AS {BALANCES}")


@pytest.mark.parametrize("level", LEVELS)
@pytest.mark.parametrize("refresh", ["SELECT", "REFRESH DYNAMIC TABLE balances",
                                     "REFRESH OVERWRITE DYNAMIC TABLE balances",
                                     "VACUUM FULL balances", "VACUUM FULL entries"])
def test_snapshot_outlasts_others_work(db, level, refresh):
    deposit(db, 5)
    db.execute(f"BEGIN ISOLATION LEVEL {level}; SELECT")
    with db.connect() as other:
        deposit(other, 100)
        other.execute(refresh)
    deposit(db, 1)
    assert balance(db) == (126 if level == "READ COMMITTED" else 26)
    db.assert_matches("balances", BALANCES)


@pytest.mark.parametrize("statement", ["VACUUM FULL {}", "ALTER TABLE {} RESET (fillfactor)"])
def test_snapshot_outlasts_trimming_and_a_change_to_the_log(db, statement):
    deposit(db, 5)
    db.execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT")
    with db.connect() as other:
        other.refresh("balances")
        other.execute("SELECT dynamic_table_state.maintain_change_logs()")
        other.execute(statement.format("dynamic_table_state.change_log"))
    assert balance(db) == 25


def test_write_skew_is_found_in_the_second_transaction_of_a_query_string(db):
    read = "BEGIN ISOLATION LEVEL SERIALIZABLE; TABLE balances"
    with db.connect() as other:
        db.execute("TABLE balances")
        db.execute(f"{read}; COMMIT; {read}")
        other.execute(read)
        with pytest.raises(psycopg2.errors.SerializationFailure):
            for statement in "INSERT INTO entries VALUES (DEFAULT, 1, -20)", "COMMIT":
                other.execute(statement)
                db.execute(statement)


def test_late_commit_and_rollback(db):
    with db.connect() as early, db.connect() as undone:
        for session, amount in (early, 5), (undone, 1000):
            session.execute("BEGIN")
            deposit(session, amount)
        deposit(db, 100)
        assert balance(db) == 120
        db.assert_action("balances", "INCREMENTAL")
        assert balance(db) == 120
        early.execute("COMMIT")
        undone.execute("ROLLBACK")
    assert balance(db) == 125


def test_prepared_transaction_and_replica_role(db):
    db.execute("BEGIN")
    deposit(db, 5)
    assert balance(db) == 25
    db.execute("PREPARE TRANSACTION 'exact'")
    assert balance(db) == 20
    with db.connect() as other:
        other.execute("COMMIT PREPARED 'exact'")
        assert balance(db) == 25
        other.execute("SET session_replication_role = replica")
        deposit(other, 100)
    assert balance(db) == 125


@pytest.mark.parametrize("is_partitioned", [False, True])
def test_each_read_goes_on_from_the_last(db, is_partitioned):
    """Three sessions write, commit, roll back and refresh at random, and read after each step."""
    query = "SELECT k, sum(x), count(*) FROM t GROUP BY k"
    db.execute("CREATE TABLE t (k int, x int)" + is_partitioned * """ PARTITION BY LIST (x);
               CREATE TABLE others PARTITION OF t DEFAULT""")
    db.create("sums", query, EXACT)
    rng = random.Random(1)
    with db.connect() as first, db.connect() as second:
        for session in first, second:
            session.execute("BEGIN; SAVEPOINT s")
        for number in range(150):
            session = rng.choice([first, second])
            write = f"INSERT INTO t SELECT {number % 7}, generate_series(1, {rng.choice([1, 600])})"
            session.execute(rng.choice([
                write, write, "SAVEPOINT s", "ROLLBACK TO s", "COMMIT; BEGIN; SAVEPOINT s",
                "ROLLBACK; BEGIN; SAVEPOINT s",
                "COMMIT; BEGIN ISOLATION LEVEL REPEATABLE READ; SAVEPOINT s"]))
            if number % 15 == 0:
                db.refresh("sums")
            if number % 50 == 20:
                session.execute(f"COMMIT; BEGIN; {write}; REFRESH DYNAMIC TABLE sums; {write}")
                session.assert_matches("sums", query)
                session.execute(f"{rng.choice(['COMMIT', 'ROLLBACK'])}; BEGIN; SAVEPOINT s")
            for reader in db, first, second:
                reader.assert_matches("sums", query)


def test_partitions_that_come_and_go(db):
    query = "SELECT k, sum(x) FROM t GROUP BY k"
    db.execute("""CREATE TABLE t (k int, x int) PARTITION BY LIST (k);
                  CREATE TABLE one PARTITION OF t FOR VALUES IN (1); INSERT INTO t VALUES (1, 1);
                  CREATE TABLE two PARTITION OF t FOR VALUES IN (2); INSERT INTO t VALUES (2, 2);
                  CREATE TABLE three AS SELECT 3 AS k, 3 AS x""")
    db.create("sums", query, EXACT)
    for ddl in ["ALTER TABLE t ATTACH PARTITION three FOR VALUES IN (3)", "DROP TABLE two",
                "ALTER TABLE t DETACH PARTITION one",
                "ALTER TABLE t ATTACH PARTITION one FOR VALUES IN (1)"]:
        for step in ddl, "UPDATE t SET x = x + 1", "INSERT INTO t TABLE t":
            db.execute(step)
            db.assert_matches("sums", query)


def test_cursor_keeps_its_snapshot(db):
    db.execute("""CREATE FUNCTION balance_of(int) RETURNS numeric STABLE LANGUAGE plpgsql
                  AS 'BEGIN RETURN (SELECT balance FROM balances WHERE id = $1); END'""")
    db.execute(WRITES)
    before = db.rows("SELECT id, balance, balance FROM truth ORDER BY id")
    db.execute("BEGIN")
    kinds = {"plain": "CURSOR", "scrolling": "SCROLL CURSOR", "held": "CURSOR WITH HOLD"}
    for name, kind in kinds.items():
        db.execute(f"DECLARE {name} {kind} FOR"
                   " SELECT id, balance, balance_of(id) FROM balances ORDER BY id")
    assert db.rows("FETCH 2 plain") == before[:2]
    db.execute("UPDATE entries SET amount = amount + 1")
    db.assert_exact("balances", BALANCES, "pending changes")
    assert db.rows("FETCH ALL plain") == before[2:]
    assert db.rows("FETCH ALL scrolling") == before
    assert db.rows("FETCH BACKWARD ALL scrolling") == before[::-1]
    db.execute("COMMIT")
    assert db.rows("FETCH ALL held") == before


@pytest.mark.parametrize("volatility", ["STABLE", "VOLATILE"])
@pytest.mark.parametrize("timing", ["BEFORE INSERT ON entries FOR EACH ROW",
                                    "AFTER INSERT ON entries FOR EACH ROW",
                                    "AFTER INSERT ON entries"])
@pytest.mark.parametrize("name", ["A first", "z last"])
def test_trigger_on_a_source(db, volatility, timing, name):
    db.execute(f"""CREATE FUNCTION agrees() RETURNS trigger {volatility} LANGUAGE plpgsql AS $$
                   BEGIN
                       ASSERT (SELECT sum(balance) FROM balances)
                            = (SELECT sum(balance) FROM truth);
                       RETURN NEW;
                   END $$;
                   CREATE TRIGGER "{name}" {timing} EXECUTE FUNCTION agrees()""")
    db.execute("BEGIN")
    for _ in range(2):
        db.execute("INSERT INTO entries (account, amount) VALUES (1, 1), (1, 2), (1, 4)")
    assert balance(db) == 34


@pytest.mark.parametrize("rows", [1, 3])
@pytest.mark.parametrize("volatility, factors", [("STABLE", {1: 2, 3: 4}),
                                                 ("VOLATILE", {1: 2, 3: 8})])
def test_function_in_a_statement_that_writes_the_source(db, rows, volatility, factors):
    db.execute(f"""CREATE FUNCTION current_balance() RETURNS numeric {volatility} LANGUAGE plpgsql
                   AS 'BEGIN RETURN (SELECT balance FROM balances WHERE id = 1); END'""")
    db.execute("BEGIN; SELECT pg_current_xact_id()")
    db.execute("INSERT INTO entries (account, amount)"
               " SELECT 1, current_balance() FROM generate_series(1, %s)", rows)
    assert balance(db) == 20 * factors[rows]


@pytest.mark.parametrize("read", ["current_balance()",
                                  "(SELECT balance FROM balances WHERE id = 1)"])
def test_statement_does_not_see_the_writes_of_its_functions(db, read):
    db.execute("""CREATE FUNCTION current_balance() RETURNS numeric STABLE LANGUAGE plpgsql
                  AS 'BEGIN RETURN (SELECT balance FROM balances WHERE id = 1); END';
                  CREATE FUNCTION pay() RETURNS int LANGUAGE sql
                  AS 'INSERT INTO entries (account, amount) VALUES (1, 5) RETURNING 1'""")
    db.execute("BEGIN")
    assert db.rows(f"SELECT pay(), {read} FROM generate_series(1, 2)") == [(1, 20), (1, 20)]
    db.assert_exact("balances", BALANCES, "pending changes")
    assert balance(db) == 30


def test_statement_does_not_see_its_own_writes(db):
    assert db.value("""WITH gone AS (DELETE FROM entries RETURNING 1)
                       SELECT sum(balance) FROM balances WHERE EXISTS (TABLE gone)""") == 400
    assert balance(db) is None


@pytest.mark.parametrize("refreshed", ["balances", "by_owner", "top"])
def test_pipeline_whose_tables_stand_at_different_points(db, refreshed):
    top = "SELECT id, total FROM {0} JOIN ({1}) o USING (owner) ORDER BY balance DESC, id LIMIT 9"
    db.execute("ALTER DYNAMIC TABLE balances SET TARGET_LAG = DOWNSTREAM")
    db.create("by_owner", BY_OWNER.format("balances"), "TARGET_LAG = '1 hour'")
    db.create("top", top.format("balances", "TABLE by_owner"), EXACT)
    truth = top.format("truth", BY_OWNER.format("truth"))
    for step in [WRITES, f"REFRESH DYNAMIC TABLE {refreshed}", "UPDATE entries SET amount = id",
                 "REFRESH DYNAMIC TABLE balances", "DELETE FROM entries WHERE id % 3 = 0"]:
        db.execute(step)
        db.assert_exact("top", truth)
    db.execute("TRUNCATE entries")
    deposit(db, 5)
    db.assert_exact("top", truth, "query")


def test_manual_table_upstream_is_read_as_it_stands(db):
    db.execute("ALTER DYNAMIC TABLE balances SET TARGET_LAG = 'none'")
    db.create("total", "SELECT sum(balance) FROM balances", EXACT)
    db.create("full_total", "SELECT sum(balance) FROM balances", f"{EXACT} REFRESH_MODE = FULL")
    deposit(db, 5)
    assert db.rows("SELECT * FROM total, full_total") == [(400, 400)]
    db.refresh("balances")
    assert db.rows("SELECT * FROM total, full_total") == [(405, 405)]


@pytest.mark.parametrize("mode", ["INCREMENTAL", "FULL"])
@pytest.mark.parametrize("language", ["sql", "plpgsql"])
def test_function_that_reads_an_upstream_table(db, mode, language):
    query = "SELECT balance FROM balances WHERE id = $1"
    body = query if language == "sql" else f"BEGIN RETURN ({query}); END"
    db.execute(f"""ALTER DYNAMIC TABLE balances SET TARGET_LAG = '1 hour';
                   CREATE FUNCTION balance_of(int) RETURNS numeric STABLE LANGUAGE {language}
                   AS '{body}'""")
    db.create("first", "SELECT balance_of(id) FROM accounts WHERE id = 1",
              f"{EXACT} REFRESH_MODE = {mode}")
    deposit(db, 5)
    for _ in range(7):  # enough for a generic plan
        assert db.value("SELECT balance_of(1)") == 20
    assert db.value("TABLE first") == 25
    assert db.value("SELECT balance_of(1)") == 20


def test_plan_that_a_function_made_during_a_refresh(db):
    db.execute("""CREATE FUNCTION threshold() RETURNS numeric STABLE LANGUAGE plpgsql
                  AS 'BEGIN RETURN (SELECT max(balance) FROM balances); END'""")
    db.create("large", "SELECT id FROM entries WHERE amount > threshold()", "REFRESH_MODE = FULL")
    deposit(db, 5)
    db.refresh("large")
    deposit(db, 5)
    assert db.value("SELECT threshold()") == 30


def test_full_mode(db):
    db.create("recomputed", BALANCES, f"{EXACT} REFRESH_MODE = FULL")
    db.assert_exact("recomputed", BALANCES, "stored rows")
    db.execute(WRITES)
    db.assert_exact("recomputed", BALANCES, "query")


def test_query_that_writes_is_refused(db):
    db.execute("CREATE SEQUENCE numbers")
    db.create("numbered", "SELECT nextval('numbers')", EXACT)
    with pytest.raises(psycopg2.errors.ReadOnlySqlTransaction):
        db.execute("TABLE numbered")


def test_large_backlog_runs_the_query_and_spills(db):
    db.create("copied", "SELECT id, md5(id::text) FROM entries", EXACT)
    db.execute("""INSERT INTO entries (amount) SELECT 1 FROM generate_series(1, 6000);
                  SET work_mem = '64kB'""")
    db.assert_exact("copied", "SELECT id, md5(id::text) FROM entries", "query")


def test_time_is_the_readers(db):
    db.execute("CREATE TABLE offers AS SELECT clock_timestamp() + '0.2 s' AS until")
    query = "SELECT count(*) FROM offers WHERE until > now()"
    db.create("open_offers", query, EXACT)
    db.execute("SELECT pg_sleep_until(until) FROM offers")
    assert db.value("TABLE open_offers") == 0


@pytest.mark.parametrize("mode", ["INCREMENTAL", "FULL"])
def test_frozen_rows_stay_frozen(db, mode):
    db.create("settled", BALANCES, f"{EXACT} REFRESH_MODE = {mode} FROZEN WHERE (id < 17)")
    frozen = db.rows("SELECT * FROM truth WHERE id < 17 ORDER BY id")
    db.execute(WRITES)
    assert (db.rows("SELECT * FROM settled ORDER BY id")
            == frozen + db.rows("SELECT * FROM truth WHERE id >= 17 ORDER BY id"))
    assert db.value("SELECT balance FROM settled WHERE id = 3") == 20


@pytest.mark.parametrize("ddl", [
    "ALTER TABLE entries ADD note text DEFAULT 'x'",
    "ALTER TABLE entries RENAME amount TO cents",
    "ALTER TABLE entries ALTER amount TYPE int USING amount * 2",
    "ALTER TABLE entries ALTER amount TYPE bigint",
    "ALTER TABLE accounts ALTER owner TYPE varchar(20)",
    "DROP INDEX entries_account_idx",
    "CREATE INDEX ON balances (balance)",
    "CLUSTER entries USING entries_pkey",
    "VACUUM FULL balances, entries",
    "ALTER DYNAMIC TABLE balances SUSPEND",
    "ALTER DYNAMIC TABLE balances RENAME COLUMN largest TO most",
    "ALTER DYNAMIC TABLE balances SET REFRESH_MODE = FULL",
    """CREATE TABLE fresh AS SELECT id, 'new' AS owner FROM accounts;
       ALTER TABLE accounts RENAME TO former; ALTER TABLE fresh RENAME TO accounts""",
])
def test_ddl_between_reads(db, ddl):
    db.execute(f"DROP VIEW truth; {WRITES}")
    db.assert_exact("balances", BALANCES, "pending changes")
    with db.connect() as other:
        other.execute(ddl)
    query = BALANCES.replace("amount", "cents") if "cents" in ddl else BALANCES
    db.assert_matches("balances", query)
    db.execute("DELETE FROM entries WHERE account = 16")
    db.assert_matches("balances", query)


def test_changed_function_and_columns(db):
    define = """CREATE OR REPLACE FUNCTION fee(int) RETURNS int IMMUTABLE LANGUAGE plpgsql
                AS 'BEGIN RETURN $1 * {}; END'"""
    db.execute(define.format(2))
    db.create("fees", "SELECT fee(id), * FROM accounts", EXACT)
    assert db.value("SELECT fee FROM fees WHERE id = 1") == 2
    with db.connect() as other:
        other.execute(define.format(3))
    assert db.value("SELECT fee FROM fees WHERE id = 1") == 3
    db.execute("DROP VIEW truth; DROP TABLE balances; ALTER TABLE accounts DROP owner")
    db.execute("INSERT INTO accounts VALUES (99)")
    db.assert_matches("fees", "SELECT fee(id), * FROM accounts")
    db.execute("ALTER TABLE accounts ADD note text")
    db.refresh("fees")
    db.execute("UPDATE accounts SET note = repeat(md5(id::text), 500) WHERE id < 3")
    db.assert_exact("fees", "SELECT fee(id), * FROM accounts", "pending changes")


def test_values_that_are_stored_out_of_line(db):
    query = "SELECT id, version, body FROM documents"
    db.execute("""CREATE TABLE documents (id int, version int, body text);
                  ALTER TABLE documents ALTER body SET STORAGE EXTERNAL;
                  INSERT INTO documents SELECT i, 1, repeat(i::text, 9000)
                  FROM generate_series(1, 3) i""")
    db.create("copied", query, EXACT)
    bump = "UPDATE documents SET version = version + 1"
    for step in [bump, "BEGIN", bump, "UPDATE documents SET body = body || 'x' WHERE id = 1",
                 "COMMIT", "DELETE FROM documents WHERE id = 2", "VACUUM documents", bump]:
        db.execute(step)
        db.assert_exact("copied", query, "pending changes")


def test_stream_and_verify_use_the_stored_rows(db):
    db.execute("CREATE STREAM changes ON DYNAMIC TABLE balances SHOW_INITIAL_ROWS = true")
    deposit(db, 5)
    assert db.value("SELECT balance FROM changes WHERE id = 1") == 20
    assert db.rows("SELECT * FROM dynamic_table.verify('balances')") == []
    assert balance(db) == 25


def test_reads_leave_the_refresh_its_changes(db):
    db.create("by_owner", BY_OWNER.format("balances"), "REFRESH_MODE = FULL")
    db.execute(WRITES)
    db.assert_exact("balances", BALANCES, "pending changes")
    db.assert_refresh("by_owner", BY_OWNER.format("truth"), "FULL")
    db.assert_exact("balances", BALANCES, "stored rows")
