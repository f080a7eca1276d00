-- Rows for TPC-H's schema, in its proportions, for the number of line items in tpch_size. They come
-- from hashes and not from the benchmark's generator, so figures can't be set beside published ones.
CREATE FUNCTION pick(seed int, salt int, n int) RETURNS int
  LANGUAGE sql IMMUTABLE RETURN ((hashint4extended(seed, salt) & 9223372036854775807) % n)::int;
CREATE FUNCTION one_of(seed int, salt int, VARIADIC choices text[]) RETURNS text
  LANGUAGE sql IMMUTABLE RETURN choices[1 + pick(seed, salt, cardinality(choices))];
CREATE TABLE size AS
SELECT lines / 4 AS orders, lines / 40 + 3 AS customers, lines / 30 + 1 AS parts,
       lines / 600 + 4 AS suppliers
FROM tpch_size;

INSERT INTO nation SELECT i, 'NATION ' || i, i % 4 FROM generate_series(6, 24) i;
INSERT INTO supplier
SELECT i, 'Supplier#' || i, md5(i::text), pick(i, 1, 25), 10 + pick(i, 1, 25) || '-555',
       pick(i, 2, 10000), CASE WHEN i % 200 = 0 THEN 'Customer has Complaints' ELSE 'fine' END
FROM size, generate_series(0, suppliers - 1) i;
INSERT INTO customer
SELECT i, 'Customer#' || i, md5(i::text), pick(i, 3, 25), 10 + pick(i, 3, 25) || '-555',
       pick(i, 4, 11000) - 1000, one_of(i, 5, 'BUILDING', 'MACHINERY', 'A', 'B', 'C'), 'regular'
FROM size, generate_series(0, customers - 1) i;
INSERT INTO part
SELECT i, one_of(i, 6, 'forest', 'pale', 'dark', 'misty', 'deep', 'light', 'royal', 'dim') || ' ' ||
          one_of(i, 7, 'green', 'blue', 'red', 'navy', 'plum', 'tan', 'rose', 'sky', 'lime', 'mint'),
       'Manufacturer#' || pick(i, 8, 5), 'Brand#' || 11 + pick(i, 9, 25),
       one_of(i, 10, 'ECONOMY', 'PROMO', 'MEDIUM', 'SMALL', 'LARGE') || ' ' ||
       one_of(i, 11, 'ANODIZED', 'POLISHED', 'PLATED', 'BRUSHED') || ' ' ||
       one_of(i, 12, 'STEEL', 'BRASS', 'TIN', 'COPPER'),
       1 + pick(i, 13, 50),
       one_of(i, 14, 'SM', 'MED', 'LG', 'WRAP') || ' ' || one_of(i, 15, 'BOX', 'PKG', 'JAR', 'CAN')
FROM size, generate_series(0, parts - 1) i;
INSERT INTO partsupp
SELECT i, (i + n) % suppliers, 1 + pick(i, n, 9999), 1 + pick(i, 4 + n, 1000)
FROM size, generate_series(0, parts - 1) i, generate_series(0, 3) n;

-- A third of the customers never order.
CREATE PROCEDURE add_orders(low int, high int) LANGUAGE sql BEGIN ATOMIC
  INSERT INTO orders
  SELECT i, pick(i, 16, customers * 2 / 3), one_of(i, 17, 'F', 'O'), pick(i, 18, 400000),
         date '1992-01-01' + pick(i, 19, 2400),
         one_of(i, 20, '1-URGENT', '2-HIGH', '3-MEDIUM', '4-NONE', '5-LOW'), 0,
         CASE WHEN i % 100 = 0 THEN 'has special packing requests' ELSE 'plain' END
  FROM size, generate_series(low, high) i;
  INSERT INTO lineitem
  SELECT i, n, part, (part + pick(line, 21, 4)) % suppliers, 1 + pick(line, 22, 50),
         900 + pick(line, 23, 100000), pick(line, 24, 11) / 100.0, pick(line, 25, 9) / 100.0,
         one_of(line, 26, 'R', 'A', 'N'), one_of(line, 27, 'O', 'F'), shipped,
         shipped - 30 + pick(line, 28, 60), shipped + 1 + pick(line, 29, 30),
         one_of(line, 30, 'DELIVER IN PERSON', 'NONE', 'COLLECT COD', 'TAKE BACK RETURN'),
         one_of(line, 31, 'AIR', 'MAIL', 'SHIP', 'RAIL', 'TRUCK', 'FOB', 'REG AIR')
  FROM size, generate_series(low, high) i, generate_series(0, pick(i, 32, 7)) n,
       LATERAL (SELECT i * 8 + n AS line) l,
       LATERAL (SELECT pick(line, 33, parts) AS part,
                       date '1992-01-01' + pick(i, 19, 2400) + pick(line, 34, 120) AS shipped) s;
END;

-- About n changed rows: an equal number of orders come and go, with their lines.
CREATE PROCEDURE change(round int, n int) LANGUAGE plpgsql AS $$
DECLARE
  last int := (SELECT max(o_orderkey) FROM orders);
  gone int[] := ARRAY(SELECT pick(i, round, last) FROM generate_series(0, n / 10) i);
BEGIN
  CALL add_orders(last + 1, last + cardinality(gone));
  DELETE FROM lineitem WHERE l_orderkey = ANY (gone);
  DELETE FROM orders WHERE o_orderkey = ANY (gone);
END $$;

DO $$ DECLARE last int := (SELECT orders FROM size); BEGIN CALL add_orders(0, last); END $$;
CREATE INDEX ON lineitem (l_suppkey);
