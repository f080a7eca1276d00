-- One row for each dynamic table. It mirrors the arguments of the table's guard trigger, which are
-- what a dump carries. C++ reads the first three columns; the others repeat properties for views.
CREATE TABLE dynamic_table_state.definitions (
    relid oid CONSTRAINT definitions_pkey PRIMARY KEY,
    properties text[] NOT NULL,
    saved_in oid NOT NULL,      -- the database, which tells a copy from its template
    created_on timestamptz NOT NULL,
    query_text text NOT NULL,
    lag_kind text NOT NULL,     -- MANUAL, INTERVAL or DOWNSTREAM
    lag interval,               -- for INTERVAL
    target_lag text,            -- '5 minutes', 'DOWNSTREAM' or null
    refresh_mode text NOT NULL, -- AUTO, INCREMENTAL or FULL, as requested
    warehouse text NOT NULL,
    scheduler_enabled boolean NOT NULL,
    suspended boolean NOT NULL,
    max_data_extension_days integer NOT NULL,
    tags jsonb NOT NULL
);

-- The privileges that PostgreSQL's own access lists have no room for. Grantee 0 is PUBLIC.
CREATE TABLE dynamic_table_state.grants (
    relid oid,
    grantee oid,
    privilege text CHECK (privilege IN ('MONITOR', 'OPERATE')),
    PRIMARY KEY (relid, grantee, privilege)
);

-- Whether the current user may see a table's definition, state and history. Members of pg_monitor
-- may, even for a table that is gone.
CREATE FUNCTION dynamic_table.may_monitor(relid oid) RETURNS boolean
    LANGUAGE c STABLE STRICT AS 'MODULE_PATHNAME', 'dt_may_monitor';

-- Whether the current user may refresh, suspend and resume a table, and set its lag.
CREATE FUNCTION dynamic_table.may_operate(relid oid) RETURNS boolean
    LANGUAGE c STABLE STRICT AS 'MODULE_PATHNAME', 'dt_may_operate';

-- Refuses direct writes to a dynamic table. Its arguments hold the definition.
CREATE FUNCTION dynamic_table.guard() RETURNS trigger
    LANGUAGE c AS 'MODULE_PATHNAME', 'dt_guard';

-- The condition of the rule that holds a table's query, which makes the rule go with the extension.
CREATE FUNCTION dynamic_table.never() RETURNS boolean
    LANGUAGE sql IMMUTABLE RETURN false;
