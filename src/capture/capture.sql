-- The changes of every tracked table. A row is a batch of changes, or marks a gap in them.
CREATE TABLE dynamic_table_state.change_log (
    leaf oid,                       -- a plain table or a partition
    xid xid8,                       -- the writer's top transaction
    seq bigint,                     -- counts that transaction's rows here
    logged_at timestamptz NOT NULL,
    changes integer NOT NULL,
    format smallint NOT NULL,
    gap smallint NOT NULL,          -- 0 for a batch, or else why changes are missing
    gap_column smallint NOT NULL,   -- the column that they are missing from, or 0 for all
    batch bytea NOT NULL,
    CONSTRAINT change_log_pkey PRIMARY KEY (leaf, xid, seq)
) USING heap WITH (
    toast_tuple_target = 8160,
    autovacuum_vacuum_scale_factor = 0.05,
    autovacuum_vacuum_threshold = 1000,
    vacuum_truncate = false         -- its lock would hold up every writer
);
ALTER TABLE dynamic_table_state.change_log
    ALTER batch SET STORAGE EXTERNAL, ALTER batch SET STATISTICS 0;

-- How far each consumer has read each of its sources.
CREATE TABLE dynamic_table_state.cursors (
    consumer oid,
    source oid,
    next_xid xid8 NOT NULL,         -- this and later transactions are unread,
    open_xids xid8[] NOT NULL,      -- and so are these
    own_xid xid8 NOT NULL,          -- the transaction that moved the cursor,
    own_seq bigint NOT NULL,        -- and the last of its own rows that it had read
    columns smallint[] NOT NULL,
    leaves oid[] NOT NULL,
    shapes bigint[] NOT NULL,       -- for each leaf, a hash of the columns; 0 if not captured
    lost text,                      -- why changes are no longer kept for the consumer
    CONSTRAINT cursors_pkey PRIMARY KEY (consumer, source)
) USING heap WITH (fillfactor = 50);

CREATE FUNCTION dynamic_table_state.capture() RETURNS trigger
    LANGUAGE c AS 'MODULE_PATHNAME', 'dt_capture';
REVOKE ALL ON FUNCTION dynamic_table_state.capture() FROM PUBLIC;

-- A trigger with this function records that anyone who may read its table may track it too.
CREATE FUNCTION dynamic_table.change_tracking() RETURNS trigger
    LANGUAGE c AS 'MODULE_PATHNAME', 'dt_do_nothing';

-- The bytes of these tables are trusted, and the library writes them without firing triggers. So
-- SQL is refused, even to pg_write_all_data, and what arrives by replication is discarded.
CREATE FUNCTION dynamic_table_state.refuse_write() RETURNS trigger
    LANGUAGE c AS 'MODULE_PATHNAME', 'dt_refuse_write';
CREATE FUNCTION dynamic_table_state.discard_write() RETURNS trigger
    LANGUAGE c AS 'MODULE_PATHNAME', 'dt_do_nothing';

CREATE TRIGGER refuse_write BEFORE INSERT OR UPDATE OR DELETE OR TRUNCATE
    ON dynamic_table_state.change_log EXECUTE FUNCTION dynamic_table_state.refuse_write();
CREATE TRIGGER refuse_write BEFORE INSERT OR UPDATE OR DELETE OR TRUNCATE
    ON dynamic_table_state.cursors EXECUTE FUNCTION dynamic_table_state.refuse_write();
CREATE TRIGGER discard_write BEFORE INSERT OR UPDATE OR DELETE ON dynamic_table_state.change_log
    FOR EACH ROW EXECUTE FUNCTION dynamic_table_state.discard_write();
CREATE TRIGGER discard_write BEFORE INSERT OR UPDATE OR DELETE ON dynamic_table_state.cursors
    FOR EACH ROW EXECUTE FUNCTION dynamic_table_state.discard_write();
ALTER TABLE dynamic_table_state.change_log ENABLE REPLICA TRIGGER discard_write;
ALTER TABLE dynamic_table_state.cursors ENABLE REPLICA TRIGGER discard_write;

-- What each consumer has yet to read, of the sources that the current user may watch.
CREATE FUNCTION dynamic_table_state.backlogs(
    OUT source oid,
    OUT consumer oid,
    OUT changes bigint,
    OUT bytes bigint,
    OUT oldest_change timestamptz,
    OUT lost text)
    RETURNS SETOF record
    LANGUAGE c AS 'MODULE_PATHNAME', 'dt_backlogs';

CREATE VIEW dynamic_table.change_logs AS
SELECT DISTINCT ON (b.source)
       s.relname::text AS name,
       sn.nspname::text AS schema_name,
       format('%I.%I', sn.nspname, s.relname) AS qualified_name,
       b.changes AS rows,
       b.bytes,
       b.oldest_change,
       CASE WHEN b.changes > 0 THEN format('%I.%I', cn.nspname, c.relname) END AS slowest_consumer,
       count(*) OVER (PARTITION BY b.source) AS consumers,
       count(b.lost) OVER (PARTITION BY b.source) AS stale_consumers
FROM dynamic_table_state.backlogs() b
JOIN pg_class s ON s.oid = b.source
JOIN pg_namespace sn ON sn.oid = s.relnamespace
JOIN pg_class c ON c.oid = b.consumer
JOIN pg_namespace cn ON cn.oid = c.relnamespace
ORDER BY b.source, b.changes DESC, b.consumer;
GRANT SELECT ON dynamic_table.change_logs TO PUBLIC;

-- One round of the trimming that the scheduler does every few seconds.
CREATE FUNCTION dynamic_table_state.maintain_change_logs() RETURNS void
    LANGUAGE c AS 'MODULE_PATHNAME', 'dt_maintain_change_logs';
REVOKE ALL ON FUNCTION dynamic_table_state.maintain_change_logs() FROM PUBLIC;
