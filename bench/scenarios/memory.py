"""The private memory of one huge transaction, and of the refresh that follows it."""
import time
from concurrent.futures import ThreadPoolExecutor

from support.cluster import Cluster
from support.database import Database

from ..measure import Options, print_table, private_megabytes

QUERY = """SELECT k, count(*) AS rows, sum(x) AS total, max(x) AS most
           FROM events JOIN kinds USING (kind) GROUP BY k"""
WORK_MEM = 16


def peak_megabytes(db: Database, statement: str) -> tuple[float, float]:
    """In a new process, above what it had at first. The second figure is the seconds taken."""
    with db.connect() as session, ThreadPoolExecutor() as pool:
        session.execute(f"SET work_mem = '{WORK_MEM}MB'")
        pid = session.value("SELECT pg_backend_pid()")
        start, began = private_megabytes(pid), time.perf_counter()
        peak, done = start, pool.submit(session.execute, statement)
        while not done.done():
            peak = max(peak, private_megabytes(pid))
            time.sleep(0.01)
        done.result()
        return peak - start, time.perf_counter() - began


def inserts(table: str, rows: int, each: int) -> str:
    """One transaction. From a function in FROM, the rows would be stored first."""
    return f"""DO $$ BEGIN FOR low IN 1 .. {rows} BY {each} LOOP
                   INSERT INTO {table} SELECT i / 20, i % 100, i
                   FROM (SELECT generate_series(low, least(low + {each} - 1, {rows})) AS i) s;
               END LOOP; END $$"""


def run(_cluster: Cluster, db: Database, options: Options) -> None:
    db.execute("CREATE TABLE kinds AS SELECT generate_series(0, 99) AS kind")
    rows = []
    for changes in (options.size, 10 * options.size):
        db.execute("CREATE TABLE events (k int, kind int, x bigint)")
        db.execute("CREATE TABLE untracked (LIKE events)")
        # Any such trigger has PostgreSQL queue an event for each row.
        db.execute("CREATE TRIGGER idle AFTER INSERT ON untracked FOR EACH ROW "
                   "EXECUTE FUNCTION dynamic_table.change_tracking()")
        db.create("totals", QUERY, "REFRESH_MODE = INCREMENTAL WAREHOUSE = local")
        queue, _ = peak_megabytes(db, inserts("untracked", changes, changes))
        one, _ = peak_megabytes(db, inserts("events", changes, changes))
        db.refresh("totals")
        many, _ = peak_megabytes(db, inserts("events", changes, 10_000))
        rows.append((f"{changes:,}", many, one, queue,
                     *peak_megabytes(db, "ALTER DYNAMIC TABLE totals REFRESH")))
        assert changes == db.value("SELECT max(changes_read) FROM dynamic_table.refresh_history")
        db.assert_matches("totals", QUERY)
        db.execute("DROP TABLE totals, events, untracked")
    print(f"work_mem is {WORK_MEM} MB, and the warehouse is local.")
    print_table(("changes", "writer, many statements, MB", "one statement, MB",
                 "an idle trigger, MB", "refresh, MB", "refresh, s"), rows)
