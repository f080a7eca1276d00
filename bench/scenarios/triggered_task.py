"""How long after a write's commit the body of a task that its stream triggers starts."""
import random
import statistics
import time

from support.cluster import Cluster
from support.database import Database
from support.waiting import wait_until

from ..measure import Options, print_table

TARGET_MS = 200


def run(_cluster: Cluster, db: Database, options: Options) -> None:
    # Each event has the time of its insert, which is just before its commit.
    db.execute("""CREATE TABLE events (at timestamptz DEFAULT clock_timestamp());
                  CREATE TABLE delays (delay interval);
                  CREATE STREAM changes ON TABLE events;
                  CREATE TASK t WHEN system$stream_has_data('changes')
                      AS INSERT INTO delays SELECT clock_timestamp() - at FROM changes;
                  ALTER TASK t RESUME""")
    events = 10 * options.rounds
    for count in range(1, events + 1):
        time.sleep(random.uniform(0, 0.2))
        db.execute("INSERT INTO events DEFAULT VALUES")
        wait_until(lambda: len(db.rows("TABLE delays")) == count, "the task has run")
    delays = [1000 * delay.total_seconds() for delay, in db.rows("TABLE delays")]
    within = sum(delay <= TARGET_MS for delay in delays)
    print_table(["commits", "median (ms)", "most (ms)", f"within {TARGET_MS} ms"],
                [[str(events), statistics.median(delays), max(delays), f"{within / events:.0%}"]])
