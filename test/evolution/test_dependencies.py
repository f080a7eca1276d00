"""DDL on what a query uses, other than its sources, is noticed. All other DDL is not."""
from concurrent.futures import ThreadPoolExecutor

import psycopg2
import pytest
from support.scheduling import FAST, history, status, wait_for_refresh, wait_for_status
from support.waiting import wait_until

SETUP = """
    CREATE TYPE mood AS ENUM ('calm', 'cross');
    CREATE TYPE pair AS (a int, b int);
    CREATE DOMAIN small AS int;
    CREATE TEXT SEARCH DICTIONARY plain (TEMPLATE = simple);
    CREATE TEXT SEARCH CONFIGURATION words (COPY = simple);
    ALTER TEXT SEARCH CONFIGURATION words ALTER MAPPING FOR asciiword WITH plain;
    SET default_text_search_config = 'public.words';
    CREATE FUNCTION plus(int, int) RETURNS int IMMUTABLE RETURN $1 + $2;
    CREATE OPERATOR +# (LEFTARG = int, RIGHTARG = int, FUNCTION = plus);
    CREATE AGGREGATE folded(int) (SFUNC = int4pl, STYPE = int);
    CREATE FUNCTION weight(mood) RETURNS int IMMUTABLE RETURN 1;
    CREATE CAST (mood AS int) WITH FUNCTION weight;
    CREATE FUNCTION compare(int, int) RETURNS int IMMUTABLE RETURN $1 - $2;
    CREATE OPERATOR <# (LEFTARG = int, RIGHTARG = int, FUNCTION = int4lt);
    CREATE OPERATOR =# (LEFTARG = int, RIGHTARG = int, FUNCTION = int4eq);
    CREATE OPERATOR CLASS own_order FOR TYPE int USING btree
        AS OPERATOR 1 <#, OPERATOR 3 =#, FUNCTION 1 compare(int, int);
    CREATE TABLE t (id int, m mood, p pair, body text, config regconfig);
    INSERT INTO t VALUES (1, 'calm', (1, 1), 'the running', 'words'),
                         (2, 'cross', (1, 2), 'runs', 'simple');
"""
STEM = "ALTER TEXT SEARCH CONFIGURATION words ALTER MAPPING FOR asciiword WITH english_stem"
STOP = "ALTER TEXT SEARCH DICTIONARY plain (STOPWORDS = english)"
RELABEL = "ALTER TYPE mood RENAME VALUE 'calm' TO 'serene'"
PLUS = "CREATE OR REPLACE FUNCTION plus(int, int) RETURNS int IMMUTABLE RETURN $1 + $2 + 100"
COMPARE = "CREATE OR REPLACE FUNCTION compare(int, int) RETURNS int IMMUTABLE RETURN $2 - $1"
UNRELATED = """
    CREATE TABLE result (x int); ALTER TABLE result ADD y int; ALTER TABLE t ADD spare int;
    CREATE TYPE colour AS ENUM ('red'); ALTER TYPE colour RENAME VALUE 'red' TO 'pink';
    CREATE FUNCTION mix(colour, colour) RETURNS int IMMUTABLE RETURN 0;
    CREATE OPERATOR + (LEFTARG = colour, RIGHTARG = colour, FUNCTION = mix);
    CREATE CAST (colour AS text) WITH INOUT;
    CREATE SCHEMA elsewhere; CREATE FUNCTION elsewhere.plus(int, int) RETURNS int RETURN 0;
    DROP SCHEMA elsewhere CASCADE;
    CREATE FUNCTION pg_temp.plus(int, int) RETURNS int RETURN 0;
    COMMENT ON FUNCTION plus IS 'adds'; ALTER FUNCTION plus COST 5;
    GRANT EXECUTE ON FUNCTION plus TO pg_monitor; ALTER TYPE mood OWNER TO pg_monitor;
"""

# A query, or the statements of a PL/pgSQL body, and DDL that changes its result.
CHANGES = {
    "configuration": ("SELECT to_tsvector('words', body) FROM t", STEM),
    "default_configuration": ("SELECT body @@ 'run'::tsquery AS x FROM t", STEM),
    "configuration_in_column": ("SELECT to_tsvector(config, body) FROM t", STOP),
    "configuration_in_body": ("result := to_tsvector('public.words', body)", STEM),
    "default_configuration_in_body": ("result := to_tsvector(body)", STOP),
    "computed_configuration": ("result := to_tsvector(('wor' || 'ds')::regconfig, body)", STEM),
    "dictionary": ("SELECT ts_lexize('plain', split_part(body, ' ', 1)) FROM t", STOP),
    "configuration_name": ("SELECT concat(config) FROM t",
                           "ALTER TEXT SEARCH CONFIGURATION words RENAME TO terms"),
    "label_in_xml": ("SELECT xmlelement(NAME m, m)::text FROM t", RELABEL),
    "label_in_body": ("result := enum_first(NULL::mood)", RELABEL),
    "field_name": ("SELECT xmlforest(p)::text, to_jsonb(p) FROM t",
                   "ALTER TYPE pair RENAME ATTRIBUTE a TO z"),
    "field_of_key": ("SELECT count(*) FROM t GROUP BY p", "ALTER TYPE pair DROP ATTRIBUTE b"),
    "new_field": ("SELECT id FROM t WHERE p IS NOT NULL", "ALTER TYPE pair ADD ATTRIBUTE c int"),
    "operator_in_body": ("result := id +# 1", PLUS),
    "operator_replaced": ("result := id +# 1", """DROP OPERATOR +# (int, int);
                          CREATE OPERATOR +# (LEFTARG = int, RIGHTARG = int, FUNCTION = int4mi)"""),
    "dynamic_sql": ("EXECUTE 'SELECT \"plus\" /* a call */ ($1, 1)' INTO result USING id", PLUS),
    "closer_overload": ("result := plus(id::int2, 1)",
                        "CREATE FUNCTION plus(int2, int) RETURNS int IMMUTABLE RETURN 0"),
    "cast_in_body": ("result := m::int",
                     "CREATE OR REPLACE FUNCTION weight(mood) RETURNS int IMMUTABLE RETURN 2"),
    "cast_to_json": ("SELECT to_json(m)::text FROM t",
                     """CREATE FUNCTION wrap(mood) RETURNS json IMMUTABLE RETURN '1'::json;
                        CREATE CAST (mood AS json) WITH FUNCTION wrap"""),
    "aggregate": ("SELECT folded(id) FROM t",
                  "CREATE OR REPLACE AGGREGATE folded(int) (SFUNC = int4mul, STYPE = int)"),
    "operator_class": ("SELECT id FROM t ORDER BY id USING <# LIMIT 1", COMPARE),
    "operator_class_in_aggregate": ("SELECT array_agg(id ORDER BY id USING <#) FROM t", COMPARE),
}


def query_for(db, text):
    if text.startswith("SELECT"):
        return text
    db.execute(f"""CREATE FUNCTION f(id int, m mood, body text) RETURNS text IMMUTABLE
                   LANGUAGE plpgsql AS $$DECLARE result text; BEGIN {text}; RETURN result; END$$""")
    return "SELECT f(id, m, body) FROM t"


@pytest.mark.parametrize("text, change", CHANGES.values(), ids=CHANGES)
def test_only_related_ddl_rebuilds(quick_db, text, change):
    db = quick_db
    db.execute("DISCARD TEMP;" + SETUP)
    query = query_for(db, text)
    db.create("d", query)
    before = db.multiset(query)
    db.execute(UNRELATED)
    db.assert_refresh("d", query, "NO_DATA")

    db.execute(f"BEGIN; {change}")
    db.assert_refresh("d", query, "REINITIALIZE")
    db.execute("ROLLBACK")
    db.assert_refresh("d", query, "NO_DATA")

    with db.connect() as other:
        other.execute(change)
    db.assert_refresh("d", query, "REINITIALIZE")
    assert db.multiset(query) != before
    db.execute("DELETE FROM t WHERE id = 1")
    db.assert_refresh("d", query)


def test_a_new_constraint_of_a_domain_fails_the_query(quick_db):
    quick_db.execute(SETUP)
    quick_db.create("d", "SELECT id::small + 0 AS id FROM t")
    quick_db.execute("ALTER DOMAIN small ADD CHECK (VALUE < 2)")
    with pytest.raises(psycopg2.errors.CheckViolation):
        quick_db.refresh("d")


@pytest.mark.parametrize("output", ["xmlelement(NAME r, r)::text", "label(r)"])
def test_a_query_that_prints_the_name_of_an_object_is_refreshed_in_full(quick_db, output):
    quick_db.execute("""CREATE TABLE named (); CREATE TABLE t AS SELECT 'named'::regclass AS r;
                        CREATE FUNCTION label(r regclass) RETURNS text IMMUTABLE LANGUAGE plpgsql
                            AS 'BEGIN RETURN r; END'""")
    query = f"SELECT {output} FROM t"
    quick_db.create("d", query, "")
    quick_db.execute("ALTER TABLE named RENAME TO renamed")
    quick_db.assert_refresh("d", query, "FULL")


def wait_until_idle(db, table):
    """The first check after DDL is a worker's, and later ones are made in shared memory."""
    for _ in range(3):
        wait_for_refresh(db, table)


def test_an_idle_table_sees_ddl(db):
    db.execute(SETUP)
    query = "SELECT m::text, to_tsvector('words', body), id +# 1 AS next FROM t"
    db.create("d", query, FAST)
    for change in RELABEL, STOP, STEM, PLUS:
        wait_until_idle(db, "d")
        db.execute(change)
        wait_for_refresh(db, "d")
        db.assert_matches("d", query)


@pytest.fixture
def owned(db):
    """A table of the role "reporter", which reads by the grace of "readers" and of BYPASSRLS."""
    db.execute("""CREATE ROLE readers; CREATE ROLE reporter BYPASSRLS IN ROLE readers;
                  GRANT CREATE ON SCHEMA public TO reporter;
                  CREATE FUNCTION twice(int) RETURNS int IMMUTABLE RETURN 2 * $1;
                  CREATE TABLE notes AS SELECT generate_series(1, 2) AS id;
                  ALTER TABLE notes ENABLE ROW LEVEL SECURITY;
                  CREATE POLICY first ON notes USING (id = 1);
                  GRANT SELECT, TRIGGER ON notes TO readers; SET ROLE reporter""")
    db.create("d", "SELECT twice(id) FROM notes", FAST)
    db.execute("RESET ROLE")
    wait_until_idle(db, "d")
    yield
    db.execute("DROP OWNED BY reporter, readers CASCADE; DROP ROLE reporter, readers")


@pytest.mark.parametrize("prepared", [False, True])
def test_an_idle_table_sees_a_role_altered_from_another_database(db, cluster, owned, prepared):
    with cluster.connect() as other:
        other.execute("BEGIN; ALTER ROLE reporter NOBYPASSRLS")
        if prepared:
            other.execute("PREPARE TRANSACTION 'role'")
            wait_until_idle(db, "d")
        other.execute("COMMIT PREPARED 'role'" if prepared else "COMMIT")
    wait_for_refresh(db, "d")
    assert db.rows("TABLE d") == [(2,)]


def test_an_idle_table_sees_a_function_that_a_prepared_transaction_replaced(db):
    function = """CREATE OR REPLACE FUNCTION version_number() RETURNS int IMMUTABLE LANGUAGE plpgsql
                  AS 'BEGIN RETURN {}; END';"""
    # The commit unlinks their files after it is visible, and before it sends its invalidations.
    dropped = "".join(f"CREATE TABLE junk.t{i} (k text PRIMARY KEY);" for i in range(300))
    db.execute(f"{function.format(1)} CREATE TABLE one AS SELECT 1 AS k")
    db.create("d", "SELECT k * version_number() FROM one", FAST)
    db.execute(f"CREATE SCHEMA junk; {dropped}")
    db.execute(f"BEGIN; DROP SCHEMA junk CASCADE; {function.format(2)} PREPARE TRANSACTION 'new'")
    wait_until_idle(db, "d")
    db.execute("COMMIT PREPARED 'new'")
    wait_for_refresh(db, "d")
    assert db.rows("TABLE d") == [(2,)]


@pytest.mark.parametrize("revoke", ["readers FROM reporter", "SELECT ON notes FROM readers",
                                    "EXECUTE ON FUNCTION twice FROM PUBLIC"])
def test_an_idle_table_fails_once_its_owner_may_not_run_the_query(db, owned, revoke):
    db.execute(f"REVOKE {revoke}")
    wait_for_status(db, "d", "health <> 'OK' AND last_error IS NOT NULL")
    assert "permission denied" in status(db, "d", "last_error")
    assert wait_until(lambda: history(db, "d", "state_code", "state = 'FAILED'"),
                      "the failure is recorded")[0] == "42501"


def test_temporary_tables_do_not_wake_a_worker(db):
    churn = """CREATE TEMP TABLE scratch (id serial PRIMARY KEY, x int CHECK (x > 0) DEFAULT 1);
               CREATE TEMP VIEW seen AS TABLE scratch; ALTER TABLE scratch ADD y int;
               ANALYZE scratch; TRUNCATE scratch""", "DROP TABLE scratch CASCADE"
    last_run = """SELECT max(state_change) FROM pg_stat_activity
                  WHERE backend_type = 'dynamic_table worker' AND datname = current_database()"""
    db.execute("CREATE TEMP TABLE makes_the_schema (); CREATE TABLE t (id int)")
    db.create("d", "TABLE t", FAST)

    def stays_asleep():
        wait_until_idle(db, "d")
        before = db.value(last_run)
        for statement in churn:
            db.execute(statement)
            wait_until_idle(db, "d")
        return before is not None and db.value(last_run) == before

    # A role that another test creates would wake it.
    wait_until(stays_asleep, "temporary tables come and go with no run")


def test_a_function_that_is_being_dropped_is_not_stored_in_a_query(db):
    db.execute(SETUP)
    with db.connect() as other, ThreadPoolExecutor() as pool:
        other.execute("BEGIN; DROP FUNCTION plus CASCADE")
        creation = pool.submit(db.create, "d", "SELECT plus(id, 1) FROM t")
        wait_until(lambda: other.value("SELECT bool_or(NOT granted) FROM pg_locks"
                                       " WHERE classid = 'pg_proc'::regclass"), "CREATE waits")
        other.execute("COMMIT")
        with pytest.raises(psycopg2.errors.UndefinedObject, match="concurrently dropped"):
            creation.result()
