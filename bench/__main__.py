"""Runs benchmark scenarios, each on a new private cluster: make bench ARGS='shop --size 100000'."""
import argparse
import importlib
import os
import pkgutil

from support.cluster import Cluster

from . import scenarios
from .measure import Options

# The same for both sides. Commits don't wait for the disk, which would time the disk.
SETTINGS = {"shared_buffers": "2GB", "work_mem": "64MB", "maintenance_work_mem": "256MB",
            "max_wal_size": "16GB", "wal_level": "replica", "fsync": "on",
            "synchronous_commit": "off"}


def main() -> None:
    names = [module.name for module in pkgutil.iter_modules(scenarios.__path__)]
    parser = argparse.ArgumentParser(prog="make bench ARGS=", description=__doc__)
    parser.add_argument("scenarios", nargs="*", help=f"some of {', '.join(names)}; default all")
    parser.add_argument("--size", type=int, default=1_000_000, help="rows in the largest table")
    parser.add_argument("--changes", type=int, default=1000, help="changed rows in a round")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--only", default="", help="a regular expression for the queries to run")
    arguments = parser.parse_args()
    if unknown := set(arguments.scenarios) - set(names):
        parser.error(f"no such scenario: {', '.join(unknown)}")
    if min(arguments.changes, arguments.rounds) < 1 or arguments.size < 10:
        parser.error("--changes and --rounds must be positive, and --size at least 10")
    options = Options(arguments.size, arguments.changes, arguments.rounds, arguments.only)

    for name in arguments.scenarios or names:
        scenario = importlib.import_module(f"{scenarios.__name__}.{name}")
        with Cluster(SETTINGS) as cluster:
            cluster.start()
            with cluster.create_database() as db:
                print(f"\n## {name}\n\n{scenario.__doc__}\n"
                      f"PostgreSQL {db.value('SHOW server_version')}, {os.cpu_count()} cores.",
                      flush=True)
                scenario.run(cluster, db, options)


if __name__ == "__main__":
    main()
