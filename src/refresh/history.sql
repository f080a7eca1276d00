-- What each table's last recorded refresh left. Only a holder of the table's refresh lock writes
-- its row. A table that was restored from a dump has none.
CREATE TABLE dynamic_table_state.last_refreshes (
    relid oid CONSTRAINT last_refreshes_pkey PRIMARY KEY,
    refresh_id bigint NOT NULL,     -- 0 before the first
    data_timestamp timestamptz,
    manual_input_timestamp timestamptz, -- the oldest data that came through a manual table
    duration bigint NOT NULL,       -- expected of the next refresh, in microseconds
    full_reason text
) WITH (fillfactor = 50);

-- The latest run of failed scheduled refreshes. It is over once last_refreshes has a later id.
CREATE TABLE dynamic_table_state.failures (
    relid oid PRIMARY KEY,
    refresh_id bigint NOT NULL,
    failed_at timestamptz NOT NULL,
    count integer NOT NULL, -- leaves out passing errors
    message text NOT NULL
);

CREATE SEQUENCE dynamic_table_state.refresh_ids;

CREATE TABLE dynamic_table_state.history (
    refresh_id bigint PRIMARY KEY,
    relid oid NOT NULL,
    state text NOT NULL,
    state_code text,
    state_message text,
    action text,
    action_reason text,
    trigger text NOT NULL,
    data_timestamp timestamptz,
    start_time timestamptz NOT NULL,
    end_time timestamptz NOT NULL,
    warehouse text,
    changes_read bigint NOT NULL,
    rows_inserted bigint NOT NULL,
    rows_updated bigint NOT NULL,
    rows_deleted bigint NOT NULL,
    previous_data_timestamp timestamptz -- counts the checks that left no row here
);
CREATE INDEX ON dynamic_table_state.history (relid, end_time);

-- Recent failures whose own transactions could not record them. Some are in the history already.
CREATE FUNCTION dynamic_table_state.queued_failures() RETURNS SETOF dynamic_table_state.history
    LANGUAGE c ROWS 1 AS 'MODULE_PATHNAME', 'dt_queued_failures';

CREATE VIEW dynamic_table.refresh_history WITH (security_barrier) AS
SELECT h.refresh_id,
       c.relname::text COLLATE "default" AS name,
       n.nspname::text COLLATE "default" AS schema_name,
       format('%I.%I', n.nspname, c.relname) COLLATE "default" AS qualified_name,
       h.state, h.state_code, h.state_message,
       h.action AS refresh_action, h.action_reason, h.trigger AS refresh_trigger,
       h.data_timestamp, h.start_time AS refresh_start_time, h.end_time AS refresh_end_time,
       h.warehouse, h.changes_read, h.rows_inserted, h.rows_updated, h.rows_deleted,
       jsonb_build_object('numInsertedRows', h.rows_inserted, 'numUpdatedRows', h.rows_updated,
                          'numDeletedRows', h.rows_deleted) AS statistics,
       h.relid
FROM (TABLE dynamic_table_state.history
      UNION ALL
      SELECT * FROM dynamic_table_state.queued_failures() q
      WHERE NOT EXISTS (SELECT FROM dynamic_table_state.history WHERE refresh_id = q.refresh_id)) h
JOIN pg_class c ON c.oid = h.relid
JOIN pg_namespace n ON n.oid = c.relnamespace
WHERE dynamic_table.may_monitor(h.relid);
GRANT SELECT ON dynamic_table.refresh_history TO PUBLIC;
