"""A stream keeps its unread changes through DDL on its source, and stands in no migration's way."""
from concurrent.futures import ThreadPoolExecutor

import pytest
from support.outcome import assert_refused, error_of
from support.waiting import wait_until

PLAIN = """CREATE TABLE t (id int PRIMARY KEY, v varchar(5));
           INSERT INTO t VALUES (1, '1'), (2, '2');
           CREATE STREAM s ON TABLE t;
           UPDATE t SET v = '10' WHERE id = 1;
           DELETE FROM t WHERE id = 2"""
PARTITIONED = """CREATE TABLE t (id int, v text) PARTITION BY RANGE (id);
                 CREATE TABLE low PARTITION OF t FOR VALUES FROM (0) TO (10);
                 CREATE TABLE high PARTITION OF t FOR VALUES FROM (10) TO (20);
                 INSERT INTO t VALUES (1, 'a'), (11, 'b');
                 CREATE STREAM s ON TABLE t;
                 CREATE STREAM inserts ON TABLE t APPEND_ONLY = true"""
UNREAD = ["-1 1", "+1 10", "-2 2"]


@pytest.fixture
def db(quick_db):
    return quick_db


def shown(db, stream="s", value="v"):
    return [text for text, in db.rows(f"""
        SELECT format('%s%s %s', CASE metadata$action WHEN 'INSERT' THEN '+' ELSE '-' END,
                      id, {value})
        FROM {stream} ORDER BY id, metadata$action""")]


def consume(db, stream="s"):
    db.execute(f"CREATE TABLE consumed AS TABLE {stream}; DROP TABLE consumed")


def messages(db, statement):
    del db.connection.notices[:]
    db.execute(statement)
    return "".join(db.connection.notices)


@pytest.mark.parametrize("ddl, expected", [
    ("ALTER v TYPE varchar(20)", UNREAD),
    ('ALTER v TYPE text COLLATE "C"', UNREAD),
    ("ALTER id TYPE bigint, ALTER v TYPE int USING t.v::int * id * 2", ["-1 2", "+1 20", "-2 8"]),
    ("ALTER v TYPE varchar(5) USING v || '!'", ["-1 1!", "+1 10!", "-2 2!"]),
    ("ALTER v TYPE numeric USING v::numeric, ADD n int DEFAULT 7", UNREAD),
    ("ENABLE TRIGGER ALL", UNREAD),
    ("DISABLE TRIGGER USER", UNREAD),
])
def test_unread_changes_outlast(db, ddl, expected):
    db.execute(f"{PLAIN}; CREATE VIEW seen AS SELECT id, v, metadata$action FROM s")
    assert messages(db, f"ALTER TABLE t {ddl}") == ""
    assert shown(db) == shown(db, "seen") == expected
    assert db.rows("SELECT id FROM s WHERE metadata$isupdate") == [(1,), (1,)]
    consume(db)
    db.execute("SET session_replication_role = replica; INSERT INTO t VALUES (3, '3');"
               "RESET session_replication_role")
    assert shown(db) == ["+3 3"]


def test_enabling_triggers_leaves_a_dynamic_table_incremental(db):
    db.execute(PLAIN)
    db.create("d", "TABLE t")
    db.execute("ALTER TABLE t ENABLE TRIGGER ALL; INSERT INTO t VALUES (3, '3')")
    db.assert_refresh("d", "TABLE t", "INCREMENTAL")


@pytest.mark.parametrize("ddl", ["varchar(1)", "uuid USING gen_random_uuid()",
                                 "text USING ctid::text"])
def test_a_retype_that_unread_changes_cannot_take_waits_for_them(db, ddl):
    db.execute(f"{PLAIN}; UPDATE t SET v = 'long'; CREATE OR REPLACE STREAM s ON TABLE t;"
               "UPDATE t SET v = 'x'")
    assert_refused(db, f"ALTER TABLE t ALTER v TYPE {ddl}", "55000", "has unread changes")
    assert shown(db) == ["-1 long", "+1 x"]
    consume(db)
    db.execute(f"ALTER TABLE t ALTER v TYPE {ddl}")
    assert shown(db) == []


def test_an_enum_is_recreated_and_then_dropped(db):
    db.execute("""CREATE TYPE phase AS ENUM ('open', 'odd', 'shut');
                  CREATE TABLE t (id int); CREATE STREAM s ON TABLE t;
                  INSERT INTO t VALUES (1); ALTER TABLE t ADD v phase DEFAULT 'open';
                  INSERT INTO t VALUES (2, 'odd'); UPDATE t SET v = 'shut' WHERE id = 2""")
    db.execute("""ALTER TYPE phase RENAME TO phase_old;
                  CREATE TYPE phase AS ENUM ('open', 'held', 'shut');
                  ALTER TABLE t ALTER v DROP DEFAULT, ALTER v TYPE phase USING v::text::phase;
                  DROP TYPE phase_old""")
    assert shown(db) == ["+1 open", "+2 shut"]
    db.execute("DROP TYPE phase CASCADE; INSERT INTO t VALUES (3)")
    assert shown(db, value="''") == ["+1 ", "+2 ", "+3 "]


def test_a_composite_type_changes_under_a_stream(db):
    db.execute("""CREATE TYPE pair AS (a int); CREATE TABLE t (id int, v pair);
                  CREATE TYPE shape AS (id int, v int); CREATE TABLE typed OF shape;
                  CREATE STREAM s ON TABLE t; CREATE STREAM of_typed ON TABLE typed;
                  INSERT INTO t VALUES (1, ROW(2)); INSERT INTO typed VALUES (1, 2)""")
    db.execute("""ALTER TYPE pair ADD ATTRIBUTE b int;
                  ALTER TYPE shape ALTER ATTRIBUTE v TYPE numeric(3, 1) CASCADE""")
    assert shown(db) == ["+1 (2,)"]
    assert shown(db, "of_typed") == ["+1 2.0"]


def test_an_event_trigger_writes_to_the_table_that_is_retyped(db):
    db.execute(f"""{PLAIN};
        CREATE FUNCTION note() RETURNS event_trigger LANGUAGE plpgsql
            AS 'BEGIN INSERT INTO t VALUES (9, 9); END';
        CREATE EVENT TRIGGER note ON ddl_command_end WHEN TAG IN ('ALTER TABLE')
            EXECUTE FUNCTION note();
        ALTER TABLE t ALTER v TYPE int USING v::int;
        DROP EVENT TRIGGER note""")
    assert shown(db) == [*UNREAD, "+9 9"]


@pytest.mark.parametrize("ddl", [
    "DROP TABLE high",
    "ALTER TABLE t DETACH PARTITION high CONCURRENTLY",
    "CREATE SCHEMA old; ALTER TABLE high SET SCHEMA old; DROP SCHEMA old CASCADE",
    "CREATE ROLE leaver; ALTER TABLE high OWNER TO leaver; DROP OWNED BY leaver; DROP ROLE leaver",
])
def test_a_partition_that_goes_shows_as_deletes(db, ddl):
    db.execute(f"""{PARTITIONED}; ALTER TABLE t ALTER v SET STORAGE EXTERNAL;
                   INSERT INTO t VALUES (2, 'c'), (12, repeat('d', 9000))""")
    db.execute(ddl)
    assert shown(db) == ["+2 c", "-11 b"]
    assert shown(db, "inserts", "length(v)") == ["+2 1", "+12 9000"]


def test_a_stream_is_read_while_a_partition_is_being_detached(db):
    db.execute(f"{PARTITIONED}; INSERT INTO t VALUES (12, 'c')")
    with db.connect() as reader:
        reader.execute("BEGIN; TABLE t")
        db.execute("SET lock_timeout = '50ms'")
        assert error_of(db, "ALTER TABLE t DETACH PARTITION high CONCURRENTLY").code == "55P03"
        db.execute("RESET lock_timeout")
    assert shown(db) == ["+12 c"]
    consume(db)
    db.execute("ALTER TABLE t DETACH PARTITION high FINALIZE")
    assert shown(db) == ["-11 b", "-12 c"]


def test_a_row_that_moves_is_an_insert_only_where_it_was_not_before(db):
    db.execute(f"""{PARTITIONED}; CREATE STREAM arrivals ON TABLE high APPEND_ONLY = true;
        CREATE FUNCTION echo() RETURNS trigger LANGUAGE plpgsql
            AS $$BEGIN INSERT INTO t VALUES (15, 'echo'); RETURN NULL; END$$;
        CREATE TRIGGER zzz AFTER DELETE ON low FOR EACH ROW EXECUTE FUNCTION echo();
        UPDATE t SET id = 12 WHERE id = 1""")
    assert shown(db, "inserts") == ["+15 echo"]
    assert shown(db, "arrivals") == ["+12 a", "+15 echo"]


MOVE_AND_INSERT = """MERGE INTO t USING (VALUES (1, {}), (9, 2)) s (id, k) ON t.id = s.id
                     WHEN MATCHED THEN UPDATE SET k = s.k
                     WHEN NOT MATCHED THEN INSERT VALUES (s.id, s.k)"""


@pytest.mark.parametrize("statement, expected", [
    (MOVE_AND_INSERT.format(3), ["+9 2"]),
    (MOVE_AND_INSERT.format(2), ["+9 2"]),
    ("UPDATE t SET k = CASE id WHEN 1 THEN 3 ELSE 2 END", ["+2 2"]),
    ("WITH moved AS (UPDATE t SET k = CASE id WHEN 1 THEN 3 ELSE 2 END) SELECT", ["+2 2"]),
    ("UPDATE t SET k = 2", ["+2 2"]),
])
@pytest.mark.parametrize("skipped", [0, 1])
def test_half_of_a_move_hides_no_insert(db, statement, expected, skipped):
    db.execute(f"""
        CREATE TABLE t (id int, k int) PARTITION BY LIST (k);
        CREATE TABLE watched (k int, id int) PARTITION BY LIST (k);
        CREATE TABLE one PARTITION OF watched FOR VALUES IN (1);
        CREATE TABLE two PARTITION OF watched FOR VALUES IN (2);
        ALTER TABLE t ATTACH PARTITION watched FOR VALUES IN (1, 2);
        CREATE TABLE three PARTITION OF t FOR VALUES IN (3);
        INSERT INTO t VALUES (1, 1), (2, 3);
        CREATE FUNCTION skip() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NULL; END';
        CREATE TRIGGER skip BEFORE INSERT ON two FOR EACH ROW WHEN (new.id = {skipped})
            EXECUTE FUNCTION skip();
        CREATE STREAM s ON TABLE watched APPEND_ONLY = true""")
    db.execute(statement)
    assert shown(db, value="k") == expected


def test_many_rows_move_between_partitions_with_other_column_orders(db):
    db.execute("""
        CREATE TABLE t (id int, k int, v text) PARTITION BY RANGE (k);
        CREATE TABLE watched (v text, k int, id int) PARTITION BY HASH (id);
        CREATE TABLE even (k int, v text, id int);
        ALTER TABLE watched ATTACH PARTITION even FOR VALUES WITH (MODULUS 2, REMAINDER 0);
        CREATE TABLE odd PARTITION OF watched FOR VALUES WITH (MODULUS 2, REMAINDER 1);
        ALTER TABLE t ATTACH PARTITION watched FOR VALUES FROM (0) TO (2);
        CREATE TABLE rest PARTITION OF t DEFAULT;
        INSERT INTO t SELECT i, i % 4, i % 4 FROM generate_series(1, 4000) i;
        CREATE STREAM s ON TABLE watched APPEND_ONLY = true;
        UPDATE t SET id = id + 1, k = (k + 1) % 4""")
    assert db.rows("SELECT v, count(*) FROM s GROUP BY v") == [("3", 1000)]


def test_an_attached_table_shows_its_rows_and_not_its_past(db):
    db.execute(f"""{PARTITIONED}; CREATE TABLE late (LIKE t); CREATE STREAM past ON TABLE late;
                   CREATE STREAM initial ON TABLE t APPEND_ONLY = true SHOW_INITIAL_ROWS = true;
                   INSERT INTO late VALUES (21, 'kept'), (22, 'gone');
                   DELETE FROM late WHERE id = 22""")
    with db.connect() as consumer:
        consumer.execute("INSERT INTO t VALUES (2, 'c'); COMMIT; BEGIN")
        consume(consumer, "inserts")
        db.execute("ALTER TABLE t ATTACH PARTITION late FOR VALUES FROM (20) TO (30)")
        consumer.execute("COMMIT")
    db.execute("UPDATE t SET v = 'later'")
    assert shown(db, "inserts") == ["+21 kept"]
    assert shown(db, "initial") == ["+1 a", "+2 c", "+11 b", "+21 kept"]


@pytest.mark.parametrize("tables, ddl", [
    (PLAIN, "ALTER TABLE t SET UNLOGGED"),
    (PLAIN, "CREATE TABLE child () INHERITS (t)"),
    (PARTITIONED, "CREATE UNLOGGED TABLE rest PARTITION OF t DEFAULT"),
])
def test_what_would_escape_capture_is_refused(db, tables, ddl):
    db.execute(tables)
    assert_refused(db, ddl, "55000", "would cost stream")


def test_switching_capture_off_warns(db):
    db.execute(PLAIN)
    assert 'stream "s" is stale' in messages(db, "ALTER TABLE t DISABLE TRIGGER ALL")
    db.execute("ALTER TABLE t ENABLE TRIGGER ALL; ALTER TABLE t ALTER v TYPE text")
    assert_refused(db, "TABLE s", "55000", "was interrupted")


@pytest.mark.parametrize("statement, expected", [
    ("ALTER TABLE t ALTER v TYPE numeric(3, 1)", ["-1 1.0", "+1 5.0"]),
    ("CREATE OR REPLACE DYNAMIC TABLE d AS SELECT v::text, id FROM t", ["-1 1", "+1 5"]),
    ("ALTER DYNAMIC TABLE d AS SELECT 0 AS first, id, v FROM t", ["-1 1", "+1 5", "-2 2", "+2 2"]),
    ("ALTER DYNAMIC TABLE d AS SELECT id, '2000-01-01'::date + v AS v FROM t",
     ["-1 ", "+1 2000-01-06", "-2 ", "+2 2000-01-03"]),
])
def test_a_dynamic_table_changes_shape_under_its_stream(db, statement, expected):
    db.execute("CREATE TABLE t (id int PRIMARY KEY, v int); INSERT INTO t VALUES (1, 1), (2, 2)")
    db.create("d", "SELECT id, v, 0 AS spare FROM t")
    db.execute("CREATE STREAM s ON DYNAMIC TABLE d; UPDATE t SET v = 5 WHERE id = 1")
    db.refresh("d")
    db.execute(statement)
    db.refresh("d")
    assert shown(db) == expected
    consume(db)
    db.execute("DELETE FROM t WHERE id = 2")
    db.refresh("d")
    assert db.rows("SELECT id, v IS NULL, metadata$action FROM s") == [(2, False, "DELETE")]


@pytest.mark.parametrize("created_in_the_same_transaction", [False, True])
def test_triggers_write_to_a_table_as_it_is_truncated(db, created_in_the_same_transaction):
    db.execute("BEGIN")
    db.execute("""CREATE TABLE t (id int, v text); CREATE TABLE other ();
        INSERT INTO t VALUES (1, 'old');
        CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN
            DELETE FROM t WHERE id = 1; INSERT INTO t VALUES (length(TG_WHEN), TG_WHEN);
            RETURN NULL;
        END$$;
        CREATE TRIGGER early BEFORE TRUNCATE ON other EXECUTE FUNCTION note();
        CREATE TRIGGER late AFTER TRUNCATE ON other EXECUTE FUNCTION note();
        CREATE STREAM s ON TABLE t; CREATE STREAM inserts ON TABLE t APPEND_ONLY = true""")
    db.create("d", "TABLE t")
    if not created_in_the_same_transaction:
        db.execute("COMMIT; BEGIN")
    db.execute("TRUNCATE t, other")
    db.assert_refresh("d", "TABLE t", "INCREMENTAL")
    db.execute("COMMIT")
    assert shown(db) == ["-1 old", "+5 AFTER"]
    assert shown(db, "inserts") == ["+5 AFTER", "+6 BEFORE"]


def test_or_alter_keeps_the_offset_and_or_replace_warns(db):
    db.execute(f"{PLAIN}; CREATE OR ALTER STREAM fresh ON TABLE t; CREATE TABLE other ()")
    assert messages(db, "CREATE OR ALTER STREAM s ON TABLE t COMMENT = 'c'") == ""
    assert db.value("SELECT comment FROM dynamic_table.streams WHERE name = 's'") == "c"
    assert_refused(db, "CREATE OR ALTER STREAM s ON TABLE other", "0A000", "source")
    assert_refused(db, "CREATE OR ALTER STREAM s ON TABLE t APPEND_ONLY = true", "0A000", "append")
    assert shown(db) == UNREAD
    assert "3 changed rows" in messages(db, "CREATE OR REPLACE STREAM s ON TABLE t")
    assert shown(db) == []
    assert messages(db, "CREATE OR REPLACE STREAM fresh ON TABLE t") == ""


def start_waiting(pool, db, session, statement):
    running = pool.submit(session.execute, statement)
    wait_until(lambda: db.value("SELECT pg_blocking_pids(%s)", session.connection.info.backend_pid))
    return running


@pytest.mark.parametrize("first", ["t", "s"])
@pytest.mark.parametrize("ddl", ["ALTER TABLE t ADD n int", "ALTER TABLE t ALTER v TYPE varchar",
                                 "ALTER TABLE t RENAME v TO w", "DROP TABLE high"])
def test_ddl_does_not_deadlock_with_a_consumer(db, first, ddl):
    db.execute(f"{PARTITIONED}; INSERT INTO t VALUES (2, 'c')")
    with ThreadPoolExecutor(1) as pool, db.connect() as consumer, db.connect() as migration:
        consumer.execute(f"BEGIN; TABLE {first}")
        waiting = start_waiting(pool, db, migration, ddl)
        consume(consumer)
        consumer.execute("TABLE t; COMMIT")
        waiting.result()
    assert db.value("SELECT count(*) FROM s WHERE id = 2") == 0


@pytest.mark.parametrize("first", ["LOCK t", "TRUNCATE high", "ALTER TABLE t ALTER v SET NOT NULL",
                                   "DROP INDEX by_id", "DROP POLICY open ON t"])
def test_a_waiting_reader_is_not_in_a_migrations_way(db, first):
    db.execute(f"{PARTITIONED}; CREATE INDEX by_id ON t (id); CREATE POLICY open ON t USING (true)")
    with ThreadPoolExecutor(1) as pool, db.connect() as reader, db.connect() as migration:
        migration.execute(f"BEGIN; {first}")
        waiting = start_waiting(pool, db, reader, "SELECT n FROM s")
        migration.execute("ALTER TABLE t ADD n int; COMMIT")
        waiting.result()


@pytest.mark.parametrize("steps, expected", [
    ("ADD w int, ALTER w SET DEFAULT 7", None),
    ("ADD w int DEFAULT 5, ALTER w SET DEFAULT 7, ALTER id TYPE bigint", None),
    ("ADD w int DEFAULT 5, ALTER w SET DEFAULT 7", 5),
])
def test_unread_changes_never_take_a_default_that_came_after_their_column(db, steps, expected):
    db.execute(f"{PLAIN}; ALTER TABLE t {steps}")
    assert db.rows("SELECT DISTINCT (to_jsonb(s) ->> 'w')::int FROM s") == [(expected,)]
