"""A source that lacks the index for a lookup gets a copy, and one that has it gets none."""
import pytest
from support.rows_read import assert_reads_under, rows_read

ROWS = 20_000
LIMIT = ROWS * 0.05
JOIN = "SELECT l.id, l.n, i.name FROM lines l JOIN items i ON i.id = l.item"
LOAD = f"""
    INSERT INTO items SELECT i, 'item ' || i FROM generate_series(1, {ROWS // 4}) i;
    INSERT INTO lines SELECT i, i % {ROWS // 4}, 'Item ' || i % {ROWS // 4}, i % 7
    FROM generate_series(1, {ROWS}) i"""
CHANGE = """
    UPDATE items SET name = name || '!' WHERE id IN (5, 600, 4000);
    UPDATE lines SET item = item + 1, label = label || '1' WHERE id IN (17, 9000, 15000);
    DELETE FROM lines WHERE id = (SELECT max(id) - 50 FROM lines);
    DELETE FROM items WHERE id = (SELECT max(id) FROM items);
    INSERT INTO lines VALUES (0, NULL, NULL, 1), (0, 8, 'item 8', 1), (0, 8, 'item 8', 1)"""


@pytest.fixture
def db(quick_db):
    quick_db.execute("""CREATE TABLE items (id int, name text);
                        CREATE TABLE lines (id int, item int, label text, n int)""")
    return quick_db


def copies(db):
    return db.value("""SELECT count(*) FROM pg_class
                       WHERE relname ~ ('^kept_' || 'result'::regclass::oid || '_1...$')""")


def test_the_first_refresh_follows_the_change(db):
    queries = [
        JOIN,
        "SELECT l.id, i.id AS item FROM lines l LEFT JOIN items i ON i.name = lower(l.label)",
        "SELECT * FROM items i WHERE NOT EXISTS (SELECT FROM lines WHERE item = i.id AND n = 1)",
        """SELECT a.id, b.id AS next FROM lines a JOIN items i ON i.id = a.item
           JOIN lines b ON b.id = a.n + i.id""",
        """SELECT * FROM (SELECT id, name FROM items) a FULL JOIN (SELECT id, n FROM lines) b
           USING (id) FULL JOIN (SELECT id, item FROM lines) c USING (id)"""]
    db.execute(LOAD)
    for number, query in enumerate(queries):
        db.create(f"result{number}", query)
    db.execute(CHANGE)
    for number, query in enumerate(queries):
        assert_reads_under(db, f"result{number}", query, LIMIT)
    assert db.value("SELECT count(*) FROM pg_indexes WHERE tablename IN ('items', 'lines')") == 0


def test_copies_come_and_go_without_a_rebuild(db):
    db.create("result", JOIN, "REFRESH_MODE = INCREMENTAL")
    other = db.connect()
    other.assert_action("result", "NO_DATA")
    assert copies(db) == 0
    for step, count in [(LOAD, 2),
                        ("CREATE INDEX by_item ON lines (item)", 1),
                        ("CREATE INDEX ON items (id)", 0),
                        ("DROP INDEX by_item", 1)]:
        db.execute(step)
        db.assert_refresh("result", JOIN, ("INCREMENTAL", "NO_DATA"))
        assert copies(db) == count, step
        db.execute(CHANGE)
        assert_reads_under(other, "result", JOIN, LIMIT)
    db.execute("DROP TABLE result")
    assert db.value("SELECT count(*) FROM pg_class WHERE relname ~ '^kept_.*_1...$'") == 0


@pytest.mark.parametrize("comparison", ["<=", ">"])
@pytest.mark.parametrize("is_copied_late", [False, True])
def test_time_moves_a_row_of_a_copy_once(db, comparison, is_copied_late):
    query = f"""SELECT i.id, l.id AS line FROM items i JOIN (
                    SELECT id, lower(label) FROM lines WHERE due {comparison} now()) l
                ON l.lower = i.name"""
    db.execute(f"""ALTER TABLE lines ADD due timestamptz; {LOAD};
                   UPDATE lines SET due = CASE id % 2 WHEN 0 THEN now() ELSE 'infinity' END;
                   ANALYZE lines""")
    if is_copied_late:
        db.execute("CREATE INDEX by_label ON lines (lower(label))")
    db.execute("BEGIN; INSERT INTO lines VALUES (0, 0, 'Late', 0, now() + '1 microsecond')")
    db.create("result", query)
    db.execute("COMMIT; DROP INDEX IF EXISTS by_label")
    for _ in range(2):
        db.assert_refresh("result", query, ("INCREMENTAL", "NO_DATA"))
    db.execute("INSERT INTO items VALUES (0, 'late')")
    db.assert_refresh("result", query, "INCREMENTAL")


def test_a_new_unique_index_does_not_swap_two_copies(db):
    query = """SELECT k, b.v AS b, c.v AS c FROM a JOIN b USING (k) JOIN c USING (x)
               WHERE c.v < 0"""
    db.execute("""CREATE TABLE a (k int NOT NULL, x int); CREATE INDEX ON a (k);
                  CREATE INDEX ON a (x); INSERT INTO a SELECT i, i FROM generate_series(1, 100) i;
                  CREATE TABLE b AS SELECT i AS k, i AS v FROM generate_series(1, 5000) i;
                  CREATE TABLE c AS SELECT k AS x, -v AS v FROM b; ANALYZE a, b, c""")
    db.create("result", query)
    assert copies(db) == 2
    db.execute("CREATE UNIQUE INDEX ON a (k); INSERT INTO a VALUES (200, 200)")
    db.assert_refresh("result", query, "INCREMENTAL")


def test_a_copy_is_reindexed_under_a_cached_plan(db):
    db.execute(f"{LOAD}; ANALYZE items, lines")
    db.create("result", JOIN)
    table = db.value("SELECT 'result'::regclass::oid")
    with db.connect() as other:
        for _ in range(3):
            db.execute(CHANGE)
            db.assert_refresh("result", JOIN, "INCREMENTAL")
            for number in 1000, 1001:
                other.execute(
                    f"REINDEX TABLE CONCURRENTLY dynamic_table_state.kept_{table}_{number}")


@pytest.mark.parametrize("index, key, serves", [
    ("(item, id DESC) WHERE n > 0", "item", True),
    ("(item) WHERE item IS NOT NULL", "item", True),
    ("(item) WHERE n > 5", "item", False),
    ("(n, item)", "item", True),
    ("(id, item)", "item", False),
    ("USING hash (item)", "item", True),
    ("USING brin (item)", "item", False),
    ("((item + 1))", "item + 1", True),
    ("((item + 1))", "item", False)])
def test_which_indexes_serve(db, index, key, serves):
    db.execute(f"""SET dynamic_table.min_rows_to_copy = 0;
                   CREATE INDEX ON items (id); CREATE INDEX ON lines {index}""")
    db.create("result", f"SELECT l.id, name FROM lines l JOIN items i ON i.id = {key} WHERE n = 1")
    assert copies(db) == (0 if serves else 1)
    assert ("CREATE INDEX" in db.value("SELECT dynamic_table.explain('result')")) != serves


def test_the_indexes_of_partitions_count(db):
    db.execute(f"""
        DROP TABLE lines;
        CREATE TABLE lines (id int, item int, label text, n int) PARTITION BY RANGE (id);
        CREATE TABLE old (n int, label text, item int, id int);
        ALTER TABLE lines ATTACH PARTITION old FOR VALUES FROM (0) TO (100000);
        CREATE TABLE new PARTITION OF lines DEFAULT;
        CREATE INDEX ON old (item); CREATE INDEX ON items (id);
        {LOAD}""")
    db.create("result", JOIN)
    assert copies(db) == 0
    db.execute("INSERT INTO lines SELECT id + 100000, item, label, n FROM lines LIMIT 3000")
    db.assert_refresh("result", JOIN, "INCREMENTAL")
    db.execute(CHANGE)
    assert_reads_under(db, "result", JOIN, LIMIT)


def test_an_aggregate_keeps_sums_instead_of_a_copy(db):
    query = """SELECT i.name, count(*), sum(n), avg(n)
               FROM lines l JOIN items i ON i.id = l.item GROUP BY 1"""
    db.execute(f"{LOAD}; CREATE INDEX ON items (id)")
    db.create("result", query)
    assert "Aggregates for each item" in db.value("SELECT dynamic_table.explain('result')")
    assert copies(db) == 0
    db.execute(CHANGE)
    assert_reads_under(db, "result", query, LIMIT)

    # The choice lasts as long as the state does.
    db.execute(f"CREATE INDEX by_item ON lines (item); {CHANGE}")
    assert_reads_under(db, "result", query, LIMIT)
    db.create("late", query)
    db.execute(f"DROP INDEX by_item; {CHANGE}")
    db.assert_refresh("late", query, "INCREMENTAL")
    db.execute(CHANGE)
    assert_reads_under(db, "late", query, LIMIT)


def test_a_left_joins_counts_of_matches_are_its_groups(db):
    query = """SELECT i.id, i.name, count(*), count(n) AS known, sum(n), max(label)
               FROM items i LEFT JOIN lines l ON l.item = i.id AND l.n > 3 GROUP BY 1"""
    db.execute(f"{LOAD}; ALTER TABLE items ADD PRIMARY KEY (id); CREATE INDEX ON lines (item)")
    db.execute("UPDATE lines SET item = 5 WHERE id % 2 = 0; ANALYZE")
    db.create("result", query)
    assert db.value("SELECT dynamic_table.explain('result')").count("Aggregates") == 1
    for change in CHANGE, "DELETE FROM lines WHERE item = 11":
        db.execute(change)
        assert_reads_under(db, "result", query, LIMIT)


@pytest.mark.parametrize("left, where", [("items", "WHERE i.name LIKE 'item _'"), ("few", "")])
def test_a_left_join_keeps_no_totals_that_few_rows_match(db, left, where):
    query = f"""SELECT i.id, sum(n), max(label) FROM {left} i LEFT JOIN lines l ON l.item = i.id
                {where} GROUP BY 1"""
    db.execute(f"""{LOAD}; ALTER TABLE items ADD PRIMARY KEY (id); CREATE INDEX ON lines (item);
                   CREATE TABLE few (id int PRIMARY KEY);
                   INSERT INTO few SELECT generate_series(1, 9); ANALYZE""")
    db.create("result", query)
    db.execute("UPDATE lines SET n = n + 1, label = '' WHERE id % 9 = 0")
    read = rows_read(db, "result", query)
    assert sum(read.values()) - read.get("items", 0) < LIMIT, read


UPSTREAM_INDEXES = "SELECT count(*) FROM pg_indexes WHERE tablename = 'upstream'"
OVER_UPSTREAM = """SELECT u.id, i.id AS item FROM upstream u JOIN items i ON i.name = u.name
                   UNION ALL SELECT u.id, i.id FROM upstream u JOIN items i ON i.id = u.item"""


def create_upstream(db):
    db.execute(f"""{LOAD}; CREATE INDEX ON items (id); CREATE INDEX ON items (name);
                   CREATE INDEX ON lines (item)""")
    db.create("upstream", "SELECT id, item, lower(label) AS name FROM lines")


def test_an_upstream_dynamic_table_is_indexed(db):
    create_upstream(db)
    db.create("result", OVER_UPSTREAM)
    assert (db.value(UPSTREAM_INDEXES), copies(db)) == (3, 0)
    db.execute(f"""{CHANGE}; INSERT INTO lines
                   SELECT 0, 0, string_agg(md5(i::text), ''), 0 FROM generate_series(1, 500) i""")
    db.assert_action("upstream", "INCREMENTAL")
    assert_reads_under(db, "result", OVER_UPSTREAM, LIMIT)

    db.execute("ALTER TABLE lines ALTER item TYPE bigint")
    db.assert_refresh("result", OVER_UPSTREAM, ("REINITIALIZE", "INCREMENTAL"))
    db.refresh("upstream")
    assert (db.value(UPSTREAM_INDEXES), copies(db)) == (3, 0)
    db.execute("DROP TABLE result")
    db.refresh("upstream")
    assert db.value(UPSTREAM_INDEXES) == 1


def test_the_dynamic_table_of_another_owner_is_copied(db):
    create_upstream(db)
    db.execute("""BEGIN; CREATE ROLE consumer_of_upstream;
                  GRANT ALL ON SCHEMA public TO consumer_of_upstream;
                  GRANT SELECT, TRIGGER ON upstream, items TO consumer_of_upstream;
                  SET LOCAL ROLE consumer_of_upstream""")
    db.create("result", OVER_UPSTREAM)
    assert (db.value(UPSTREAM_INDEXES), copies(db)) == (1, 2)
    db.execute("ROLLBACK")
