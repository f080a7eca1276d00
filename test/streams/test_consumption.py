"""Which statements consume a stream, and what becomes of a task that does not."""
import io

import pytest
from support.outcome import assert_refused
from support.waiting import wait_until

LOOP = "FOR n IN SELECT id FROM s LOOP INSERT INTO sink VALUES (n); END LOOP;"
CONSUME = "PERFORM dynamic_table.consume('s');"


@pytest.fixture
def streamed(quick_db):
    quick_db.execute("CREATE TABLE source (id int); CREATE TABLE sink (id int);"
                     "CREATE STREAM s ON TABLE source")
    quick_db.execute("""
        INSERT INTO source VALUES (1), (2);
        CREATE FUNCTION in_sql() RETURNS SETOF int LANGUAGE sql AS 'SELECT id FROM public.s';
        CREATE FUNCTION in_loop() RETURNS SETOF int LANGUAGE plpgsql STABLE AS $$
            DECLARE n int;
            BEGIN FOR n IN SELECT public.in_sql() LOOP RETURN NEXT n; END LOOP; END $$;
        CREATE FUNCTION fetched(c refcursor) RETURNS int LANGUAGE plpgsql AS $$
            DECLARE n int; BEGIN FETCH c INTO n; RETURN n; END $$;
        CREATE VIEW through AS SELECT in_loop() AS id;
        CREATE TABLE bell (id int);
        CREATE FUNCTION ring() RETURNS trigger LANGUAGE plpgsql AS $$
            DECLARE n int; BEGIN """ + LOOP + """ RETURN NULL; END $$;
        CREATE TRIGGER ring AFTER INSERT ON bell EXECUTE FUNCTION ring()""")
    return quick_db


def ids(db, table):
    return [id for id, in db.rows(f"SELECT id FROM {table} ORDER BY 1")]


def create_task(db, body):
    db.execute(f"""CREATE TASK t WHEN system$stream_has_data('s')
                   AS DO $$ DECLARE n int; BEGIN {body} END $$""")


@pytest.mark.parametrize("statement", [
    "INSERT INTO sink SELECT in_sql()",
    "INSERT INTO sink TABLE through",
    "WITH w AS (INSERT INTO sink SELECT in_loop()) SELECT",
    "DROP TABLE sink; CREATE TABLE sink AS TABLE through",
    "MERGE INTO sink USING in_loop() n ON false WHEN NOT MATCHED THEN INSERT VALUES (n)",
    "INSERT INTO bell VALUES (1)",
    "DECLARE c CURSOR FOR SELECT id FROM s; INSERT INTO sink VALUES (fetched('c')), (fetched('c'))",
    f"DO $$ DECLARE n int; BEGIN {LOOP} {CONSUME} END $$",
])
def test_a_writer_consumes_what_it_reads(streamed, statement):
    streamed.execute(statement)
    assert (ids(streamed, "sink"), ids(streamed, "s")) == ([1, 2], [])


def test_copy_consumes_through_a_trigger(streamed):
    streamed.cursor.copy_expert("COPY bell FROM STDIN", io.StringIO("1\n"))
    assert (ids(streamed, "sink"), ids(streamed, "s")) == ([1, 2], [])


def test_initial_rows_include_those_written_since_the_statement_began(streamed):
    streamed.execute("""
        CREATE OR REPLACE STREAM s ON TABLE source SHOW_INITIAL_ROWS = TRUE;
        CREATE FUNCTION add_row() RETURNS void LANGUAGE sql AS 'INSERT INTO source VALUES (3)';
        CREATE FUNCTION count_rows() RETURNS bigint LANGUAGE plpgsql STABLE
            AS 'BEGIN RETURN (SELECT count(*) FROM s); END'""")
    streamed.execute("SELECT add_row(), count_rows(); INSERT INTO sink SELECT id FROM s")
    assert (ids(streamed, "sink"), ids(streamed, "s")) == ([1, 2, 3], [])


def test_a_writer_of_the_source_cannot_skip_its_own_rows(streamed):
    assert_refused(streamed, "INSERT INTO source VALUES (3), ((SELECT max(n) FROM in_sql() n))",
                   "55006", "while a statement is writing")
    assert ids(streamed, "s") == [1, 2]


@pytest.mark.parametrize("statement", [
    "SELECT in_loop()",
    "SELECT dynamic_table.consume('s')",
    "EXPLAIN INSERT INTO sink TABLE through",
    "CREATE MATERIALIZED VIEW m AS TABLE through",
    "BEGIN; SAVEPOINT a; INSERT INTO sink SELECT in_sql(); ROLLBACK TO a; TABLE through; COMMIT",
])
def test_others_leave_it(streamed, statement):
    streamed.execute(statement)
    assert ids(streamed, "s") == [1, 2]


def test_consume_takes_only_what_was_read(streamed):
    streamed.execute("BEGIN; TABLE s")
    with streamed.connect() as other:
        other.execute("INSERT INTO source VALUES (3)")
    assert streamed.value("SELECT dynamic_table.consume('s')") == 2
    streamed.execute("COMMIT")
    assert ids(streamed, "s") == [3]
    assert_refused(streamed, "SELECT dynamic_table.consume('sink')", "42809", "not a stream")
    assert_refused(streamed, "SET LOCAL ROLE pg_read_all_data; TABLE s;"
                   "SELECT dynamic_table.consume('s')", "42501", "s")


@pytest.mark.parametrize("body", [
    LOOP,
    f"{LOOP} BEGIN {CONSUME} RAISE 'undone'; EXCEPTION WHEN raise_exception THEN END;",
])
def test_a_task_that_would_copy_rows_again_fails(streamed, body):
    create_task(streamed, body)
    assert_refused(streamed, "EXECUTE TASK t", "55000", "dynamic_table.consume('s')")
    assert (ids(streamed, "sink"), ids(streamed, "s")) == ([], [1, 2])
    assert streamed.rows("SELECT state FROM dynamic_table.task_history") == [("FAILED",)]


@pytest.mark.parametrize("body, sink, left", [
    (LOOP + CONSUME, [1, 2], []),
    (f"{LOOP} {CONSUME} COMMIT; INSERT INTO sink VALUES (9);", [1, 2, 9], []),
    ("PERFORM FROM s; INSERT INTO sink VALUES (9); COMMIT; INSERT INTO sink SELECT id FROM s;",
     [1, 2, 9], []),
    ("PERFORM FROM s; DELETE FROM sink;", [], [1, 2]),
    ("INSERT INTO sink VALUES (9);", [9], [1, 2]),
])
def test_other_tasks_succeed(streamed, body, sink, left):
    create_task(streamed, body)
    streamed.execute("EXECUTE TASK t")
    assert (ids(streamed, "sink"), ids(streamed, "s")) == (sink, left)


def test_a_parent_may_leave_the_stream_to_its_child(streamed):
    create_task(streamed, LOOP)
    streamed.execute("CREATE TASK child AFTER t AS DELETE FROM bell USING s WHERE false;"
                     "ALTER TASK child RESUME")
    streamed.execute("EXECUTE TASK t")
    assert (ids(streamed, "sink"), ids(streamed, "s")) == ([1, 2], [])


def test_a_task_that_has_committed_its_copies_is_not_retried(streamed):
    create_task(streamed, LOOP.replace("END LOOP", "COMMIT; END LOOP"))
    streamed.execute("ALTER TASK t RESUME")
    wait_until(lambda: streamed.value("SELECT state = 'suspended' FROM dynamic_table.tasks"))
    assert streamed.rows("SELECT error_code FROM dynamic_table.task_history") == [("55000",)]
    assert ids(streamed, "sink") == [1, 2]


@pytest.mark.parametrize("leader", ["on", "off"])
def test_a_stream_cannot_be_read_in_parallel(streamed, leader):
    streamed.execute(f"""
        CREATE FUNCTION newest() RETURNS int LANGUAGE sql PARALLEL SAFE COST 100000
            AS 'SELECT max(id) FROM s';
        ALTER TABLE source SET (parallel_workers = 2); SET parallel_setup_cost = 0;
        SET parallel_tuple_cost = 0; SET parallel_leader_participation = {leader}""")
    query = "SELECT newest() FROM source"
    for statement in query, f"CREATE TABLE copied AS {query}":
        assert_refused(streamed, statement, "25000", "during a parallel operation")
    assert ids(streamed, "s") == [1, 2]


@pytest.mark.parametrize("ddl", ["ALTER TABLE t ADD n int", "ALTER TABLE t ALTER v TYPE bigint",
                                 "DROP TABLE high"])
def test_ddl_between_a_read_and_its_consumption_is_refused(quick_db, ddl):
    db = quick_db
    db.execute("""CREATE TABLE t (id int, v int) PARTITION BY LIST (id); CREATE TABLE sink (id int);
                  CREATE TABLE low PARTITION OF t FOR VALUES IN (1);
                  CREATE TABLE high PARTITION OF t DEFAULT;
                  CREATE STREAM s ON TABLE t; INSERT INTO t VALUES (1)""")
    copy = "INSERT INTO sink SELECT id FROM s;"
    # The first would have the row delivered again, and the second would hide it from one statement.
    for body in f"{LOOP} {ddl}; {CONSUME}", f"{copy} {ddl}; {copy}":
        assert_refused(db, f"DO $$ DECLARE n int; BEGIN {body} END $$", "55000",
                       "after altering its source")
    db.execute(f"BEGIN; SAVEPOINT a; TABLE s; {ddl}; ROLLBACK TO a; {ddl}; {copy} COMMIT")
    assert (ids(db, "sink"), ids(db, "s")) == ([1], [])


def test_create_table_as_execute_consumes(streamed):
    streamed.execute("PREPARE changes AS SELECT id FROM s; CREATE TABLE made AS EXECUTE changes")
    assert (ids(streamed, "made"), ids(streamed, "s")) == ([1, 2], [])


def test_a_table_that_is_created_with_no_data_consumes_nothing(streamed):
    streamed.execute("EXPLAIN ANALYZE CREATE TABLE made AS SELECT id FROM s WITH NO DATA")
    assert (ids(streamed, "made"), ids(streamed, "s")) == ([], [1, 2])


def test_a_deferred_trigger_consumes(streamed):
    streamed.execute(f"""
        CREATE TABLE calls ();
        CREATE FUNCTION copy_rows() RETURNS trigger LANGUAGE plpgsql
            AS $$DECLARE n int; BEGIN {LOOP} RETURN NULL; END$$;
        CREATE CONSTRAINT TRIGGER copy_rows AFTER INSERT ON calls INITIALLY DEFERRED
            FOR EACH ROW EXECUTE FUNCTION copy_rows()""")
    for _ in range(2):
        streamed.execute("INSERT INTO calls DEFAULT VALUES")
    assert (ids(streamed, "sink"), ids(streamed, "s")) == ([1, 2], [])


def test_a_replacement_that_is_rolled_back_loses_no_rows_that_were_read(streamed):
    streamed.execute("""BEGIN; INSERT INTO sink SELECT id FROM s WHERE false;
                        SAVEPOINT a; CREATE OR REPLACE STREAM s ON TABLE source; ROLLBACK TO a""")
    assert_refused(streamed, "INSERT INTO sink SELECT id FROM s", "55000", "cannot consume")
    streamed.execute("ROLLBACK")
    assert ids(streamed, "s") == [1, 2]


def test_a_source_cannot_be_rewritten_under_a_cursor_on_its_stream(streamed):
    streamed.execute("BEGIN; DECLARE changes CURSOR FOR TABLE s; FETCH changes")
    assert_refused(streamed, "ALTER TABLE source ALTER id TYPE int USING id + 1", "55006",
                   "being used")


def test_a_task_follows_the_name_of_its_stream(streamed):
    streamed.execute("""
        CREATE TASK copy_rows WHEN system$stream_has_data('s') AS INSERT INTO sink SELECT id FROM s;
        ALTER TASK copy_rows RESUME""")
    wait_until(lambda: ids(streamed, "sink") == [1, 2])
    streamed.execute("""ALTER STREAM s RENAME TO old; CREATE TABLE other (id int);
                        CREATE STREAM s ON TABLE other; INSERT INTO other VALUES (3)""")
    wait_until(lambda: ids(streamed, "sink") == [1, 2, 3])
