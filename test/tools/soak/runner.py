"""Runs the actors side by side, and judges what they leave."""
import re
from collections import Counter
from collections.abc import Callable
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from random import Random
from threading import Event

import psycopg2
from support.cluster import Cluster
from support.database import Database

from . import races, roles, workload

Step = Callable[[Database, Random], None]

# Each with its mean pause in seconds.
ACTORS: list[tuple[Step, float]] = [
    *[(workload.write, 0.02)] * 3,
    (workload.finish_prepared, 0.05),
    (workload.compare, 0.1),
    (workload.read_exactly, 0.05),
    (workload.change_shape, 0.6),
    (workload.interrupt, 0.5),
    (workload.crash, 15),
    (roles.check, 0.3),
    *[(races.redefine, 0.1), (races.inspect, 0.1)] * 2,
]
# Only DDL and those who look on, with no pause to speak of, and kills.
RACERS: list[tuple[Step, float]] = [
    *[(races.redefine, 0.002), (races.inspect, 0.002)] * 3,
    (workload.interrupt, 0.1),
]
# Serialization failures and deadlocks, kills, lock time-outs, and the writers' own duplicate keys.
TRANSIENT_ERRORS = "^(40|57|08|55P03|23505)"
# The signal is that of the failure point. The next line of the log names the statement.
ALARMS = re.compile(
    r"(?:terminated by signal (?!9\b)|lacks a row|WARNING:.*(?:leak|active)|\bXX00\d ).*\n.*")


def act(cluster: Cluster, step: Step, pause: float, random: Random, over: Event) -> Counter[str]:
    outcomes: Counter[str] = Counter()
    db = None
    while not over.wait(random.expovariate(1 / pause)):
        try:
            if db is None or db.connection.closed:
                db = cluster.connect()
            db.execute("ROLLBACK")
            step(db, random)
            outcomes[step.__name__] += 1
        except psycopg2.Error as error:
            if error.pgcode and not re.match(TRANSIENT_ERRORS, error.pgcode):
                raise
            outcomes[f"{step.__name__} {error.pgcode or 'disconnected'}"] += 1
            if db:
                db.close()
    if db:
        db.close()
    return outcomes


def run_actors(cluster: Cluster, cast: list[tuple[Step, float]], seed: int,
               seconds: float) -> Counter[str]:
    over = Event()
    with ThreadPoolExecutor(len(cast)) as pool:
        actors = [pool.submit(act, cluster, step, pause, Random(f"{seed} {number}"), over)
                  for number, (step, pause) in enumerate(cast)]
        wait(actors, seconds, FIRST_EXCEPTION)
        over.set()
    return sum((actor.result() for actor in actors), Counter())


def soak(seed: int, seconds: float, only_races: bool = False) -> Counter[str]:
    """Fails on a wrong row or an unexpected error. Returns how often each thing happened."""
    # The time-out frees those who wait for a prepared transaction at the end.
    with Cluster({"deadlock_timeout": "100ms", "lock_timeout": "2s",
                  "max_prepared_transactions": 100,
                  "log_line_prefix": "%m [%p] %b %e "}) as cluster:
        cluster.start()
        with cluster.connect() as db:
            db.execute("CREATE EXTENSION dynamic_table")
            workload.create(db)
            roles.create(db)
            races.create(db)
        try:
            outcomes = run_actors(cluster, RACERS if only_races else ACTORS, seed, seconds)
        finally:
            assert not (alarms := ALARMS.findall(cluster.log())), alarms

        cluster.crash()
        cluster.start({"dynamic_table.scheduler": "off", "lock_timeout": 0})
        with cluster.connect() as db:
            workload.finish_prepared(db, Random(seed))
            for table, (_, query) in workload.TABLES.items():
                db.refresh(table)
                db.assert_matches(table, query)
            failures = db.rows("""SELECT DISTINCT state_code, state_message
                                  FROM dynamic_table.refresh_history
                                  WHERE state = 'FAILED' AND state_code !~ %s
                                    AND (schema_name = 'public' OR state_code ^@ 'XX')
                                  UNION SELECT error_code, error_message
                                  FROM dynamic_table.task_history WHERE error_code ^@ 'XX'""",
                               TRANSIENT_ERRORS)
            assert not failures, failures
            outcomes.update(action for action, in db.rows(
                "SELECT coalesce(refresh_action, state) FROM dynamic_table.refresh_history"))
        return outcomes
