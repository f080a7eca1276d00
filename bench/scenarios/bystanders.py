"""pgbench's own workload on tables that are not tracked, with the library loaded and without."""
import statistics
from collections import defaultdict

from support.cluster import Cluster
from support.database import Database

from ..measure import Options, in_turn, print_table, transactions_a_second

WORKLOADS = {"read and write": "--builtin=tpcb-like", "read only": "--builtin=select-only"}


def run(cluster: Cluster, db: Database, options: Options) -> None:
    db.execute("CREATE TABLE other AS SELECT 1 AS x")
    db.create("totals", "SELECT sum(x) FROM other", "TARGET_LAG = '1 second'")
    cluster.run("pgbench", "--initialize", "--scale=10", "--quiet", db.name)
    libraries = ("", "dynamic_table")
    rates: dict[tuple[str, str], list[float]] = defaultdict(list)
    for number in range(2 * options.rounds):
        for library in in_turn(libraries, number):
            cluster.start({"shared_preload_libraries": library})
            for workload, argument in WORKLOADS.items():
                rates[workload, library].append(transactions_a_second(cluster, db, argument))

    def summary(values: list[float]) -> str:
        return f"{statistics.median(values):,.0f} ({min(values):,.0f} to {max(values):,.0f})"

    print_table(("transactions a second", "not loaded", "loaded"),
                [[workload, *(summary(rates[workload, library]) for library in libraries)]
                 for workload in WORKLOADS])
