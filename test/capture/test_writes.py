"""Every way to write to a source is captured."""
import io

import pytest

SETUP = """
    CREATE TABLE shops (id int PRIMARY KEY);
    INSERT INTO shops VALUES (1), (2), (3);
    CREATE TABLE sales (
        id int PRIMARY KEY, shop int DEFAULT 3 REFERENCES shops ON UPDATE CASCADE ON DELETE CASCADE,
        amount int, note text, twice int GENERATED ALWAYS AS (amount * 2) STORED) {partitions};
    ALTER TABLE sales ALTER note SET STORAGE EXTERNAL;
    INSERT INTO sales SELECT i, i % 3 + 1, i, repeat('n', i * 300) FROM generate_series(1, 30) i;
"""
# The partitions have their columns in other places.
PARTITIONS = """PARTITION BY RANGE (id);
    CREATE TABLE low (gone int, note text, amount int, shop int, id int NOT NULL,
                      twice int GENERATED ALWAYS AS (amount * 2) STORED) PARTITION BY HASH (id);
    ALTER TABLE low DROP gone;
    CREATE TABLE even PARTITION OF low FOR VALUES WITH (MODULUS 2, REMAINDER 0);
    CREATE TABLE odd PARTITION OF low FOR VALUES WITH (MODULUS 2, REMAINDER 1);
    ALTER TABLE sales ATTACH PARTITION low FOR VALUES FROM (MINVALUE) TO (20);
    CREATE TABLE high PARTITION OF sales DEFAULT"""
QUERIES = {
    "copies": "SELECT id, shop, twice, note FROM sales",
    "totals": "SELECT shop, sum(twice), max(length(note)), count(*) FROM sales GROUP BY shop",
}


def trigger(when, body):
    kind = "CONSTRAINT TRIGGER" if "DEFERRED" in when else "TRIGGER"
    return f"""CREATE FUNCTION fire() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN {body}; END $$;
               CREATE {kind} a_trigger {when} EXECUTE FUNCTION fire();"""


UNTRIGGER = "DROP FUNCTION fire CASCADE"
WRITES = [
    "INSERT INTO sales VALUES (40, 1, 5, 'x'), (-1, NULL, NULL, NULL)",
    "UPDATE sales SET amount = amount + 1",  # leaves out-of-line values alone
    "UPDATE sales SET note = note || 'more' WHERE id > 25",
    "UPDATE sales SET id = id + 100 WHERE id IN (1, 2)",  # moves rows between partitions
    "DELETE FROM sales WHERE id = 30",
    "INSERT INTO sales VALUES (3, 1, 9), (41, 1, 9) ON CONFLICT (id) DO UPDATE SET amount = 99",
    "INSERT INTO sales VALUES (3, 1, 9), (42, 1, 9) ON CONFLICT DO NOTHING",
    """MERGE INTO sales USING (VALUES (4), (5), (6), (43)) new (id) ON new.id = sales.id
       WHEN MATCHED AND new.id = 4 THEN DELETE
       WHEN MATCHED AND new.id = 5 THEN UPDATE SET id = 105
       WHEN MATCHED THEN UPDATE SET amount = 0
       WHEN NOT MATCHED THEN INSERT VALUES (new.id, 2, 2)""",
    """WITH gone AS (DELETE FROM sales WHERE id = 7 RETURNING *)
       INSERT INTO sales SELECT id + 100, shop, amount, note FROM gone""",
    "UPDATE shops SET id = 4 WHERE id = 1",
    "CREATE VIEW dear AS SELECT * FROM sales WHERE amount > 20; UPDATE dear SET amount = 21",
    """CREATE RULE copy AS ON INSERT TO shops DO ALSO INSERT INTO sales VALUES (new.id * 100);
       INSERT INTO shops VALUES (5)""",
    "SET session_replication_role = replica; UPDATE sales SET amount = -amount; RESET ALL",
    trigger("BEFORE UPDATE ON sales FOR EACH ROW",
            "new.amount = 7; RETURN CASE WHEN new.id % 2 = 0 THEN new END")
    + f"UPDATE sales SET shop = shop; {UNTRIGGER}",
    trigger("AFTER INSERT ON sales FOR EACH ROW",
            "UPDATE sales SET amount = 8 WHERE id = new.id; RETURN NULL")
    + f"INSERT INTO sales VALUES (44, 2, 1), (45, 2, 1); {UNTRIGGER}",
    trigger("AFTER INSERT ON shops INITIALLY DEFERRED FOR EACH ROW",
            "INSERT INTO sales VALUES (46, 2, 1); RETURN NULL") + "INSERT INTO shops VALUES (6)",
    f"""{UNTRIGGER}; DO $$ BEGIN
           FOR i IN 200..400 LOOP BEGIN
               INSERT INTO sales VALUES (i, 2, i, repeat('s', i));
               PERFORM 1 / (i % 3);
           EXCEPTION WHEN division_by_zero THEN END; END LOOP;
       END $$""",
    """DO $$ BEGIN UPDATE sales SET amount = 1 WHERE id = 8; COMMIT;
                   DELETE FROM sales; ROLLBACK; END $$""",
    """BEGIN; DECLARE rows CURSOR FOR SELECT FROM sales WHERE id + 0 = 9 FOR UPDATE; MOVE rows;
       DELETE FROM sales WHERE CURRENT OF rows; COMMIT""",
    "EXPLAIN ANALYZE UPDATE sales SET amount = 3 WHERE id = 11",
    "INSERT INTO sales VALUES (47, 2, 1, repeat('large', 500000))",
    "DELETE FROM shops WHERE id = 2",
]


def assert_follows(db):
    for table, query in QUERIES.items():
        db.assert_refresh(table, query, "INCREMENTAL")


@pytest.fixture(params=["", PARTITIONS], ids=["plain", "partitioned"])
def sales(quick_db, request):
    quick_db.execute(SETUP.format(partitions=request.param))
    for table, query in QUERIES.items():
        quick_db.create(table, query)
    return quick_db


@pytest.mark.parametrize("level", ["read committed", "repeatable read", "serializable"])
def test_each_way_to_write(sales, level):
    for write in WRITES:
        print(write)
        sales.execute("SET default_transaction_isolation = %s", level)
        sales.execute(write)
        assert_follows(sales)
    sales.cursor.copy_expert("COPY sales (id, amount) FROM STDIN",
                             io.StringIO("".join(f"{i}\t{i}\n" for i in range(1000, 3000))))
    assert_follows(sales)


def test_a_deleted_value_outlives_vacuum(sales):
    sales.execute("DELETE FROM sales WHERE id > 10")
    sales.execute("VACUUM FULL sales")
    assert_follows(sales)


@pytest.mark.parametrize("sales", [PARTITIONS], indirect=True, ids=["partitioned"])
def test_writes_and_consumers_at_each_level(sales):
    sales.create("lows", "SELECT id, amount FROM low")
    sales.create("odds", "SELECT id, note FROM odd")
    for table in ["sales", "low", "odd"]:
        sales.execute(f"UPDATE {table} SET amount = amount + 1, note = note || '!'")
        assert_follows(sales)
        sales.assert_refresh("lows", "SELECT id, amount FROM low", "INCREMENTAL")
        sales.assert_refresh("odds", "SELECT id, note FROM odd", "INCREMENTAL")


def test_a_refresh_inside_a_write_rebuilds(sales):
    sales.execute(trigger("AFTER INSERT ON sales FOR EACH ROW",
                          "PERFORM dynamic_table.refresh('totals'); RETURN NULL"))
    sales.execute("INSERT INTO sales VALUES (50, 1, 1), (51, 1, 1)")
    sales.assert_matches("totals", QUERIES["totals"])
    sales.assert_refresh("totals", QUERIES["totals"], "REINITIALIZE")
    sales.execute("DELETE FROM sales WHERE id = 50")
    sales.assert_refresh("totals", QUERIES["totals"], "INCREMENTAL")


@pytest.mark.parametrize("sales", [""], indirect=True, ids=["plain"])
def test_a_refresh_between_the_rows_of_a_statement_rebuilds(sales):
    sales.execute("""UPDATE sales SET amount = amount + 1 WHERE id < 5
                     RETURNING CASE WHEN id = 2 THEN
                         (SELECT count(*) FROM dynamic_table.refresh('totals')) END""")
    sales.assert_refresh("totals", QUERIES["totals"], "REINITIALIZE")

    # A statement that failed halfway is writing no longer.
    sales.execute("""CREATE FUNCTION fail() RETURNS int LANGUAGE sql AS
                         'UPDATE sales SET amount = 1 / (id - 9) RETURNING 1'""")
    sales.execute(trigger("AFTER INSERT ON shops FOR EACH ROW", """
        BEGIN UPDATE sales SET amount = 1 / (id - 9); EXCEPTION WHEN division_by_zero THEN END;
        BEGIN new.id = fail(); EXCEPTION WHEN division_by_zero THEN END;
        PERFORM dynamic_table.refresh('totals'); RETURN NULL"""))
    sales.execute("DELETE FROM sales WHERE id = 1; INSERT INTO shops VALUES (7)")
    sales.assert_refresh("totals", QUERIES["totals"], "NO_DATA")


@pytest.mark.parametrize("sales", [""], indirect=True, ids=["plain"])
def test_plain_statements_queue_no_trigger(sales):
    def firings(statement):
        plan = sales.value(f"EXPLAIN (ANALYZE, FORMAT JSON) {statement}")[0]
        return sum(fired["Calls"] for fired in plan["Triggers"]
                   if fired["Trigger Name"].startswith("dynamic_table"))

    assert firings("INSERT INTO sales SELECT i, 1, i FROM generate_series(50, 59) i") == 0
    assert firings("UPDATE sales SET amount = amount + 1") == 0
    assert firings("DELETE FROM sales WHERE id > 55") == 0
    assert firings("WITH gone AS (DELETE FROM sales WHERE id > 52) SELECT") == 3
    assert_follows(sales)


@pytest.mark.parametrize("sales", [PARTITIONS], indirect=True, ids=["partitioned"])
@pytest.mark.parametrize("when, tables", [("BEFORE", "sales"), ("AFTER", "even, shops_copy")])
def test_a_refresh_inside_a_truncate_rebuilds(sales, when, tables):
    sales.execute("CREATE TABLE shops_copy AS TABLE shops; CREATE TABLE other ()")
    query = "SELECT shop, count(*) FROM sales LEFT JOIN shops_copy s ON s.id = shop GROUP BY 1"
    sales.create("counts", query)
    sales.execute(trigger(f"{when} TRUNCATE ON other", """
        INSERT INTO sales SELECT -i, 1, 1 FROM generate_series(1, 9) i;
        PERFORM dynamic_table.refresh('counts'); RETURN NULL"""))
    sales.execute(f"TRUNCATE {tables}, other")
    sales.assert_refresh("counts", query, "REINITIALIZE")


def test_a_row_copied_without_its_last_column_takes_the_sources_default(quick_db):
    quick_db.execute("""CREATE TABLE old AS SELECT 1 AS k; ALTER TABLE old ADD x int;
                        CREATE TABLE t (k int); ALTER TABLE t ADD x int DEFAULT 5""")
    quick_db.create("copied", "TABLE t")
    quick_db.execute("INSERT INTO t TABLE old")
    quick_db.assert_refresh("copied", "TABLE t", "INCREMENTAL")


def test_a_virtual_generated_column(quick_db):
    if quick_db.connection.server_version < 180000:
        pytest.skip("PostgreSQL 18 has the first virtual columns")
    query = "SELECT twice, count(*) FROM t GROUP BY 1"
    quick_db.execute("CREATE TABLE t (x int, twice int GENERATED ALWAYS AS (x * 2) VIRTUAL)")
    quick_db.create("d", query)
    quick_db.execute("INSERT INTO t VALUES (1), (2); UPDATE t SET x = 3 WHERE x = 1")
    quick_db.assert_refresh("d", query, "INCREMENTAL")
    quick_db.execute("ALTER TABLE t ALTER twice SET EXPRESSION AS (x + x + 1)")
    quick_db.assert_refresh("d", query, "REINITIALIZE")
