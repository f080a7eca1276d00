"""report() as Chromium shows it."""
from pathlib import Path

from browser import evaluate
from support.monitoring import AWKWARD_NAMES, create_awkward_tables, create_troubled_pipeline

MARKUP = "<b>bold</b><img src=x onerror='alert(1)'>"


def inspect(db, directory):
    page = db.value("SELECT dynamic_table.report()")
    (directory / "report.html").write_text(page)  # to look at after a failure
    seen = evaluate(directory, Path(__file__).with_name("inspect_report.js").read_text(), page)
    assert seen["faults"] == []
    assert not {"script", "img", "link", "iframe"} & set(seen["elements"])
    return seen


def test_trouble_comes_first_with_its_cause(make_cluster, tmp_path):
    db = make_cluster().create_database()
    create_troubled_pipeline(db, MARKUP)
    seen = inspect(db, tmp_path)
    assert [row[:2] for row in seen["rows"]["trouble"]] == [
        ["public.broken", "FAILING"], ["public.paused", "SUSPENDED"], ["public.late", "LATE"]]
    assert MARKUP in seen["rows"]["trouble"][0][-1] and MARKUP in seen["rows"]["failures"][0][-1]
    assert len(set(seen["fills"].values())) == len(seen["fills"]) == 5
    assert seen["lateBars"][0] > 0


def test_names_and_comments_stay_text(db, tmp_path):
    names = create_awkward_tables(db)
    seen = inspect(db, tmp_path)
    assert sorted(row[0] for row in seen["rows"]["tables"]) == sorted(
        f"{name}\n{' '.join(comment.split())}" for name, comment in zip(names, AWKWARD_NAMES))


def test_three_hundred_tables(make_cluster, tmp_path):
    db = make_cluster().create_database()
    create_troubled_pipeline(db)
    lag = "TARGET_LAG = '1 hour' REFRESH_MODE = FULL"
    for team in range(12):
        db.execute(f"CREATE SCHEMA team_{team}; SET search_path = team_{team};"
                   "CREATE TABLE events (x int); CREATE TABLE accounts (x int)")
        for index in range(18):
            inputs = ["events", "accounts", *(f"step_{n}" for n in range(index))]
            db.create(f"step_{index}", f"TABLE {inputs[index // 2]} UNION ALL"
                                       f" TABLE {inputs[(index * 7 + team) % len(inputs)]}", lag)
    db.execute("RESET search_path")
    for index in range(80):
        db.create(f"a_dashboard_with_a_name_that_goes_on_for_far_too_long_{index}", "TABLE healthy",
                  lag)
    seen = inspect(db, tmp_path)
    assert len(seen["rows"]["tables"]) == 300 and len(seen["fills"]) == 300 + 25
    assert seen["rows"]["tables"][0][0] == "public.broken"
    assert seen["topOfTables"] < 3000  # all else is within a few screens
