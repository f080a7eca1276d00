"""Clients that share server connections through PgBouncer, a transaction at a time."""
import os
import shutil
import signal
from pathlib import Path

import psycopg
import pytest
from support.database import Database
from support.scheduling import FAST, wait_for_refresh
from support.waiting import wait_until

QUERY = "SELECT k, sum(x) AS total FROM source GROUP BY k"
SESSION = """SELECT pg_backend_pid(), current_user, pg_my_temp_schema(),
                    (SELECT count(*) FROM pg_locks
                     WHERE pid = pg_backend_pid() AND locktype <> 'virtualxid'
                       AND relation IS DISTINCT FROM 'pg_locks'::regclass
                       AND relation IS DISTINCT FROM 'pg_settings'::regclass),
                    ARRAY(SELECT name || setting FROM pg_settings)"""


@pytest.fixture
def connect(cluster, db):
    """Opens clients of a pool that has two server connections, and takes them in turns."""
    db.execute("CREATE TABLE source AS SELECT 1 AS k, 10 AS x")
    home = Path(cluster.host, f"pgbouncer-{db.name}")
    cluster.run("mkdir", str(home))
    (home / "ini").write_text(f"""
        [databases]
        {db.name} = host={cluster.host} port=5432 user=postgres
        [pgbouncer]
        unix_socket_dir = {home}
        listen_port = 5432
        auth_type = any
        pool_mode = transaction
        default_pool_size = 2
        server_round_robin = 1
        logfile = {home}/log
        pidfile = {home}/pid
        """)
    program = shutil.which("pgbouncer", path=f"{os.environ['PATH']}:/usr/sbin")
    cluster.run(program, "--daemon", "--quiet", str(home / "ini"))
    pid = int(wait_until(lambda: (home / "pid").exists() and (home / "pid").read_text()))
    try:
        wait_until((home / ".s.PGSQL.5432").exists)
        with Database(str(home), db.name) as first, Database(str(home), db.name) as second:
            first.execute("BEGIN")
            second.execute("SELECT")
            first.execute("COMMIT")
        yield lambda: Database(str(home), db.name)
    finally:
        os.kill(pid, signal.SIGTERM)


def test_each_statement_may_get_another_connection(connect):
    client = connect()
    sessions = sorted(client.rows(SESSION) + client.rows(SESSION))
    assert sessions[0][0] != sessions[1][0]

    client.create("totals", QUERY)
    for _ in range(3):  # three statements a round, so the refreshes alternate
        client.execute("INSERT INTO source VALUES (1, 1), (2, 2)")
        client.assert_refresh("totals", QUERY, "INCREMENTAL")
    client.execute(f"ALTER DYNAMIC TABLE totals SET {FAST}")
    client.execute("DELETE FROM source WHERE k = 2")
    wait_for_refresh(client, "totals")
    assert client.rows("TABLE totals") == [(1, 13)]
    client.execute("DROP DYNAMIC TABLE totals")
    # The next client of either connection inherits no lock, role, setting or temporary table.
    assert sorted(client.rows(SESSION) + client.rows(SESSION)) == sessions


def test_a_rolled_back_write_does_not_reach_the_next_client(connect):
    holder, first, second = connect(), connect(), connect()
    first.create("totals", QUERY)
    holder.execute("BEGIN")  # the others now share one connection
    first.execute("BEGIN; INSERT INTO source VALUES (7, 7); REFRESH DYNAMIC TABLE totals;"
                  "INSERT INTO source VALUES (8, 8); ROLLBACK")
    second.execute("INSERT INTO source VALUES (2, 2)")
    second.assert_refresh("totals", QUERY, "INCREMENTAL")
    assert first.rows("TABLE totals ORDER BY k") == [(1, 10), (2, 2)]


def test_the_extended_protocol(connect):
    with psycopg.connect(connect().dsn, autocommit=True, prepare_threshold=None) as client:
        for text in [f"CREATE DYNAMIC TABLE totals AS {QUERY}", "INSERT INTO source VALUES (1, 5)",
                     "REFRESH DYNAMIC TABLE totals"]:
            client.execute(text, binary=True)
        assert client.execute("SHOW DYNAMIC TABLES", binary=True).fetchone()[1] == "totals"
        assert client.execute("TABLE totals").fetchall() == [(1, 15)]
