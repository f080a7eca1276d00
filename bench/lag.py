"""What the scenarios on lag share: a write load, sampling beside it, and the summary."""
import os
import re
import time
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from support.cluster import Cluster
from support.database import Database

from .measure import print_table

SECONDS = 20


def sample_under_load(cluster: Cluster, db: Database, script: str, pgbench_options: Sequence[str],
                      query: str) -> list[tuple[Any, ...]]:
    """Runs the script in pgbench, and meanwhile takes the query's one row again and again."""
    path = Path(cluster.host, "load.sql")
    path.write_text(script)
    samples = []
    with ThreadPoolExecutor() as threads:
        load = threads.submit(cluster.run, "pgbench", "--no-vacuum", "--protocol=prepared",
                              f"--time={SECONDS}", f"--file={path}", *pgbench_options, db.name)
        while not load.done():
            samples.extend(db.rows(query))
            time.sleep(0.013)  # out of step with any round period
    [rate] = re.findall(r"tps = (\d+)", load.result())
    print(f"{int(rate):,} transactions a second for {SECONDS} s, {len(samples):,} samples, "
          f"load average {os.getloadavg()[0]:.1f}.")
    return samples


def print_lags(target_ms: float, lags_ms: Mapping[str, Sequence[float]]) -> None:
    def summary(lags: Sequence[float]) -> list[float]:
        ordered = sorted(lags)
        return [100 * sum(lag <= target_ms for lag in lags) / len(lags),
                *(ordered[int(share * (len(lags) - 1))] for share in (0.5, 0.99, 1))]
    print_table(("measure", f"% within {target_ms:,.0f} ms", "median, ms", "99th percentile, ms",
                 "worst, ms"), [(name, *summary(lags)) for name, lags in lags_ms.items()])


def reported_lag_ms(table: str) -> str:
    """An SQL expression."""
    return f"""(SELECT 1000 * extract(epoch FROM current_lag)::float8 FROM dynamic_table.graph
                WHERE relid = '{table}'::regclass)"""
