"""A search by the partition key finds the right rows, however the source is partitioned."""
import pytest

# The clause of the table, and the bounds of its partitions.
SCHEMES = {
    "range": ("RANGE (k)", [f"FOR VALUES FROM ({i}) TO ({i + 2})" for i in range(0, 30, 2)]
              + ["DEFAULT"]),
    "list": ("LIST (name)", [f"FOR VALUES IN ('n{i}')" for i in range(20)] + ["DEFAULT"]),
    "hash": ("HASH (k, name)", [f"FOR VALUES WITH (MODULUS 12, REMAINDER {i})" for i in range(12)]),
    "expression": ("LIST ((k % 5))", [f"FOR VALUES IN ({i})" for i in range(5)] + ["DEFAULT"]),
}
QUERIES = [
    "SELECT k, name, max(x), sum(x::float8) FROM t GROUP BY k, name",
    "SELECT k % 5 AS rest, min(x) FROM t GROUP BY 1",
    "SELECT u.y, t.* FROM u JOIN t USING (k, name) WHERE t.k <> 3",
    "SELECT u.*, t.x FROM u LEFT JOIN t ON t.k = u.k::bigint AND t.name = u.name AND t.x > u.y",
    "SELECT u.y, t.x FROM u FULL JOIN t USING (k, name)",
    "SELECT * FROM u WHERE NOT EXISTS (SELECT FROM t WHERE t.k % 5 = u.k AND t.x = u.y)",
    "SELECT a.x, b.x AS other, y FROM u JOIN t a USING (k) JOIN t b ON b.k = a.x AND b.x = y",
]
ROW = "nullif(i % 33, 32), 'n' || nullif(i % 22, 21), i % 41"


@pytest.mark.parametrize("is_indexed", [False, True])
@pytest.mark.parametrize("scheme", SCHEMES)
def test_searches(quick_db, scheme, is_indexed):
    db = quick_db
    clause, (first, *rest) = SCHEMES[scheme]
    db.execute(f"""
        CREATE TABLE t (k int, name varchar, x int) PARTITION BY {clause};
        CREATE TABLE nested (x int, name varchar, k int) PARTITION BY RANGE (x);
        CREATE TABLE low PARTITION OF nested FOR VALUES FROM (0) TO (20);
        CREATE TABLE high PARTITION OF nested DEFAULT;
        ALTER TABLE t ATTACH PARTITION nested {first}""")
    for number, bounds in enumerate(rest):
        db.execute(f"CREATE TABLE t_{number} PARTITION OF t {bounds}")
    if is_indexed:
        db.execute("CREATE INDEX ON t (k, name)")
    db.execute(f"""INSERT INTO t SELECT {ROW} FROM generate_series(1, 2000) i;
                   CREATE TABLE u (k int, name text, y int);
                   INSERT INTO u SELECT {ROW} FROM generate_series(1, 200, 3) i;
                   ANALYZE t, u""")
    for number, query in enumerate(QUERIES):
        db.create(f"result_{number}", query)
    for key in (0, 7, 31):
        db.execute(f"""UPDATE t SET k = nullif(k + 1, 32) WHERE k = {key} AND x IN (0, 9, 40);
                       DELETE FROM t WHERE k = {key} AND x > 35;
                       UPDATE u SET y = y + 1 WHERE k IN ({key}, {key} + 1)""")
        for number, query in enumerate(QUERIES):
            db.assert_refresh(f"result_{number}", query, "INCREMENTAL")
