-- Each external table's last delivery that we committed. See delivery.cpp.
CREATE TABLE dynamic_table_state.deliveries (
    relid oid PRIMARY KEY,
    number bigint NOT NULL, -- 0 if the next delivery must compare all rows
    remote_identity text,   -- this and the stamp are a RemoteState
    stamp text,
    remote_xid bigint       -- the transaction there that wrote the rows
);
