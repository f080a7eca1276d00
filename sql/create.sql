CREATE TABLE orders (id int PRIMARY KEY, shop text, amount numeric(8, 2));
INSERT INTO orders VALUES (1, 'a', 10), (2, 'a', 5), (3, 'b', 7);

CREATE DYNAMIC TABLE totals TARGET_LAG = '60 MINUTE' WAREHOUSE = local AS
    SELECT shop, sum(amount) AS total FROM orders GROUP BY shop;
TABLE totals ORDER BY shop;
DESC totals;
SELECT relreplident FROM pg_class WHERE relname = 'totals';
SELECT name, qualified_name, rows, bytes > 0 AS has_bytes, target_lag, refresh_mode,
       requested_refresh_mode, warehouse, scheduling_state, text
FROM dynamic_table.tables;
SELECT refresh_trigger, refresh_action, rows_inserted FROM dynamic_table.refresh_history
ORDER BY refresh_id LIMIT 1;
DROP DYNAMIC TABLE totals;

-- Every way to refresh.
CREATE DYNAMIC TABLE totals (shop, total int COMMENT 'rounded') AS
    (SELECT shop, sum(amount) FROM orders GROUP BY 1);
DESC DYNAMIC TABLE totals;
INSERT INTO orders VALUES (4, 'b', 1);
REFRESH DYNAMIC TABLE totals;
INSERT INTO orders VALUES (5, 'c', 2);
ALTER DYNAMIC TABLE totals, totals REFRESH;
REFRESH MATERIALIZED VIEW CONCURRENTLY totals;
REFRESH OVERWRITE DYNAMIC TABLE totals WITH (computing_resource = 'local');
DELETE FROM orders WHERE id = 1;
SELECT name, state, refresh_action FROM dynamic_table.refresh('totals');
SELECT refresh_trigger, refresh_action FROM dynamic_table.refresh_history ORDER BY refresh_id;
TABLE totals ORDER BY shop;

-- A table that was never filled can't be read.
CREATE DYNAMIC TABLE later INITIALIZE = ON_SCHEDULE AS SELECT id FROM orders;
TABLE later;
REFRESH DYNAMIC TABLE later;
SELECT count(*) FROM later;

-- AUTO falls back and says why; INCREMENTAL refuses.
CREATE DYNAMIC TABLE dice AS SELECT id, random() < 2 AS sure FROM orders;
CREATE DYNAMIC TABLE bad REFRESH_MODE = INCREMENTAL AS SELECT id, random() FROM orders;

-- A name that is taken.
CREATE DYNAMIC TABLE totals AS SELECT 1;
CREATE DYNAMIC TABLE IF NOT EXISTS totals AS SELECT 1;
CREATE OR REPLACE DYNAMIC TABLE orders AS SELECT 1;

-- Bad statements leave nothing behind.
CREATE TEMP TABLE scratch (x int);
CREATE DYNAMIC TABLE bad AS SELECT nope FROM orders;
CREATE DYNAMIC TABLE bad AS SELECT * FROM scratch;
CREATE DYNAMIC TABLE pg_temp.bad AS SELECT * FROM orders;
CREATE DYNAMIC TABLE bad AS SELECT * FROM orders FOR UPDATE;
CREATE DYNAMIC TABLE bad AS WITH gone AS (DELETE FROM orders RETURNING id) TABLE gone;
CREATE DYNAMIC TABLE bad AS SELECT id, id FROM orders;
CREATE DYNAMIC TABLE bad (a, b) AS SELECT id FROM orders;
CREATE DYNAMIC TABLE bad (a nope) AS SELECT id FROM orders;
CREATE DYNAMIC TABLE bad (a point) AS SELECT id FROM orders;
CREATE DYNAMIC TABLE bad AS SELECT ROW(id, shop) FROM orders;
CREATE DYNAMIC TABLE bad AS SELECT 1 / (id - id) FROM orders;
REFRESH DYNAMIC TABLE orders;
REFRESH DYNAMIC TABLE nope;
SELECT dynamic_table.refresh('orders');
BEGIN;
CREATE DYNAMIC TABLE bad AS SELECT id FROM orders;
SELECT count(*) FROM bad;
ROLLBACK;
SELECT to_regclass('bad'), array_agg(name ORDER BY name) FROM dynamic_table.tables;

BEGIN READ ONLY;
REFRESH DYNAMIC TABLE totals;
ROLLBACK;

-- Any statement through execute(), whose errors point into its argument.
SELECT dynamic_table.execute('CREATE DYNAMIC TABLE ids AS SELECT id FROM orders');
SELECT shown ->> 'name' AS name FROM dynamic_table.execute($$SHOW DYNAMIC TABLES LIKE 'i%'$$) shown;
SELECT dynamic_table.execute('DESC ids');
SELECT dynamic_table.execute('CREATE DYNAMIC TABLE bad AS SELECT nope FROM orders');
SELECT dynamic_table.execute('SELECT 1');
DO $$ BEGIN EXECUTE 'DROP DYNAMIC TABLE ids'; END $$;

-- PostgreSQL's own grammar.
CREATE TABLE stock (n) WITH (fillfactor = 70, dynamic_table.target_lag = 'none',
                             dynamic_table.comment = 'as is') AS
    WITH data AS (SELECT id FROM orders) SELECT count(*) FROM data /* end */ WITH DATA;
TABLE stock;
ALTER TABLE stock SET (dynamic_table.target_lag = 'downstream', autovacuum_enabled = off);
SELECT target_lag, comment, text, reloptions
FROM dynamic_table.tables JOIN pg_class ON oid = relid WHERE name = 'stock';
ALTER TABLE stock RESET (dynamic_table.target_lag);
SELECT target_lag FROM dynamic_table.tables WHERE name = 'stock';
CREATE TABLE unfilled WITH (dynamic_table.refresh_mode = full) AS TABLE orders WITH NO DATA;
TABLE unfilled;
CREATE TABLE bad WITH (dynamic_table.target_lag = 'soon') AS SELECT 1;
CREATE UNLOGGED TABLE bad WITH (dynamic_table.target_lag = 'none') AS SELECT 1;
PREPARE one AS SELECT 1;
CREATE TABLE bad WITH (dynamic_table.target_lag = 'none') AS EXECUTE one;
ALTER TABLE orders SET (dynamic_table.target_lag = '1 minute');
REFRESH MATERIALIZED VIEW stock WITH NO DATA;

-- The query may end as a materialized view's does.
CREATE DYNAMIC TABLE with_data AS (SELECT 1 AS with) WITH DATA;
CREATE DYNAMIC TABLE with_no_data AS TABLE with_data /* yet */ With No Data;
TABLE with_data;
TABLE with_no_data;
SELECT name, text FROM dynamic_table.tables WHERE name LIKE 'with\_%data' ORDER BY name;
CREATE DYNAMIC TABLE bad AS SELECT t.with data;
CREATE DYNAMIC TABLE bad INITIALIZE = ON_CREATE AS SELECT 1 WITH NO DATA;
CREATE DYNAMIC TABLE bad AS WITH DATA;
