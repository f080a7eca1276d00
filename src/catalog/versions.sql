-- A row for each span of time in which a dynamic table had one definition.
CREATE TABLE dynamic_table_state.versions (
    relid oid NOT NULL,
    name name NOT NULL,
    schema_name name NOT NULL,
    inputs text[] NOT NULL,
    lag_kind text NOT NULL,
    lag interval,
    query_text text NOT NULL,
    suspended boolean NOT NULL,
    owner oid NOT NULL, -- who may still see it once the table is gone
    valid_from timestamptz NOT NULL,
    valid_to timestamptz,
    version bigint GENERATED ALWAYS AS IDENTITY,
    PRIMARY KEY (relid, version)
);

CREATE VIEW dynamic_table.graph_history WITH (security_barrier) AS
SELECT name::text, schema_name::text, format('%I.%I', schema_name, name) AS qualified_name, inputs,
       CASE lag_kind WHEN 'INTERVAL' THEN 'USER_DEFINED' ELSE lag_kind END AS target_lag_type,
       trim_scale(extract(epoch FROM lag)) AS target_lag_sec,
       query_text,
       CASE WHEN suspended THEN 'SUSPENDED' ELSE 'RUNNING' END AS scheduling_state,
       valid_from, valid_to
FROM dynamic_table_state.versions
WHERE dynamic_table.may_monitor(relid)
   OR relid NOT IN (SELECT relid FROM dynamic_table_state.definitions) AND pg_has_role(owner, 'USAGE');
GRANT SELECT ON dynamic_table.graph_history TO PUBLIC;
