-- The refreshes now running in this database that the current user may monitor.
CREATE FUNCTION dynamic_table_state.running_refreshes(
    OUT pid integer,
    OUT relid oid,
    OUT phase text,
    OUT rows_processed bigint,
    OUT refresh_start_time timestamptz,
    OUT refresh_trigger text,
    OUT warehouse text)
    RETURNS SETOF record
    LANGUAGE c ROWS 10 AS 'MODULE_PATHNAME', 'dt_running_refreshes';

-- A table whose creation is not yet committed has no name here.
CREATE VIEW dynamic_table.progress AS
SELECT r.pid,
       c.relname::text COLLATE "default" AS name,
       n.nspname::text COLLATE "default" AS schema_name,
       (quote_ident(n.nspname) || '.' || quote_ident(c.relname)) COLLATE "default" AS qualified_name,
       r.phase, r.rows_processed, r.refresh_start_time, pg_blocking_pids(r.pid) AS blocked_by,
       r.refresh_trigger, r.warehouse, r.relid
FROM dynamic_table_state.running_refreshes() r
LEFT JOIN pg_class c ON c.oid = r.relid
LEFT JOIN pg_namespace n ON n.oid = c.relnamespace;
GRANT SELECT ON dynamic_table.progress TO PUBLIC;
