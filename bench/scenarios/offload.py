"""Four clients write under a summary with a lag of 1 s, kept on the primary or on a subscriber."""
import os
import re
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from support.cluster import Cluster
from support.database import Database
from support.replication import subscribe, wait_for_copy
from support.waiting import wait_until

from ..measure import Options, print_table

SECONDS = 10
SCHEMA = "CREATE TABLE readings (id bigserial PRIMARY KEY, sensor int, taken timestamptz)"
WRITE = "INSERT INTO readings (sensor, taken) VALUES (random() * 1000, clock_timestamp());"
SUMMARY = "SELECT sensor, count(*) AS readings, max(taken) AS latest FROM readings GROUP BY 1"
# The writes never pause, so this is how far the summary trails them. Both servers share a clock.
LAG_MS = "SELECT 1000 * extract(epoch FROM clock_timestamp() - max(latest))::float8 FROM summary"


def measure(cluster: Cluster, primary: Database, host: Database | None) -> list[str | float]:
    """Transactions a second, and the median and worst lag of the summary in the host."""
    if host:
        host.create("summary", SUMMARY, "TARGET_LAG = '1 second' REFRESH_MODE = INCREMENTAL")
    script = Path(cluster.host, "load.sql")
    script.write_text(WRITE)
    lags = []
    with ThreadPoolExecutor() as threads:
        load = threads.submit(cluster.run, "pgbench", "--no-vacuum", "--protocol=prepared",
                              "--client=4", f"--time={SECONDS}", f"--file={script}", primary.name)
        while not load.done():
            if host and (lag := host.value(LAG_MS)) is not None:
                lags.append(lag)
            time.sleep(0.037)
    [rate] = re.findall(r"tps = (\d+)", load.result())
    if not host:
        return [f"{int(rate):,}", "", ""]
    expected = primary.multiset(SUMMARY)
    read = host.multiset
    wait_until(lambda: read("TABLE summary") == expected, "the summary has caught up")
    host.execute("DROP TABLE summary")
    return [f"{int(rate):,}", sorted(lags)[len(lags) // 2], max(lags)]


def new_primary(cluster: Cluster, extension: bool) -> Database:
    db = cluster.create_database(extension)
    db.execute(SCHEMA)
    return db


def run(cluster: Cluster, db: Database, _options: Options) -> None:
    settings = {name: db.value(f"SHOW {name}")
                for name in ("shared_buffers", "work_mem", "fsync", "synchronous_commit")}
    cluster.start({"wal_level": "logical"})
    with new_primary(cluster, False) as primary:
        rows = [("no pipeline", *measure(cluster, primary, None))]
    with new_primary(cluster, True) as primary:
        rows.append(("on the primary", *measure(cluster, primary, primary)))
    with new_primary(cluster, False) as primary, Cluster(settings) as second:
        second.start()
        with new_primary(second, True) as subscriber:
            primary.execute("CREATE PUBLICATION everything FOR TABLE readings")
            subscribe(subscriber, primary)
            wait_for_copy(subscriber)
            rows.append(("on a subscriber", *measure(cluster, primary, subscriber)))
    print_table(("pipeline", "transactions a second", "median lag, ms", "worst lag, ms"), rows)
    print(f"\nBoth servers share this machine's {os.cpu_count()} cores.")
