CREATE ROLE regress_owner;
CREATE ROLE regress_other;
CREATE ROLE regress_monitor IN ROLE pg_monitor;
CREATE TABLE payments (id int PRIMARY KEY, amount int, card text);
INSERT INTO payments VALUES (1, 10, 'x'), (2, 20, 'y');

-- Creating needs CREATE and SELECT, and tracking needs TRIGGER.
SET ROLE regress_owner;
CREATE DYNAMIC TABLE sums AS SELECT sum(amount) FROM payments;
RESET ROLE;
GRANT CREATE ON SCHEMA public TO regress_owner, regress_other;
GRANT SELECT (id, amount) ON payments TO regress_owner;
SET ROLE regress_owner;
CREATE DYNAMIC TABLE cards INITIALIZE = ON_SCHEDULE AS SELECT (SELECT max(card) FROM payments);
CREATE DYNAMIC TABLE sums TARGET_LAG = '1 hour' AS SELECT sum(amount) FROM payments;
ALTER DYNAMIC TABLE sums SET REFRESH_MODE = INCREMENTAL;
ALTER DYNAMIC TABLE sums SET (refresh_guc_log_statement = 'none');
RESET ROLE;
GRANT TRIGGER ON payments TO regress_owner;
ALTER DYNAMIC TABLE sums SET REFRESH_MODE = INCREMENTAL;

-- Whoever changes the query, it reads as the owner.
ALTER DYNAMIC TABLE sums AS SELECT max(card) FROM payments;

-- A stranger sees and does nothing.
SET ROLE regress_other;
SELECT (SELECT count(*) FROM dynamic_table.tables) AS tables,
       (SELECT count(*) FROM dynamic_table.refresh_history) AS refreshes,
       (SELECT count(*) FROM dynamic_table.graph_history) AS versions;
SHOW CREATE TABLE sums;
REFRESH DYNAMIC TABLE sums;
\set VERBOSITY terse
SELECT dynamic_table.refresh('sums');
REFRESH MATERIALIZED VIEW sums;
CREATE OR REPLACE DYNAMIC TABLE sums AS SELECT 1;
GRANT OPERATE ON DYNAMIC TABLE sums TO regress_other;
DROP DYNAMIC TABLE sums;
SET ROLE regress_monitor;
SELECT name FROM dynamic_table.tables;
ALTER DYNAMIC TABLE sums SUSPEND;

-- MONITOR shows, and gives no rows.
SET ROLE regress_owner;
GRANT MONITOR ON DYNAMIC TABLE sums TO regress_other WITH GRANT OPTION;
GRANT MONITOR ON DYNAMIC TABLE sums TO regress_other;
SET ROLE regress_other;
SELECT name, dynamic_table.get_ddl(relid) IS NOT NULL AS ddl FROM dynamic_table.tables;
TABLE sums;
ALTER DYNAMIC TABLE sums SUSPEND;

-- A tighter lag than another role's needs OPERATE, through any table between.
SET ROLE regress_owner;
GRANT SELECT ON DYNAMIC TABLE sums TO regress_other;
SET ROLE regress_other;
CREATE DYNAMIC TABLE middle TARGET_LAG = DOWNSTREAM REFRESH_MODE = FULL AS TABLE sums;
CREATE DYNAMIC TABLE eager TARGET_LAG = '30 minutes' AS TABLE middle;
CREATE DYNAMIC TABLE eager TARGET_LAG = '1 hour' AS TABLE middle;
ALTER DYNAMIC TABLE eager SET TARGET_LAG = '30 minutes';

-- That holds whichever link of the chain comes last.
ALTER DYNAMIC TABLE middle UNSET TARGET_LAG;
ALTER DYNAMIC TABLE eager SET TARGET_LAG = '30 minutes';
ALTER DYNAMIC TABLE middle SET TARGET_LAG = DOWNSTREAM;
ALTER DYNAMIC TABLE eager SET TARGET_LAG = '1 hour';
ALTER DYNAMIC TABLE middle SET TARGET_LAG = DOWNSTREAM;
CREATE DYNAMIC TABLE apart TARGET_LAG = DOWNSTREAM REFRESH_MODE = FULL AS SELECT 1 AS one;
CREATE DYNAMIC TABLE hasty TARGET_LAG = '30 minutes' AS SELECT count(*) FROM apart;
ALTER DYNAMIC TABLE apart AS SELECT 1 AS one FROM sums;
ALTER DYNAMIC TABLE middle AS SELECT *, 1 AS one FROM sums;
CREATE DYNAMIC TABLE twin TARGET_LAG = DOWNSTREAM AS SELECT one FROM middle;
ALTER DYNAMIC TABLE apart SWAP WITH twin;
DROP DYNAMIC TABLE hasty, apart, twin;

-- OPERATE adds refresh, suspend, resume and the lag.
SET ROLE regress_owner;
GRANT OPERATE ON DYNAMIC TABLE sums TO regress_other;
SET ROLE regress_other;
ALTER DYNAMIC TABLE eager SET TARGET_LAG = '30 minutes';
ALTER DYNAMIC TABLE sums SUSPEND;
SELECT state FROM dynamic_table.refresh('sums');
ALTER DYNAMIC TABLE sums RESUME;
ALTER TABLE sums SET (dynamic_table.target_lag = '2 hours');
ALTER DYNAMIC TABLE sums SET TARGET_LAG = '3 hours', WAREHOUSE = local;
ALTER DYNAMIC TABLE sums AS SELECT 1;
ALTER DYNAMIC TABLE sums DETACH;
SET ROLE regress_owner;
REVOKE OPERATE ON DYNAMIC TABLE sums FROM regress_other;
SET ROLE regress_other;
REFRESH DYNAMIC TABLE sums;

-- The TRIGGER privilege is not enough to make another role's table dynamic.
RESET ROLE;
GRANT TRIGGER ON payments TO regress_other;
SET ROLE regress_other;
CREATE TRIGGER dynamic_table_guard BEFORE INSERT ON payments
    EXECUTE FUNCTION dynamic_table.guard('query', 'SELECT 1', 'shelved_query', 'SELECT 1');

-- Nor may pg_write_all_data change a definition.
SET ROLE pg_write_all_data;
UPDATE dynamic_table_state.definitions SET suspended = true;

-- Refreshes use the rights of the owner of the day.
RESET ROLE;
DROP TABLE eager;
ALTER DYNAMIC TABLE sums UNSET TARGET_LAG, REFRESH_MODE;
ALTER DYNAMIC TABLE sums OWNER TO regress_monitor;
REFRESH DYNAMIC TABLE sums;
REASSIGN OWNED BY regress_monitor TO regress_owner;
INSERT INTO payments VALUES (3, 30, 'z');
REFRESH DYNAMIC TABLE sums;
SELECT owner, (TABLE sums) FROM dynamic_table.tables WHERE name = 'sums';

-- Grants follow a role's name, and go with DROP OWNED.
CREATE VIEW guard AS SELECT substring(pg_get_triggerdef(oid) FROM 'MONITOR.*') AS grants
FROM pg_trigger WHERE tgrelid = to_regclass('sums') AND tgname = 'dynamic_table_guard';
ALTER ROLE regress_other RENAME TO regress_renamed;
TABLE guard;
DROP OWNED BY regress_renamed;
TABLE guard;
DROP OWNED BY regress_owner;
SELECT (SELECT count(*) FROM dynamic_table_state.definitions) AS definitions,
       (SELECT count(*) FROM dynamic_table_state.grants) AS grants;
DROP ROLE regress_owner, regress_renamed, regress_monitor;
