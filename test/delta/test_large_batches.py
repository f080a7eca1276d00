"""Batches with enough rows to be sorted by radix, to span index pages and to spill."""
import pytest

# Each has negative values or long common prefixes, and equal keys that are far apart in the delta.
KEYS = [
    ["(n - 900)::smallint"],
    ["n * 1000003 - 900000000"],
    ["(n - 900)::bigint << 50"],
    ["date '2000-01-01' + (n - 900)"],
    ["timestamp '2000-01-01' + (n - 900) * interval '1 day 1 second'"],
    ["(lpad(to_hex(n % 50), 16, '8') || lpad(to_hex(n), 16, 'f'))::uuid"],
    ["n % 2 = 0", "repeat('é', n % 9)::varchar(9)", "n % 7"],
    ["repeat('x', n % 80) || n % 3"],
    ["n % 3", "coalesce(long, 'short')"],
    ["(n % 40)::numeric(6, 1)", "n % 11"],
]


def change(db, number):
    db.execute("""UPDATE items SET n = nullif((n * 7 + id) %% 1800, 5), amount = amount + 1
                  WHERE hashint4(id + %s) %% 3 = 0;
                  DELETE FROM items WHERE hashint4(id - %s) %% 11 = 0;
                  INSERT INTO items SELECT id + 10000 * 2 ^ %s, n / 2, amount, long
                  FROM items WHERE id %% 13 = 0""", number, number, number)


@pytest.mark.parametrize("setting", ["work_mem = '4MB'", "work_mem = '64kB'",
                                     "default_transaction_isolation = serializable"])
def test_groups_of_every_kind_of_key(quick_db, setting):
    db = quick_db
    db.execute("""CREATE TABLE items (id int PRIMARY KEY, n int, amount numeric(8, 2), long text);
                  INSERT INTO items
                  SELECT i, nullif(i % 1800, 5), i / 7.0,
                         CASE WHEN i % 20 = 0 THEN repeat(i % 3 || 'long', 900) END
                  FROM generate_series(1, 4000) i""")
    queries = []
    for keys in KEYS:
        names = ", ".join("abc"[:len(keys)])
        queries.append(f"""SELECT {names}, count(*), sum(amount)
                           FROM (SELECT amount, {', '.join(keys)} FROM items) t (amount, {names})
                           GROUP BY {names}""")
    # These have several rows under one key of the index.
    queries += ["SELECT n % 5 AS n FROM items",
                """SELECT * FROM (SELECT n % 9 AS k, id, rank() OVER (PARTITION BY n % 9
                                                                      ORDER BY amount, id)
                                  FROM items) t WHERE rank <= 200"""]
    for number, query in enumerate(queries):
        db.create(f"t{number}", query, "REFRESH_MODE = INCREMENTAL WAREHOUSE = local")
    db.execute(f"SET {setting}")

    with db.connect() as reader:
        for round_number in range(3):
            # In this round the index keeps the entries of old versions.
            reader.execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT" if round_number == 0
                           else "COMMIT" if round_number == 2 else "SELECT")
            change(db, round_number)
            for number, query in enumerate(queries):
                db.assert_refresh(f"t{number}", query, "INCREMENTAL")


NUMBERS = """0 0.00 1 -1 0.5 0.0001 0.00001 -0.00010000 9999 10000 100000000.0 12345.678
             922337203685477.5807 9223372036854775807 -9223372036854775808 9223372036854775808
             0.000000000000000001 0.0000000000000000001 1e18 1e19 1e300 1e-70 NaN Infinity"""


def test_sums_at_the_limits_of_64_bits(quick_db):
    db = quick_db
    db.execute("""CREATE TABLE numbers AS
                  SELECT * FROM unnest(%s::numeric[]) WITH ORDINALITY t (x, place);
                  CREATE TABLE terms (a bigint, b bigint, x numeric, whole bigint)""",
               NUMBERS.split())
    query = "SELECT a, b, sum(x), sum(whole) AS whole FROM terms GROUP BY a, b"
    db.create("sums", query)
    # With these the result serves as the state, so its bytes are those that refreshes computed.
    typed = "SELECT a, b, count(*), count(whole) AS n, sum(whole) FROM terms GROUP BY a, b"
    db.create("stored", typed)
    add = """INSERT INTO terms
             SELECT a.place, b.place, {0}, CASE WHEN abs({0} + 0.5) < 2::numeric ^ 63 THEN {0} END
             FROM numbers a, numbers b, generate_series(1, {1})"""
    for statement in [add.format("a.x", 1), add.format("b.x", 3), add.format("-a.x", 1),
                      "DELETE FROM terms USING numbers WHERE b = place AND terms.x = numbers.x"]:
        db.execute(statement)
        for table, definition in [("sums", query), ("stored", typed)]:
            db.assert_refresh(table, definition, "INCREMENTAL")
            assert db.value(f"""SELECT bool_and(t *= q) FROM {table} t
                                JOIN ({definition}) q USING (a, b)""")


@pytest.mark.parametrize("work_mem", ["4MB", "64kB"])
def test_long_runs_of_inserts(quick_db, work_mem):
    db = quick_db
    db.execute(f"SET work_mem = '{work_mem}'; CREATE TABLE events (n int, note text)")
    queries = {"inverses": "SELECT 1000000 / n AS inverse, note FROM events",
               "totals": "SELECT inverse, count(*), max(note) FROM inverses GROUP BY 1",
               "pairs": "SELECT a.n FROM events a JOIN events b ON a.n = b.n + 10",
               "firsts": "SELECT DISTINCT ON (n) * FROM events ORDER BY n, note"}
    for table, query in queries.items():
        db.create(table, query, "REFRESH_MODE = INCREMENTAL WAREHOUSE = local")
    db.execute("""CREATE EXTENSION amcheck;
                  CREATE UNIQUE INDEX ON firsts (n);
                  CREATE INDEX ON firsts (note);
                  CREATE INDEX ON inverses (nullif(inverse, 500) DESC, (note::name)) INCLUDE (note);
                  CREATE INDEX ON inverses (repeat(note, 200));
                  CREATE INDEX ON inverses (note) WHERE inverse > 600""")

    def add(number):
        return f"""INSERT INTO events
                   SELECT n, md5(n::text) FROM generate_series(1, 3000) i, abs({number}) n;"""

    # The identical rows come late, and then early. A zero that came and went must not be divided.
    for statements in [add("i % 2000 + 1"), add("i % 10 + 1"),
                       add("i - 2500") + "DELETE FROM events WHERE n % 100 = 0",
                       "DELETE FROM events WHERE n % 2 = 0"]:
        db.execute(statements)
        for table, query in queries.items():
            db.assert_refresh(table, query)
        db.execute("""SELECT bt_index_check(indexrelid, heapallindexed => true) FROM pg_index
                      WHERE indrelid = ANY (%s::regclass[])""", list(queries))


@pytest.mark.parametrize("query", ["SELECT n % 700 AS n, note FROM items",
                                   "SELECT id, n, note FROM items",
                                   "SELECT n / 2.0 AS half, max(note) FROM items GROUP BY 1"])
def test_a_recomputation_that_spills_writes_only_what_differs(quick_db, query):
    db = quick_db
    db.execute("""CREATE TABLE items (id int PRIMARY KEY, n int, note text);
                  INSERT INTO items
                  SELECT i, i % 9000, CASE WHEN i % 999 = 0 THEN repeat('long', 30000)
                                           WHEN i % 3 > 0 THEN md5((i % 5)::text) END
                  FROM generate_series(1, 30000) i""")
    db.create("result", query, "REFRESH_MODE = FULL WAREHOUSE = local")
    before = db.multiset(query)
    db.execute("""SET work_mem = '64kB';
                  UPDATE items SET note = 'new' WHERE id % 7 = 0;
                  DELETE FROM items WHERE id % 11 = 0""")
    db.assert_refresh("result", query, "FULL")
    written = db.value("""SELECT count(*) FROM result
                          WHERE age(xmin) = (SELECT min(age(xmin)) FROM result)""")
    assert written == (db.multiset(query) - before).total()


def test_nulls_take_little_room_on_disk(quick_db):
    db = quick_db
    columns = ", ".join(f"c{number} int" for number in range(200))
    db.execute(f"CREATE TABLE wide ({columns}); INSERT INTO wide SELECT generate_series(1, 10000)")
    db.create("result", "TABLE wide", "REFRESH_MODE = FULL WAREHOUSE = local")
    db.execute("UPDATE wide SET c1 = 1 WHERE c0 = 1; SET temp_file_limit = '4MB'")
    db.assert_action("result", "FULL")
    db.execute("RESET temp_file_limit")
    db.assert_matches("result", "TABLE wide")
