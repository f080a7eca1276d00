-- With no stamp, each external table's next refresh compares all rows.
ALTER TABLE dynamic_table_state.deliveries
    ADD remote_identity text, ADD stamp text, ADD remote_xid bigint;
