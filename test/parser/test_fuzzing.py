"""The parser fuzzer's brief run."""
from support.outcome import assert_refused, error_of
from syntax_fuzzer.checks import Fuzzer


def test_statements_and_lags(db):
    fuzzer = Fuzzer(db)
    for seed in range(1, 151):
        fuzzer.run(seed)
    assert len(fuzzer.counts) == 6 and min(fuzzer.counts.values()) >= 150, fuzzer.counts


def test_huge_statements_in_snowflakes_sql_are_refused(db):
    db.execute("SET dynamic_table.dialect = snowflake")
    doubling = "".join(f", a{i} + a{i} AS a{i + 1}" for i in range(40))
    for text in ("SELECT " + "1," * 500001, "SELECT " + "[" * 1001, "SELECT 1 AS a0" + doubling,
                 "SELECT " + "(" * 30 + "'a'" + " LIKE ANY ('a', 'b'))::text" * 30):
        assert_refused(db, text, "54001", "too large to translate")


def test_the_bracket_past_the_limit_is_pointed_at_in_a_later_statement(db):
    db.execute("SET dynamic_table.dialect = snowflake")
    start = "SELECT 'é'; CREATE TASK t AS SELECT " + "(" * 1000
    error = error_of(db, start + "(1" + ")" * 1001)
    assert (error.code, error.position) == ("54001", len(start) + 1)
