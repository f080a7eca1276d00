-- A stream follows its source's columns, and keeps the changes that were waiting.
CREATE TABLE orders (id int PRIMARY KEY, item text);
CREATE TABLE sink (id int);
INSERT INTO orders VALUES (1, 'pen'), (2, 'ink');
CREATE STREAM changes ON TABLE orders;
CREATE DYNAMIC TABLE everything AS SELECT * FROM orders;
CREATE VIEW actions AS SELECT id, item, metadata$action FROM changes;
\set rows 'SELECT to_jsonb(c) - ''metadata$row_id'' AS row FROM changes c ORDER BY id, metadata$action;'
\set consume 'INSERT INTO sink SELECT 1 FROM changes WHERE false;'

-- Earlier changes have the value that the table's rows got, even once the table has forgotten it.
UPDATE orders SET item = 'nib' WHERE id = 1;
BEGIN;
INSERT INTO orders VALUES (3, 'pad'), (4, 'gone');
ALTER TABLE orders ADD note text, ADD unit varchar(5) NOT NULL DEFAULT 'each';
UPDATE orders SET note = 'only this' WHERE id = 2;
COMMIT;
ALTER TABLE orders ALTER unit SET DEFAULT 'box';
VACUUM FULL orders;
DELETE FROM orders WHERE id = 4;
REFRESH DYNAMIC TABLE everything;
:rows
DROP DYNAMIC TABLE everything;
ALTER TABLE orders RENAME item TO article;
ALTER TABLE orders DROP note, ADD item int DEFAULT 7;
:rows
SELECT * FROM actions ORDER BY 1, 3;

-- Values that differ from row to row are not in the log.
ALTER TABLE orders ADD n serial;
ALTER TABLE orders ADD metadata$action int;
ALTER TABLE orders DROP n, DROP metadata$action;
:consume
ALTER TABLE orders ADD twice int GENERATED ALWAYS AS (2 * id) STORED;
DELETE FROM orders WHERE id = 3;
:rows
CREATE OR REPLACE STREAM changes ON TABLE orders;

-- A dynamic table's new column is filled by its refresh.
CREATE DYNAMIC TABLE everything AS SELECT * FROM orders;
DROP STREAM changes CASCADE;
CREATE STREAM changes ON DYNAMIC TABLE everything;
ALTER TABLE orders ADD late int DEFAULT 1;
REFRESH DYNAMIC TABLE everything;
SELECT id, late, metadata$action, metadata$isupdate FROM changes ORDER BY 1, 3;
DROP STREAM changes;

-- Partitions number their columns apart.
CREATE TABLE parts (id int) PARTITION BY LIST (id);
CREATE TABLE part_1 PARTITION OF parts FOR VALUES IN (1);
CREATE TABLE part_2 (junk int, id int);
ALTER TABLE part_2 DROP junk;
ALTER TABLE parts ATTACH PARTITION part_2 FOR VALUES IN (2);
CREATE STREAM changes ON TABLE parts;
CREATE STREAM part_changes ON TABLE part_2 APPEND_ONLY = true;
INSERT INTO parts VALUES (1), (2);
ALTER TABLE parts ADD x numeric DEFAULT 1.50;
ALTER TABLE parts RENAME x TO y;
INSERT INTO parts VALUES (2, 3);
SELECT id, y FROM changes ORDER BY 1, 2;
SELECT id, y FROM part_changes ORDER BY 1, 2;

-- A stream stays readable for an owner who may read only some columns.
CREATE ROLE regress_column_reader;
GRANT SELECT (id, y) ON parts TO regress_column_reader;
ALTER STREAM changes OWNER TO regress_column_reader;
ALTER TABLE parts ADD secret text;
SET ROLE regress_column_reader;
SELECT count(*) FROM changes;
RESET ROLE;
DROP OWNED BY regress_column_reader;
DROP ROLE regress_column_reader;
