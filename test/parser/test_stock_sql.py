"""PostgreSQL's own SQL gives the same rows, notices, errors and positions with us as without."""
import os
import re
import subprocess
from pathlib import Path
from random import Random

import pytest
from support.cluster import Cluster
from support.outcome import error_of, parse_error

# One string a line. Our words are ordinary names to PostgreSQL.
SCRIPT = rf"""
CREATE TABLE task (stream int PRIMARY KEY, warehouse text, dynamic bool, qualify int)
CREATE TABLE stream (LIKE task); CREATE TABLE dynamic (); CREATE VIEW warehouse AS TABLE task
INSERT INTO task VALUES (1, 'CREATE DYNAMIC TABLE t; DESC t', true, 2), (2, 'é', 'f', 1) RETURNING *
SELECT stream, qualify FROM task qualify ORDER BY qualify DESC
SELECT 1 desc, 2 describe, 3 refresh
SELECT begin atomic FROM (SELECT 1 AS begin) b; SELECT 2
PREPARE task AS SELECT 'prepared'; PREPARE stream (int) AS SELECT $1
EXECUTE task
EXECUTE stream (3)
EXECUTE task (1, 2)
EXPLAIN (COSTS OFF) EXECUTE task
DEALLOCATE task; EXECUTE task
SET tasks.x = 'mine'; SHOW tasks.x
SHOW dynamic
SHOW task
SHOW tables
SHOW TIME ZONE
GRANT SELECT ON stream TO PUBLIC; GRANT SELECT (stream) ON task, dynamic TO PUBLIC
REVOKE ALL ON warehouse FROM PUBLIC; REVOKE ALL ON dynamic FROM PUBLIC
GRANT OPERATE ON task TO PUBLIC
SELECT relname, relacl::text FROM pg_class WHERE relname IN ('task', 'stream') ORDER BY 1
ALTER TABLE task ALTER stream TYPE bigint, ADD CHECK (qualify > 0)
MERGE INTO stream s USING task t ON false WHEN NOT MATCHED THEN INSERT VALUES (t.stream)
UPDATE task SET qualify = -1
CREATE MATERIALIZED VIEW overwrite AS SELECT count(*) FROM task; REFRESH MATERIALIZED VIEW overwrite
REFRESH MATERIALIZED VIEW task
REFRESH MATERIALIZED VIEW CONCURRENTLY overwrite
CREATE TABLE copied WITH (fillfactor = 50) AS TABLE task
CREATE TABLE refused WITH (other.option = 1) AS TABLE task
ALTER TABLE copied SET (fillfactor = 5)
ALTER TABLE copied RENAME TO renamed; TRUNCATE renamed; DROP TABLE renamed
CREATE RULE r AS ON DELETE TO stream DO ALSO (NOTIFY a; NOTIFY b)
CREATE FUNCTION f() RETURNS int BEGIN ATOMIC SELECT CASE WHEN true THEN 1 END; END; SELECT f()
CREATE FUNCTION g() RETURNS int LANGUAGE sql AS 'SELECT 1 FROM FROM'
DO $$BEGIN EXECUTE 'SELECT é FROM FROM'; END$$
DO $$BEGIN EXECUTE 'SELEC'; EXCEPTION WHEN syntax_error THEN RAISE NOTICE '%', SQLERRM; END$$
DO $$DECLARE x task.stream%TYPE := 1; BEGIN x := x + 1; RAISE NOTICE '%', x; END$$
SELECT 'numeric(3, 1)[]'::regtype
SELECT 'int int'::regtype
SELECT 1 AS {'long' * 20}
SELECT 1 AS {'long' * 20} FROM FROM {'name' * 20}
SET standard_conforming_strings = off
SELECT 'a\'b'
SELECT 'a\\b' FROM FROM 'c\\d'
RESET standard_conforming_strings
SELECT 'unfinished; DESC t
SELECT 1 /* unfinished; DESC t
SELECT E'\xff'
SELECT U&'\d800', FROM
SELECT (1; DESC t)
SELECT * FROM task t QUALIFY row_number() OVER () = 1
SELECT 1 LIMIT 1, 2
SELECT {'(' * 20000}
; ; -- DESC t
CREATE; DROP; ALTER; SHOW; DESC; REFRESH; EXECUTE; GRANT
DESC
ALTER EXTENSION plpgsql UPDATE
ALTER EXTENSION missing UPDATE TO "dynamic_table statement"
BEGIN; SAVEPOINT s; SELECT 1 / 0
SELECT FROM FROM
SELECT 1
ROLLBACK TO s; COMMIT
BEGIN READ ONLY; DROP TABLE task
ROLLBACK
VACUUM task
DROP TABLE task
DROP TABLE task, stream, dynamic CASCADE
"""


@pytest.fixture(scope="module")
def stock():
    with Cluster({"shared_preload_libraries": ""}) as cluster:
        cluster.start()
        yield cluster.connect()


def without_dialect_hint(error):
    return error._replace(hint=None) if error and "Snowflake's SQL" in (error.hint or "") else error


def outcome(db, text):
    del db.connection.notices[:]
    error = without_dialect_hint(error_of(db, text))
    cursor = db.cursor
    result = error or (cursor.statusmessage, cursor.description and cursor.fetchall())
    return result, db.connection.notices


def test_statements_run_alike(db, stock):
    assert db.value("SELECT dynamic_table_state.extended_syntax_obstacle()") is None
    for text in SCRIPT.strip().splitlines():
        assert outcome(db, text) == outcome(stock, text), text


def scripts_of_the_server():
    command = [os.environ.get("PG_CONFIG", "pg_config"), "--sharedir"]
    shared = Path(subprocess.check_output(command, text=True).strip())
    paths = sorted(shared.glob("*.sql")) + sorted(shared.glob("extension/*.sql"))
    return [path.read_text() for path in paths if not path.name.startswith("dynamic_table")]


def test_the_servers_own_scripts_parse_alike_whole_or_damaged(db, stock):
    statements = [text for script in scripts_of_the_server() for text in script.split(";\n")]
    random = Random(1)
    errors = 0
    for text in random.sample(statements, min(len(statements), 1000)):
        words = re.split(r"\b", text)
        cut = random.randrange(len(words))
        for pieces in (words, words[:cut], words[:cut] + words[cut + 1:]):
            variant = "".join(pieces)
            error = without_dialect_hint(parse_error(db, variant))
            assert error == parse_error(stock, variant), variant
            errors += bool(error)
    assert 300 < errors < 2400
