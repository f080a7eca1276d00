"""A purge by purge_before takes all the raw rows that it can, and changes no total."""
import pytest
from support.scheduling import status

DAILY = "SELECT at::date AS day, sum(x) AS total FROM {} GROUP BY 1"
OLD = "FROZEN WHERE (day < current_date - 30)"


def make_events(db, kind="timestamptz", times="now() - interval '40 days', now()"):
    db.execute(f"""CREATE TABLE events AS
                   SELECT at::{kind}, 1 AS x FROM generate_series({times}, '20 min') at""")


def purge(db, zone="UTC"):
    """Purges from a session in that zone, and returns the latest time that went."""
    db.refresh("t")
    rows = db.multiset("TABLE t")
    with db.connect() as other:
        other.execute("SET TimeZone = %s", zone)
        latest = other.value("""
            WITH gone AS (DELETE FROM events
                          WHERE at < (SELECT purge_before FROM dynamic_table.tables
                                      WHERE name = 't') RETURNING at)
            SELECT max(at)::text FROM gone""")
    db.assert_action("t", ("INCREMENTAL", "FULL"))
    assert db.multiset("TABLE t") == rows
    return latest


@pytest.mark.parametrize("kind", ["timestamptz", "timestamp", "date"])
@pytest.mark.parametrize("own, other", [("Etc/GMT+12", "Pacific/Kiritimati"),
                                        ("Asia/Kathmandu", "Etc/GMT+12")])
def test_any_time_zone(quick_db, kind, own, other):
    db = quick_db
    db.execute("SET TimeZone = %s", own)
    make_events(db, kind)
    db.create("t", DAILY.format("events"), OLD)
    if kind == "timestamptz":
        assert status(db, "t", "purge_before = frozen_as_of::date - 30")
    assert db.value("SELECT %s::timestamptz > now() - interval '34 days'", purge(db, other))


@pytest.mark.parametrize("value, bound, expected", [
    ("at::date", "< '2024-03-11'", "2024-03-11 04:00+00"),
    ("at::date", "<= '2024-03-09'", "2024-03-10 05:00+00"),
    ("at::timestamp", "< '2024-03-10 02:30'", "2024-03-10 07:00+00"),
    ("at::timestamp", "< '2024-11-03 01:30'", "2024-11-03 05:30+00"),
    ("date_trunc('hour', at::timestamp)", "< '2024-11-03 01:30'", "2024-11-03 07:00+00"),
    ("date_trunc('month', at)", "< '2024-03-10'", "2024-04-01 04:00+00"),
    ("date_trunc('day', at, 'Asia/Tokyo')", "< '2024-03-09 15:00+00'", "2024-03-09 15:00+00"),
    ("(at AT TIME ZONE 'Europe/Berlin')::date", "< '2024-11-03'", "2024-11-02 23:00+00"),
    ("(at - interval '6 hours')::date", "< '2024-11-03'", "2024-11-03 10:00+00"),
    ("date_bin('15 min', at, '2001-01-01')", "< '2024-11-03 05:20+00'", "2024-11-03 05:30+00"),
])
def test_daylight_saving_and_other_buckets(quick_db, value, bound, expected):
    db = quick_db
    db.execute("SET TimeZone = 'America/New_York'")
    make_events(db, times=f"timestamptz '{expected}' - interval '2 days',"
                          f" timestamptz '{expected}' + interval '2 days'")
    db.create("t", f"SELECT {value} AS b, sum(x) FROM events GROUP BY 1",
              f"FROZEN WHERE (b {bound})")
    assert status(db, "t", f"purge_before = '{expected}'")
    assert purge(db)


def test_pipeline_with_a_time_zone_for_each_table(quick_db):
    db = quick_db
    make_events(db)
    db.execute("SET TimeZone = 'Etc/GMT-14'")
    db.create("hourly", """SELECT date_trunc('hour', at::timestamp) AS at, sum(x) AS x
                           FROM events GROUP BY 1""", "TARGET_LAG = DOWNSTREAM")
    db.execute("SET TimeZone = 'Etc/GMT+12'; CREATE VIEW hours AS TABLE hourly")
    db.create("t", DAILY.format("hours"), OLD)
    assert status(db, "t", "purge_before AT TIME ZONE 'Etc/GMT-14' = current_date - 30")
    assert purge(db)


@pytest.mark.parametrize("query, predicate, is_known", [
    ("TABLE d", "day < current_date - 30 OR total IS NULL", True),
    ("TABLE d", "day + 30 < current_date", True),
    ("TABLE d UNION ALL SELECT at::date, x FROM events", None, True),
    ("SELECT day, total FROM d LEFT JOIN (VALUES (1)) v (total) USING (total)", None, True),
    ("SELECT day, sum(total) OVER (PARTITION BY day) FROM d", None, True),
    ("SELECT day, sum(total) OVER (ORDER BY day) FROM d", None, False),
    ("SELECT day, total / (SELECT sum(x) FROM events) FROM d", None, False),
    ("SELECT a.day, b.total FROM d a JOIN d b ON b.day = a.day - 1", None, False),
    ("SELECT day FROM (VALUES (1)) v (total) LEFT JOIN d USING (total)", None, False),
    ("SELECT day FROM d GROUP BY ROLLUP (day)", None, False),
    ("SELECT day FROM d ORDER BY day LIMIT 20", None, False),
    ("SELECT greatest(day, '2000-01-01') AS day FROM d", None, False),
    ("TABLE d", "day < current_date - 30 AND total > 5", False),
    ("TABLE d", "day BETWEEN '2020-01-01' AND current_date - 30", False),
    ("TABLE d", "total = 72", False),
])
def test_null_unless_the_purge_is_safe(quick_db, query, predicate, is_known):
    db = quick_db
    make_events(db)
    db.execute(f"CREATE VIEW d AS {DAILY.format('events')}")
    db.create("t", query, f"FROZEN WHERE ({predicate})" if predicate else OLD)
    assert status(db, "t", "purge_before IS NOT NULL") == is_known
    if is_known:
        assert purge(db)


@pytest.mark.parametrize("body, is_known", [
    ("RETURN (SELECT sum(x) FROM public.events WHERE at::date <= $1)", False),
    ("EXECUTE 'SELECT sum(x) FROM public.events' INTO n; RETURN n", False),
    ("RETURN (SELECT max(x) FROM public.rates)", True),
])
def test_a_functions_reads_count(quick_db, body, is_known):
    make_events(quick_db)
    function = """CREATE OR REPLACE FUNCTION f(date) RETURNS bigint STABLE LANGUAGE plpgsql
                  AS $$DECLARE n bigint; BEGIN {}; END$$"""
    quick_db.execute("CREATE TABLE rates AS SELECT 1 AS x;" + function.format("RETURN 1"))
    quick_db.create("t", f"SELECT day, f(day) FROM ({DAILY.format('events')}) d", OLD)
    assert status(quick_db, "t", "purge_before")
    quick_db.execute(function.format(body))
    assert status(quick_db, "t", "purge_before") is None
    quick_db.refresh("t")
    assert status(quick_db, "t", "purge_before IS NOT NULL") == is_known


def test_a_childs_rows_are_its_parents(quick_db):
    make_events(quick_db)
    quick_db.execute("CREATE TABLE child () INHERITS (events)")
    quick_db.create("t", "SELECT at::date AS day, (SELECT sum(x) FROM child) FROM events", OLD)
    assert status(quick_db, "t", "purge_before") is None


@pytest.mark.parametrize("source", ["shown", "copied"])
def test_null_as_soon_as_a_view_makes_the_purge_unsafe(quick_db, source):
    make_events(quick_db)
    quick_db.execute("CREATE VIEW shown AS TABLE events")
    quick_db.create("copied", "TABLE shown")
    quick_db.create("t", DAILY.format(source), OLD)
    for value, is_known in ("x + 1", True), ("sum(x) OVER (ORDER BY at)::int", False):
        quick_db.execute(f"CREATE OR REPLACE VIEW shown AS SELECT at, {value} AS x FROM events")
        assert status(quick_db, "t", "purge_before IS NOT NULL") == is_known


def test_null_without_a_region(quick_db):
    make_events(quick_db)
    quick_db.create("t", DAILY.format("events"), OLD)
    quick_db.execute("ALTER DYNAMIC TABLE t UNFREEZE")
    assert status(quick_db, "t", "purge_before") is None
