CREATE TABLE sales (id int PRIMARY KEY, shop text, amount int);
INSERT INTO sales VALUES (1, 'a', 10), (2, 'a', 5), (3, 'b', 7);
CREATE ROLE regress_replace_reader;
CREATE DYNAMIC TABLE totals TARGET_LAG = DOWNSTREAM COMMENT = 'first' AS
    SELECT shop, sum(amount) AS total, count(*) AS n FROM sales GROUP BY shop;
CREATE DYNAMIC TABLE big AS SELECT shop, total FROM totals WHERE total > 9;
CREATE VIEW shops WITH (security_barrier) AS SELECT shop FROM totals;
CREATE VIEW shop_count AS SELECT count(*) FROM shops;
ALTER TABLE totals ADD PRIMARY KEY (shop), ADD CHECK (total >= 0), ENABLE ROW LEVEL SECURITY;
CREATE INDEX by_total ON totals (total) WHERE shop <> 'z';
CREATE INDEX by_count ON totals (n, shop);
CREATE STATISTICS totals_statistics ON shop, total FROM totals;
CREATE POLICY only_a ON totals FOR SELECT TO regress_replace_reader USING (shop = 'a');
COMMENT ON COLUMN totals.shop IS 'where';
COMMENT ON INDEX by_total IS 'how much';
COMMENT ON POLICY only_a ON totals IS 'who';
GRANT SELECT (shop, total) ON totals TO regress_replace_reader;
GRANT MONITOR ON DYNAMIC TABLE totals TO regress_replace_reader;
SET client_min_messages = error;
CREATE PUBLICATION some_totals FOR TABLE totals (shop, total) WHERE (shop <> 'z')
    WITH (publish = 'insert');
RESET client_min_messages;
ALTER DYNAMIC TABLE totals SUSPEND;
SELECT 'totals'::regclass::oid AS original \gset

-- The same columns.
CREATE OR REPLACE DYNAMIC TABLE totals TARGET_LAG = DOWNSTREAM AS
    SELECT shop, sum(amount * 2) AS total, count(*) AS n FROM sales GROUP BY shop;
SELECT relid = :original AS same_table, scheduling_state, comment
FROM dynamic_table.tables WHERE name = 'totals';
SELECT refresh_action FROM dynamic_table.refresh('big');
TABLE big ORDER BY shop;

-- Columns come, go, move and change type, and all that hangs on them stays.
ALTER DYNAMIC TABLE totals AS
    SELECT min(id) AS first, sum(amount * 1.5) AS total, shop FROM sales GROUP BY shop;
TABLE totals ORDER BY shop;
DESC totals;
SELECT indexdef, obj_description(indexname::regclass) FROM pg_indexes
WHERE indexname IN ('by_total', 'by_count', 'totals_pkey') ORDER BY 1;
SELECT conname FROM pg_constraint WHERE conrelid = 'totals'::regclass AND contype <> 'n' ORDER BY 1;
SELECT pg_get_statisticsobjdef(oid) FROM pg_statistic_ext;
SELECT polname, obj_description(oid, 'pg_policy') FROM pg_policy;
SELECT attnames, rowfilter FROM pg_publication_tables;
SELECT reloptions, (TABLE shop_count) FROM pg_class WHERE relname = 'shops';
SET ROLE regress_replace_reader;
SELECT shop, total FROM totals;
SELECT name FROM dynamic_table.tables;
RESET ROLE;
DESC big;
TABLE big ORDER BY shop;
INSERT INTO sales VALUES (4, 'c', 20);
SELECT refresh_action FROM dynamic_table.refresh('totals');
REFRESH DYNAMIC TABLE big;
TABLE big ORDER BY shop;

-- A refused or failed replacement changes nothing.
ALTER DYNAMIC TABLE totals SET QUERY = 'SELECT DISTINCT shop FROM sales';
ALTER DYNAMIC TABLE totals SET QUERY = 'SELECT shop, total FROM big';
ALTER DYNAMIC TABLE big AS SELECT * FROM big;
ALTER DYNAMIC TABLE totals AS SELECT shop, 1.0 / (id - id) AS total FROM sales;
\set VERBOSITY terse
ALTER DYNAMIC TABLE totals AS SELECT shop, amount::numeric AS total FROM sales;
\set VERBOSITY default
TABLE totals ORDER BY shop;
DROP PUBLICATION some_totals;
DROP VIEW shops CASCADE;
DROP DYNAMIC TABLE big, totals;
DROP ROLE regress_replace_reader;

-- A consumer whose rows don't fit its new types waits for its next refresh.
CREATE DYNAMIC TABLE up AS SELECT shop AS x FROM sales;
CREATE DYNAMIC TABLE down AS SELECT x FROM up;
ALTER DYNAMIC TABLE up AS SELECT id AS x FROM sales;
TABLE down;
REFRESH DYNAMIC TABLE down;
SELECT sum(x) FROM down;
CREATE OR REPLACE DYNAMIC TABLE down INITIALIZE = ON_SCHEDULE AS SELECT -x AS x FROM up;
TABLE down;
DROP TABLE down, up;

-- What can't be made again around a column keeps it where it is.
CREATE DYNAMIC TABLE pairs AS SELECT id, shop FROM sales;
CREATE MATERIALIZED VIEW copied AS SELECT id FROM pairs;
CREATE VIEW shown AS SELECT shop FROM pairs;
ALTER DYNAMIC TABLE pairs AS SELECT shop, id FROM sales;
ALTER DYNAMIC TABLE pairs AS SELECT shop FROM sales;
ALTER DYNAMIC TABLE pairs AS SELECT id, amount AS shop FROM sales;
DESC shown;
CREATE VIEW halved AS SELECT shop / 2 FROM shown;
ALTER DYNAMIC TABLE pairs AS SELECT id, shop FROM sales;
DROP MATERIALIZED VIEW copied;
DROP VIEW halved, shown;
DROP TABLE pairs;

-- OR ALTER does as little as it can.
CREATE VIEW work AS
SELECT (SELECT count(*) FROM dynamic_table.refresh_history WHERE name = t.name) AS refreshes,
       (SELECT count(*) FROM dynamic_table.graph_history WHERE name = t.name) AS versions,
       target_lag, warehouse, rows
FROM dynamic_table.tables t;
CREATE SCHEMA other CREATE TABLE sales (id int);
CREATE OR ALTER DYNAMIC TABLE ids WAREHOUSE = local AS SELECT id FROM sales;
SET search_path = public, other;
CREATE OR ALTER DYNAMIC TABLE ids WAREHOUSE = local AS SELECT id FROM sales;
TABLE work;
CREATE OR ALTER DYNAMIC TABLE ids TARGET_LAG = DOWNSTREAM AS SELECT id FROM sales;
TABLE work;
SET search_path = other, public;
CREATE OR ALTER DYNAMIC TABLE public.ids TARGET_LAG = DOWNSTREAM AS SELECT id FROM sales;
TABLE work;
RESET search_path;
