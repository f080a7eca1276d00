"""The recipe for managed databases works as it is printed, and shows the subscription's delay."""
import os
import re
import subprocess

import pytest
from support import CHECKOUT
from support.scheduling import history
from support.waiting import wait_until

PAGE = CHECKOUT / "docs/guides/managed.md"
TOTALS = "SELECT name, sum({}) FROM orders JOIN customers USING (customer_id) GROUP BY 1"
SCHEMA = """
    CREATE TYPE tier AS ENUM ('plain', 'gold');
    CREATE TABLE countries (code text PRIMARY KEY);
    CREATE TABLE customers (customer_id int PRIMARY KEY, name text, tier tier,
                            country text REFERENCES countries);
    CREATE TABLE orders (id serial PRIMARY KEY, customer_id int REFERENCES customers,
                         amount numeric) PARTITION BY HASH (id);
    CREATE TABLE even PARTITION OF orders FOR VALUES WITH (MODULUS 2, REMAINDER 0);
    CREATE TABLE odd PARTITION OF orders FOR VALUES WITH (MODULUS 2, REMAINDER 1);
    INSERT INTO countries VALUES ('fr');
    INSERT INTO customers VALUES (1, 'Ada', 'gold', 'fr'), (2, 'Alan', 'plain', 'fr');
    INSERT INTO orders (customer_id, amount) SELECT 1 + i % 2, i FROM generate_series(1, 100) i"""


@pytest.fixture
def publisher(make_cluster):
    """A server without the library, and a role that is no superuser."""
    db = make_cluster({"shared_preload_libraries": ""}).create_database(extension=False)
    db.execute(f"""CREATE ROLE shop_owner LOGIN REPLICATION;
                   ALTER DATABASE {db.name} OWNER TO shop_owner;
                   SET ROLE shop_owner; {SCHEMA}""")
    return db


def test_the_recipe(publisher, make_cluster):
    cluster = make_cluster({"wal_retrieve_retry_interval": "200ms"})
    subscriber = cluster.create_database(extension=False)
    variables = {"PUBLISHER": f"{publisher.dsn} user=shop_owner", "SUBSCRIBER": subscriber.dsn,
                 "TABLES": "orders, customers",
                 # pg_dump must be no older than the server.
                 "PATH": cluster.run("printenv", "PATH").strip()}

    def follow(heading):
        block = re.search(f"^## {heading}$.*?^```bash$(.*?)^```$", PAGE.read_text(), re.M | re.S)
        done = subprocess.run(["bash", "-euo", "pipefail", "-c", block[1]], text=True,
                              env={**os.environ, **variables}, capture_output=True)
        assert (done.returncode, "ERROR" in done.stderr) == (0, False), done.stderr
        return done.stdout

    def wait_for_totals(amount):
        expected = publisher.multiset(TOTALS.format(amount))
        wait_until(lambda: subscriber.multiset("TABLE totals") == expected, "the totals arrive")

    def status(column):
        return subscriber.value(f"SELECT {column} FROM dynamic_table.tables")

    follow("Subscribe")
    follow("Create a dynamic table")
    wait_for_totals("amount")
    wait_until(lambda: status("health = 'OK' AND subscription_lag IS NOT NULL"), "it has a delay")
    assert "totals" in follow("Watch the delay")

    follow("Add a column")
    publisher.execute("UPDATE orders SET discount = 1 WHERE id < 10")
    wait_for_totals("amount - discount")
    assert history(subscriber, "totals", "refresh_action", "changes_read > 0")[-1] == "INCREMENTAL"

    publisher.execute("ALTER TABLE orders ADD note text; UPDATE orders SET amount = 0 WHERE id = 1")
    wait_until(lambda: status("health || ': ' || scheduling_reason")
               == "LATE: subscription from_managed is disabled or failing", "the failure shows")
    assert subscriber.value("SELECT subscription_lag > '1 s' FROM dynamic_table.lag_statistics")
    assert "subscription_lag_seconds{" in subscriber.value("SELECT dynamic_table.metrics()")
    subscriber.execute("ALTER TABLE orders ADD note text")
    wait_for_totals("amount - discount")
    wait_until(lambda: status("health") == "OK", "it has recovered")

    follow("Stop")
    assert status("subscription_lag") is None
    assert publisher.rows("TABLE pg_replication_slots") == []
