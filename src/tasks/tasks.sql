CREATE FUNCTION dynamic_table_state.check_task_options(text[], oid) RETURNS void
    LANGUAGE c STRICT AS 'MODULE_PATHNAME', 'dt_check_task_options';

-- Each task is a foreign table of this server.
CREATE FOREIGN DATA WRAPPER dynamic_table_task VALIDATOR dynamic_table_state.check_task_options;
CREATE SERVER dynamic_table_task FOREIGN DATA WRAPPER dynamic_table_task;
GRANT USAGE ON FOREIGN SERVER dynamic_table_task TO PUBLIC;

-- A task that has never been resumed has no row.
CREATE TABLE dynamic_table_state.task_states (
    relid oid PRIMARY KEY,
    started_in oid,         -- the database, so that it is suspended in a copy; null if suspended
    not_before timestamptz, -- its next tick, or when its streams may next trigger it
    streams oidvector NOT NULL DEFAULT '',
    failures integer NOT NULL DEFAULT 0, -- in a row
    reason text             -- why it suspended itself
) WITH (fillfactor = 50);

CREATE SEQUENCE dynamic_table_state.task_run_ids;

CREATE TABLE dynamic_table_state.task_runs (
    run_id bigint PRIMARY KEY DEFAULT nextval('dynamic_table_state.task_run_ids'),
    relid oid NOT NULL,
    graph_run_id bigint NOT NULL, -- the run that it follows from, or its own
    root oid NOT NULL,            -- the task of that run
    queued_in oid NOT NULL,       -- the database, so that a copy does not repeat it
    cause text NOT NULL,
    state text NOT NULL DEFAULT 'SCHEDULED',
    scheduled_time timestamptz NOT NULL,
    start_time timestamptz,
    end_time timestamptz,
    error_code text,
    error_message text,
    warehouse text,
    pid integer
);
CREATE INDEX ON dynamic_table_state.task_runs (relid, run_id);
CREATE INDEX ON dynamic_table_state.task_runs (run_id) WHERE end_time IS NULL;

CREATE VIEW dynamic_table.tasks WITH (security_barrier) AS
SELECT d.created_on, d.name, d.schema_name, d.qualified_name, d.owner,
       CASE WHEN started THEN 'started' ELSE 'suspended' END AS state,
       s.reason AS suspended_reason,
       d.options ->> 'warehouse' AS warehouse,
       d.options ->> 'schedule' AS schedule,
       CASE WHEN started AND s.streams = '' THEN s.not_before END AS next_scheduled_time,
       ARRAY(SELECT p.qualified_name
             FROM pg_inherits JOIN dynamic_table_state.foreign_definitions p ON p.relid = inhparent
             WHERE inhrelid = d.relid ORDER BY 1) AS predecessors,
       d.options ->> 'condition' AS condition,
       d.options ->> 'body' AS definition,
       (d.options ->> 'user_task_timeout_ms')::integer AS user_task_timeout_ms,
       (d.options ->> 'suspend_task_after_num_failures')::integer
           AS suspend_task_after_num_failures,
       coalesce(s.failures, 0) AS consecutive_failures,
       d.comment, d.relid
FROM dynamic_table_state.foreign_definitions d
LEFT JOIN dynamic_table_state.task_states s USING (relid),
LATERAL (SELECT s.started_in = oid FROM pg_database WHERE datname = current_database()) here (started)
WHERE d.server = 'dynamic_table_task' AND dynamic_table.may_monitor(d.relid);
GRANT SELECT ON dynamic_table.tasks TO PUBLIC;

CREATE VIEW dynamic_table.task_history WITH (security_barrier) AS
SELECT r.run_id, d.name, d.schema_name, d.qualified_name,
       r.state, r.error_code, r.error_message, r.cause AS scheduled_from,
       r.scheduled_time, r.start_time AS query_start_time, r.end_time AS completed_time,
       r.graph_run_id, r.warehouse, r.pid, r.relid
FROM dynamic_table_state.task_runs r JOIN dynamic_table_state.foreign_definitions d USING (relid)
WHERE dynamic_table.may_monitor(r.relid);
GRANT SELECT ON dynamic_table.task_history TO PUBLIC;

CREATE FUNCTION dynamic_table_state.find_task(name text) RETURNS oid
    LANGUAGE c STABLE STRICT AS 'MODULE_PATHNAME', 'dt_find_task';

CREATE FUNCTION dynamic_table.describe_task(task text) RETURNS SETOF dynamic_table.tasks
    LANGUAGE sql STRICT
BEGIN ATOMIC
    SELECT t.* FROM dynamic_table_state.find_task(task) found
    JOIN dynamic_table.tasks t ON t.relid = found;
END;

-- When a task with this SCHEDULE would first run, if it were resumed at that time.
CREATE FUNCTION dynamic_table.next_scheduled_time(schedule text, after timestamptz DEFAULT now())
    RETURNS timestamptz
    LANGUAGE c STABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'dt_next_scheduled_time';
