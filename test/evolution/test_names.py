"""Sources are found by name: a query follows a rename until something takes the old name."""
import psycopg2
import pytest
from support.scheduling import FAST, status
from support.waiting import wait_until

QUERY = "SELECT k, sum(v) AS total FROM src s GROUP BY k"
NEW_ROWS = "SELECT 2 AS v, 'x' AS extra, 1 AS k"


@pytest.fixture
def db(quick_db):
    quick_db.execute("CREATE TABLE src AS SELECT 1 AS k, 1 AS v")
    return quick_db


def notices(db):
    """What the server has said since the last call."""
    text = "".join(db.connection.notices)
    del db.connection.notices[:]
    return text


def assert_reads_its_text(db, query=QUERY, write="UPDATE src SET v = v + 1"):
    assert (status(db, "d", "health"), status(db, "d", "text")) == ("OK", query)
    db.assert_refresh("d", query, "REINITIALIZE")
    db.execute(write)
    db.assert_refresh("d", query, "INCREMENTAL")


SWAPS = {
    "dbt": [f"CREATE TABLE src__dbt_tmp AS {NEW_ROWS}", "ALTER TABLE src RENAME TO src__dbt_backup",
            "ALTER TABLE src__dbt_tmp RENAME TO src", "DROP TABLE src__dbt_backup CASCADE"],
    "drop_without_cascade": ["ALTER TABLE src RENAME TO old", f"CREATE TABLE src AS {NEW_ROWS}",
                             "DROP TABLE old"],
    "drop_first": ["ALTER TABLE src RENAME TO old", "DROP TABLE old CASCADE",
                   f"{NEW_ROWS} INTO src"],
    "two_renames": ["ALTER TABLE src RENAME TO old", "ALTER TABLE old RENAME TO older",
                    f"CREATE TABLE src AS {NEW_ROWS}", "DROP TABLE older"],
    "alter_index": ["ALTER INDEX src RENAME TO old", f"CREATE TABLE src AS {NEW_ROWS}",
                    "DROP TABLE old"],
    "set_schema": [f"CREATE SCHEMA a; CREATE SCHEMA b; CREATE TABLE b.src AS {NEW_ROWS}",
                   "ALTER TABLE src SET SCHEMA a", "ALTER TABLE b.src SET SCHEMA public",
                   "DROP TABLE a.src; DROP SCHEMA a, b"],
    "renamed_column": ["ALTER TABLE src RENAME v TO w", "ALTER TABLE src RENAME TO old",
                       f"CREATE TABLE src AS {NEW_ROWS}", "DROP TABLE old"],
    "column": ["ALTER TABLE src ADD v_new bigint DEFAULT 7", "ALTER TABLE src RENAME v TO v_old",
               "ALTER TABLE src RENAME v_new TO v", "ALTER TABLE src DROP v_old"],
    "added_column": ["ALTER TABLE src RENAME v TO v_old", "ALTER TABLE src ADD v int DEFAULT 9",
                     "ALTER TABLE src DROP v_old"],
    "dropped_column": ["ALTER TABLE src ADD v_new int DEFAULT 3", "ALTER TABLE src DROP v CASCADE",
                       "ALTER TABLE src RENAME v_new TO v"],
    "two_columns": ["ALTER TABLE src RENAME v TO aside", "ALTER TABLE src RENAME k TO v",
                    "ALTER TABLE src RENAME aside TO k"],
}


@pytest.mark.parametrize("in_transaction", [False, True])
def test_each_swap_ends_on_the_table_that_has_the_name(db, in_transaction):
    db.create("d", QUERY)
    db.create("top", "SELECT max(total) FROM d")
    for name, statements in SWAPS.items():
        print(name)
        for statement in ["BEGIN"] * in_transaction + statements + ["COMMIT"] * in_transaction:
            db.execute(statement)
        assert_reads_its_text(db)
        db.assert_refresh("top", "SELECT max(total) FROM d",
                          ["INCREMENTAL", "NO_DATA", "REINITIALIZE"])


def test_a_swap_gives_a_notice_and_writes_the_difference(db):
    db.execute("INSERT INTO src SELECT i, i FROM generate_series(2, 50) i")
    db.create("d", QUERY)
    db.execute("CREATE TABLE new AS TABLE src; UPDATE new SET v = 0 WHERE k = 7")
    db.execute("ALTER TABLE src RENAME TO old; UPDATE old SET v = 0 WHERE k = 8")
    db.assert_refresh("d", QUERY.replace("src", "old"), "INCREMENTAL")
    notices(db)
    db.execute("ALTER TABLE new RENAME TO src")
    said = notices(db)
    assert 'dynamic table "d" now reads public.src' in said and "WARNING" not in said
    assert db.rows("SELECT rows_inserted, rows_updated, rows_deleted"
                   " FROM dynamic_table.refresh('d')") == [(0, 2, 0)]
    db.execute(f"CREATE OR ALTER DYNAMIC TABLE d REFRESH_MODE = INCREMENTAL AS {QUERY}")
    assert db.value("SELECT count(*) FROM dynamic_table.refresh_history WHERE name = 'd'") == 3


def test_a_scheduled_pipeline_follows_a_swap_of_schemas(db):
    db.execute("""CREATE SCHEMA live CREATE TABLE t (x int);
                  CREATE SCHEMA next CREATE TABLE t (x int); INSERT INTO next.t VALUES (5)""")
    db.create("a", "TABLE live.t", "TARGET_LAG = DOWNSTREAM")
    db.create("b", "SELECT sum(x) FROM a", FAST)
    db.execute("ALTER SCHEMA live RENAME TO old")
    db.execute("ALTER SCHEMA next RENAME TO live; DROP TABLE old.t; DROP SCHEMA old")
    assert status(db, "a", "text") == "TABLE live.t"
    wait_until(lambda: db.value("TABLE b") == 5, "b has the new rows")
    db.execute("DROP TABLE a, b; DROP SCHEMA live CASCADE")


def test_dbt_rebuilds_a_table_and_the_view_over_it(db):
    query = QUERY.replace("src", f'"{db.name}"."public"."stg"')
    db.execute("CREATE VIEW stg AS TABLE src")
    db.create("d", query)
    view = """BEGIN; CREATE VIEW stg__dbt_tmp AS SELECT k, v * 2 AS v FROM src;
              ALTER TABLE IF EXISTS stg RENAME TO stg__dbt_backup;
              ALTER TABLE stg__dbt_tmp RENAME TO stg; COMMIT;
              DROP VIEW IF EXISTS stg__dbt_backup CASCADE"""
    db.execute(view)
    assert_reads_its_text(db, query)
    db.execute(";".join(SWAPS["dbt"]))
    assert status(db, "d", "health") == "FAILING"
    db.execute(view)
    assert_reads_its_text(db, query)


def test_a_lasting_rename_survives_later_swaps(db):
    db.create("d", QUERY)
    db.execute("ALTER TABLE src RENAME TO sales; ALTER TABLE sales RENAME v TO price")
    db.execute("""CREATE TABLE new AS SELECT 4 AS price, 9 AS k;
                  ALTER TABLE sales RENAME TO old; ALTER TABLE new RENAME TO sales;
                  DROP TABLE old""")
    db.assert_refresh("d", "SELECT 9, 4", "REINITIALIZE")
    db.execute("ALTER TABLE sales RENAME TO src; ALTER TABLE src RENAME price TO v")
    assert status(db, "d", "text") == QUERY
    db.assert_refresh("d", QUERY, "NO_DATA")


def test_a_dump_remembers_the_old_names(cluster, db):
    db.create("d", QUERY)
    db.execute('ALTER TABLE src RENAME v TO "v.""1"; ALTER TABLE src RENAME TO "Old.one"')
    with cluster.scratch_database() as copy:
        cluster.run("sh", "-c", f"pg_dump {db.name} | psql -v ON_ERROR_STOP=1 {copy.name}")
        copy.execute(f"CREATE TABLE src AS {NEW_ROWS}")
        assert_reads_its_text(copy)


@pytest.mark.parametrize("taker", [
    "CREATE TEMP TABLE src (k int, v int); ALTER TABLE old ADD n int",
    "CREATE SEQUENCE src",
    "CREATE VIEW src AS SELECT k, total AS v FROM d",
    "CREATE DYNAMIC TABLE src AS SELECT k, total AS v FROM d",
    "BEGIN; CREATE TABLE src (k int, v int); ROLLBACK",
])
def test_what_could_not_be_the_source_does_not_take_its_name(db, taker):
    db.create("d", QUERY)
    db.execute("ALTER TABLE src RENAME TO old")
    db.execute(taker)
    db.execute("UPDATE old SET v = 5")
    db.assert_refresh("d", "SELECT 1, 5", "INCREMENTAL")


def test_a_namesake_down_the_search_path_is_the_last_resort(db):
    db.execute("CREATE SCHEMA own; CREATE TABLE own.src AS SELECT 7 AS k, 7 AS v;"
               " SET search_path = own, public")
    db.create("public.d", QUERY)
    db.execute("ALTER TABLE own.src RENAME TO old")
    db.assert_refresh("d", "SELECT 7, 7", "NO_DATA")
    db.execute(f"CREATE TABLE own.src AS {NEW_ROWS}")
    assert_reads_its_text(db)
    db.execute("ALTER TABLE own.src RENAME TO older; DROP SCHEMA own CASCADE")
    assert_reads_its_text(db)


def test_a_table_that_moves_down_the_search_path_leaves_its_name(db):
    db.execute("CREATE SCHEMA attic; SET search_path = public, attic")
    db.create("d", QUERY)
    db.execute("ALTER TABLE src SET SCHEMA attic")
    db.assert_refresh("d", QUERY, "NO_DATA")
    db.execute(f"CREATE TABLE src AS {NEW_ROWS}")
    assert_reads_its_text(db)
    db.execute("DROP SCHEMA attic CASCADE")


def test_a_stream_says_that_it_stays_with_its_table(db):
    db.execute("CREATE SCHEMA a; CREATE STREAM s ON TABLE src")
    for statement, name in [("ALTER TABLE src RENAME TO old", "public.old"),
                            ("ALTER TABLE old SET SCHEMA a", "a.old"),
                            ("ALTER SCHEMA a RENAME TO b", "b.old")]:
        db.execute(statement)
        assert f'stream "s" now reads {name}\nDETAIL:  It stays with that table' in notices(db)
    db.execute("DROP SCHEMA b CASCADE")


def test_a_name_that_an_untrusted_role_takes_stops_the_refreshes(db):
    db.create("d", QUERY)
    db.execute(f"""GRANT ALL ON SCHEMA public TO pg_monitor; ALTER TABLE src RENAME TO old;
                   SET ROLE pg_monitor; CREATE TABLE src AS {NEW_ROWS}; RESET ROLE""")
    assert status(db, "d", "health") == "FAILING"
    with pytest.raises(psycopg2.errors.InsufficientPrivilege, match="did not rely on"):
        db.refresh("d")
    assert db.rows("TABLE d") == [(1, 1)]
    db.execute("ALTER TABLE src OWNER TO postgres")
    assert_reads_its_text(db)


@pytest.mark.parametrize("swap", ["column", "added_column", "dropped_column", "two_columns", "dbt"])
@pytest.mark.parametrize("refreshes", [False, True])
def test_a_star_ends_with_the_columns_of_its_source(db, swap, refreshes):
    db.create("d", "SELECT * FROM src", "TARGET_LAG = DOWNSTREAM")
    db.create("top", "SELECT k, v FROM d")
    for statement in SWAPS[swap]:
        db.execute(statement)
        if refreshes:
            db.refresh("d")
    db.assert_refresh("top", "SELECT k, v FROM src", ["REINITIALIZE", "INCREMENTAL"])
    db.assert_matches("d", "TABLE src")
    assert db.value("SELECT array_agg(name) FROM dynamic_table.describe('d')") == [
        column.name for column in (db.execute("TABLE src") or db.cursor.description)]


def test_a_new_table_whose_values_do_not_fit_leaves_the_rows_until_the_refresh(db):
    db.create("d", "TABLE src")
    db.execute("ALTER TABLE src RENAME TO old; CREATE TABLE src AS SELECT 1 k, current_date v")
    assert (db.rows("TABLE d"), status(db, "d", "health")) == ([(1, 1)], "OK")
    db.assert_refresh("d", "TABLE src", "REINITIALIZE")


@pytest.mark.parametrize("query, ddl", [
    ("SELECT x, w FROM one WHERE EXISTS (SELECT FROM two WHERE y = x)", "RENAME z TO x"),
    ("SELECT one.x, w FROM one NATURAL JOIN two", "ADD x int"),
])
def test_a_column_that_captures_a_name_changes_no_result_at_a_later_retype(db, query, ddl):
    db.execute("""CREATE TABLE one AS SELECT i AS x, i AS w FROM generate_series(1, 2) i;
                  CREATE TABLE two AS SELECT 1 AS y, 5 AS z""")
    db.create("captured", query)
    expected = db.multiset(query)
    db.execute(f"ALTER TABLE two {ddl}; ALTER TABLE one ALTER w TYPE bigint")
    db.refresh("captured")
    assert db.multiset("TABLE captured") == expected
