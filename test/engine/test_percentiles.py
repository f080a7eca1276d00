"""Percentiles, modes, hypothetical ranks and bitwise aggregates follow the change."""
from random import Random

import psycopg2
import pytest

from support.rows_read import assert_reads_under

QUERIES = [
    """SELECT k, percentile_disc(0.5) WITHIN GROUP (ORDER BY i) AS a,
              percentile_disc(0) WITHIN GROUP (ORDER BY i) AS b,
              percentile_disc(ARRAY[1, 1 / 3.0, 0.9]) WITHIN GROUP (ORDER BY i DESC) AS c,
              percentile_cont(0.3) WITHIN GROUP (ORDER BY i) FILTER (WHERE id % 2 = 0) AS d,
              count(*)
       FROM t GROUP BY k""",
    """SELECT percentile_cont(ARRAY[0, 0.25, 0.5, 0.99, 1]) WITHIN GROUP (ORDER BY f) AS a,
              percentile_cont(0.7) WITHIN GROUP (ORDER BY f NULLS FIRST) AS b FROM t""",
    """SELECT s, percentile_cont('{0.1, 0.5}'::float8[])
                 WITHIN GROUP (ORDER BY i * interval '1 month 7 seconds' DESC)
       FROM t GROUP BY s""",
    """SELECT k, percentile_disc(0.4) WITHIN GROUP (ORDER BY s USING ~>~) AS a,
              percentile_disc(0.6) WITHIN GROUP (ORDER BY ARRAY[i, k]) AS b,
              percentile_disc('{0.2, 0.8}'::float8[]) WITHIN GROUP (ORDER BY s::varchar) AS c
       FROM t GROUP BY ROLLUP (k)""",
    # Which of several equal values is returned is not defined.
    """SELECT trim_scale(n) AS n,
              trim_scale(percentile_disc(0.5) WITHIN GROUP (ORDER BY n * i)) AS a,
              trim_scale(mode() WITHIN GROUP (ORDER BY n * k)) AS b
       FROM t GROUP BY t.n""",
    "SELECT mode() WITHIN GROUP (ORDER BY i DESC) FROM t",
    """SELECT k, mode() WITHIN GROUP (ORDER BY s) AS a,
              mode() WITHIN GROUP (ORDER BY f) FILTER (WHERE i > 3) AS b FROM t GROUP BY k""",
    """SELECT id, (SELECT percentile_disc(0.5) WITHIN GROUP (ORDER BY i) FROM t WHERE k = o.i)
       FROM t o""",
    """SELECT k, rank(3, 'b') WITHIN GROUP (ORDER BY i DESC, s NULLS FIRST) AS a,
              percent_rank(k) WITHIN GROUP (ORDER BY i) FILTER (WHERE f > 1) AS b,
              cume_dist(NULL, 1.0) WITHIN GROUP (ORDER BY s, n DESC NULLS LAST) AS c
       FROM t GROUP BY ROLLUP (k)""",
    """SELECT k, bit_and(i::smallint) AS a, bit_or(i) FILTER (WHERE id % 3 = 0) AS b,
              bit_xor(i::bigint << 58) AS c, bit_xor(DISTINCT i) AS d
       FROM t GROUP BY ROLLUP (k)""",
]
LONG = "(SELECT string_agg(md5(j::text), '') FROM generate_series(1, 200) j)"
VALUES = {
    "k": ["1", "1", "1", "2", "3", "NULL"],
    "i": [*map(str, range(-3, 12)), "NULL"],
    "f": ["'NaN'", "'Infinity'", "'-Infinity'", "1e308", "-1e308", "5e-324", "NULL",
          *(str(i / 7) for i in range(20))],
    "s": ["''", "'a'", "'B'", "'b'", "NULL", LONG, f"'b' || {LONG}"],
    "n": ["1", "1.0", "1.00", "2", "2.0", "'NaN'", "NULL"],
}


def random_write(random):
    rows = f"id % {random.choice([2, 5, 17])} = {random.randrange(2)}"
    column = random.choice(list(VALUES))
    inserted = (", ".join(map(random.choice, VALUES.values()))
                for _ in range(random.choice([1, 3, 40])))
    return random.choice([
        *2 * [f"INSERT INTO t ({', '.join(VALUES)}) VALUES ({'), ('.join(inserted)})"],
        f"UPDATE t SET {column} = {random.choice(VALUES[column])} WHERE {rows}",
        f"DELETE FROM t WHERE {random.choice([rows, rows, 'k = 1', 'i > 2', 'i < 5'])}"])


def test_random_writes(quick_db):
    """The first tables are built empty, and the others when there are rows."""
    db = quick_db
    random = Random(1)
    db.execute("CREATE TABLE t (id serial, k int, i int, f float8, s text, n numeric)")
    tables = {}
    for turn in range(16):
        if turn in (0, 10):
            for query in QUERIES:
                tables[name := f"result_{len(tables)}"] = query
                db.create(name, query)
                assert "again." not in db.value("SELECT dynamic_table.explain(%s)", name)
        db.execute("DELETE FROM t" if turn == 14 else
                   ";".join(random_write(random) for _ in range(3)))
        for name, query in tables.items():
            db.assert_refresh(name, query)


def test_a_value_keeps_the_representation_of_a_row_that_is_there(quick_db):
    db = quick_db
    query = "SELECT k, percentile_disc(0.5) WITHIN GROUP (ORDER BY x) FROM t GROUP BY k"
    db.execute("CREATE TABLE t (k numeric, x float8); INSERT INTO t VALUES (1.0, 0)")
    db.create("median", query)
    db.execute("INSERT INTO t VALUES (1.00, '-0')")
    db.assert_action("median")
    db.execute("DELETE FROM t WHERE scale(k) = 1")
    db.assert_refresh("median", query, "INCREMENTAL")


def test_other_types_under_an_ordinary_owner(quick_db):
    db = quick_db
    if not db.rows("SELECT FROM pg_collation WHERE collname = 'und-x-icu'"):
        pytest.skip("the server was built without ICU")
    db.execute("""CREATE EXTENSION citext;
                  CREATE COLLATION folded (provider = icu, locale = 'und-u-ks-level2',
                                           deterministic = false);
                  CREATE DOMAIN amount AS float4 NOT NULL;
                  CREATE TYPE mood AS ENUM ('sad', 'fine', 'glad');
                  CREATE ROLE statistician; GRANT ALL ON SCHEMA public TO statistician;
                  SET ROLE statistician;
                  CREATE TABLE t (id serial, k citext, s text COLLATE folded, a amount, m mood)""")
    query = """SELECT lower(k), lower(percentile_disc(0.5) WITHIN GROUP (ORDER BY s)) AS s,
                      lower(mode() WITHIN GROUP (ORDER BY s)) AS most, sum(a), bit_or(id),
                      percentile_disc(ARRAY[0.3, 0.8]) WITHIN GROUP (ORDER BY a)
                          FILTER (WHERE m > 'sad') AS a,
                      percentile_cont(0.5) WITHIN GROUP (ORDER BY a) AS middle,
                      percentile_disc(0.5) WITHIN GROUP (ORDER BY m) AS m
               FROM t GROUP BY k"""
    try:
        db.create("result", query)
        for turn in range(5):
            db.execute("""DELETE FROM t WHERE id %% 3 = %s;
                          INSERT INTO t (k, s, a, m)
                          SELECT substr('xXyYzuv', 1 + i %% 7, 1), substr('aBAbc', 1 + i %% 5, 1),
                                 i / 4.0, (enum_range(NULL::mood))[i %% 4]
                          FROM generate_series(1, 6 + 4 * %s) i""", turn % 3, turn)
            db.assert_refresh("result", query, "INCREMENTAL")
    finally:
        db.execute("RESET ROLE; DROP OWNED BY statistician CASCADE; DROP ROLE statistician")


@pytest.mark.parametrize("fraction", ["k / 4.0", "NULL::float8", "'{0.5, NULL}'::float8[]",
                                      "'{{0.1}, {0.9}}'::float8[]", "'{}'::float8[]"])
def test_other_fractions_are_recomputed(quick_db, fraction):
    db = quick_db
    query = f"SELECT k, percentile_disc({fraction}) WITHIN GROUP (ORDER BY x) FROM t GROUP BY k"
    db.execute("CREATE TABLE t (k int, x int)")
    db.create("result", query)
    db.execute("INSERT INTO t SELECT i % 3, i FROM generate_series(1, 20) i")
    db.assert_refresh("result", query, "INCREMENTAL")


def test_a_fraction_out_of_range_is_an_error(quick_db):
    quick_db.execute("CREATE TABLE t AS SELECT 1 AS x")
    with pytest.raises(psycopg2.errors.NumericValueOutOfRange, match="not between 0 and 1"):
        quick_db.create("result", "SELECT percentile_cont(50) WITHIN GROUP (ORDER BY x) FROM t")


@pytest.mark.parametrize("call", [
    "percentile_cont(ARRAY[0.5, 0.99]) WITHIN GROUP (ORDER BY x), count(*)",
    "percentile_disc(0.25) WITHIN GROUP (ORDER BY x::text DESC)",
    "mode() WITHIN GROUP (ORDER BY x)",
    "rank(0.3) WITHIN GROUP (ORDER BY x), bit_or(id)"])
def test_one_large_group_costs_only_its_change(quick_db, call):
    db = quick_db
    query = f"SELECT lower(k), {call} FROM t GROUP BY 1"
    db.execute("""CREATE TABLE t AS SELECT i AS id, 'K' AS k, sin(i) AS x
                  FROM generate_series(1, 10000) i""")
    db.create("result", query)
    db.execute("""DELETE FROM t WHERE id % 3000 = 0 OR x = (SELECT min(x) FROM t);
                  UPDATE t SET x = 2 + id WHERE id % 3000 = 1;
                  INSERT INTO t SELECT -i, 'k', cos(i) FROM generate_series(1, 4) i""")
    assert_reads_under(db, "result", query, 500)
