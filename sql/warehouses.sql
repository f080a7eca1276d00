-- The statements on warehouses, and what a refresh gets from each.
CREATE ROLE regress_manager IN ROLE dynamic_table_admin;
CREATE ROLE regress_tenant;
GRANT CREATE ON SCHEMA public TO regress_tenant;

SET ROLE regress_manager;
CREATE WAREHOUSE tiny;
CREATE WAREHOUSE etl WITH WAREHOUSE_SIZE = 'Medium' MAX_CONCURRENCY_LEVEL = 2
    STATEMENT_TIMEOUT_IN_SECONDS = 600 AUTO_SUSPEND = 60 COMMENT = 'nightly';
CREATE WAREHOUSE IF NOT EXISTS etl;
SHOW WAREHOUSES;

-- Refusals
CREATE WAREHOUSE etl;
CREATE WAREHOUSE local;
CREATE WAREHOUSE bad WAREHOUSE_SIZE = HUGE;
CREATE WAREHOUSE bad MAX_CONCURRENCY_LEVEL = 0;
CREATE WAREHOUSE bad COMMENT = 'a' COMMENT = 'b';
ALTER WAREHOUSE bad SUSPEND;
ALTER WAREHOUSE IF EXISTS bad SUSPEND;
ALTER WAREHOUSE tiny RENAME TO serverless;
ALTER SERVER tiny OPTIONS (SET warehouse_size 'huge');
DROP WAREHOUSE serverless;

-- Using one takes USAGE, at each refresh.
SET ROLE regress_tenant;
CREATE WAREHOUSE mine;
GRANT USAGE ON WAREHOUSE etl TO CURRENT_USER;
CREATE VIEW budget AS
    SELECT current_setting('work_mem') AS memory,
           current_setting('max_parallel_workers_per_gather') AS workers;
CREATE DYNAMIC TABLE seen WAREHOUSE = etl REFRESH_MODE = FULL AS TABLE budget;
SET ROLE regress_manager;
GRANT USAGE ON WAREHOUSE etl TO regress_tenant;
SET ROLE regress_tenant;
SELECT name FROM dynamic_table.warehouses ORDER BY 1;
CREATE DYNAMIC TABLE seen WAREHOUSE = 'ETL' REFRESH_MODE = FULL AS TABLE budget;
TABLE seen;
REFRESH DYNAMIC TABLE seen WITH (computing_resource = 'tiny');
RESET ROLE;
REVOKE USAGE ON WAREHOUSE etl FROM regress_tenant;
REFRESH DYNAMIC TABLE seen;
GRANT USAGE ON WAREHOUSE etl TO PUBLIC;

-- A manual refresh may name another, and leaves the session's settings alone.
SET work_mem = '5MB';
SET max_parallel_workers_per_gather = 3;
REFRESH DYNAMIC TABLE seen WITH (computing_resource = 'tiny');
TABLE seen;
REFRESH DYNAMIC TABLE seen WITH (computing_resource = 'local');
TABLE seen;

-- A table's own settings may lower a named budget, but not raise it.
CREATE DYNAMIC TABLE greedy WITH (computing_resource = 'etl', refresh_mode = 'full',
    refresh_guc_work_mem = '1GB', refresh_guc_max_parallel_workers_per_gather = 1) AS TABLE budget;
TABLE greedy;
REFRESH DYNAMIC TABLE greedy WITH (computing_resource = 'serverless');
TABLE greedy;
DROP DYNAMIC TABLE greedy;

-- Tables follow a rename, and a replacement keeps its grants.
ALTER WAREHOUSE etl RENAME TO "Night Shift";
CREATE OR REPLACE WAREHOUSE "Night Shift" WAREHOUSE_SIZE = 'X-Large';
ALTER WAREHOUSE "Night Shift" SET WAREHOUSE_SIZE = SMALL, COMMENT = 'smaller';
SELECT warehouse FROM dynamic_table.tables;
REFRESH DYNAMIC TABLE seen;
TABLE seen;
ALTER WAREHOUSE "Night Shift" UNSET WAREHOUSE_SIZE, COMMENT;
ALTER WAREHOUSE "Night Shift" SUSPEND;
SELECT state, size, max_concurrency_level, comment FROM dynamic_table.warehouses
WHERE name = 'Night Shift';
REFRESH DYNAMIC TABLE seen;
DROP WAREHOUSE "Night Shift";
DROP WAREHOUSE IF EXISTS "Night Shift";
REFRESH DYNAMIC TABLE seen;

SELECT state, warehouse, state_message FROM dynamic_table.refresh_history ORDER BY refresh_id;
SELECT warehouse, qualified_name, sum(refreshes) AS refreshes, sum(seconds) > 0 AS took_time
FROM dynamic_table.warehouse_usage GROUP BY 1, 2 ORDER BY warehouse COLLATE "C";

DROP OWNED BY regress_tenant CASCADE;
DROP ROLE regress_manager, regress_tenant;
