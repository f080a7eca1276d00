SET search_path = public, dynamic_table;
\pset null NULL

CREATE TABLE events (id int, status text, at int);
INSERT INTO events VALUES
    (1, 'new', 1), (1, 'paid', 2), (1, 'lost', NULL),
    (2, NULL, 9), (2, 'new', 1),
    (3, 'lost', NULL),
    (4, 'b', 5), (4, NULL, 5), (4, 'a', 5), (4, 'ab', 5);

-- A NULL key is ignored and a NULL value can win, but never a tie.
SELECT id, max_by(status, at), min_by(status, at), count_if(at > 1), any_value(at)
FROM events GROUP BY id ORDER BY id;
SELECT max_by(status, at), min_by(status, at), count_if(at > 1), any_value(status)
FROM events WHERE false;
SELECT dynamic_table.any_value(x) FROM (VALUES (NULL), ('first'), ('second')) v (x);

-- Ties come out the same in any order, even between equal values that look different.
SELECT max_by(x, k ORDER BY n), max_by(x, k ORDER BY n DESC),
       min_by(x, k ORDER BY n), min_by(x, k ORDER BY n DESC)
FROM (VALUES (1, 1.00, 2.0), (2, 1.0, 2.00), (3, 1.000, 2)) v (n, x, k);

-- Any value, and any key that sorts.
CREATE DOMAIN day AS date;
SELECT max_by(j, ARRAY[n]), min_by(ARRAY[n], (j::text, n)), max_by((n, n), d::day), max_by(n, f)
FROM (VALUES (1, '{"a": 1}'::json, '2024-01-02', 'NaN'::float8), (2, '[2]', '2024-01-01', 0))
    v (n, j, d, f);
SELECT max_by(1, '{}'::json);

-- The key sorts by its own collation, so the value's cannot conflict with it.
CREATE TABLE collated (value text COLLATE "C", key text COLLATE "POSIX");
INSERT INTO collated VALUES ('low', 'a'), ('high', 'b');
SELECT max_by(value, key) FROM collated;

-- As window functions.
SELECT n, max_by(n::text, n % 3) OVER w, min_by(n::text, n % 3) OVER w,
       count_if(nullif(n, 4) % 2 = 0) OVER w, dynamic_table.any_value(nullif(n, 2)) OVER w
FROM generate_series(1, 7) n WINDOW w AS (ORDER BY n ROWS 2 PRECEDING);

-- In parallel, they agree with a sort.
CREATE TABLE many AS
SELECT n % 50 AS grp, nullif(md5(n::text), md5('7')) AS value,
       CASE WHEN n % 50 > 0 THEN (n * 7919 % 101)::numeric END AS key
FROM generate_series(1, 20000) n;
ANALYZE many;
CREATE VIEW by_aggregate AS
SELECT grp, max_by(value, key), min_by(value, key), count_if(key > 50),
       dynamic_table.any_value(grp)
FROM many GROUP BY grp;
SET parallel_setup_cost = 0;
SET parallel_tuple_cost = 0;
SET min_parallel_table_scan_size = 0;
SET parallel_leader_participation = off;
SET enable_sort = off;
EXPLAIN (COSTS OFF) TABLE by_aggregate;
CREATE TABLE in_parallel AS TABLE by_aggregate;
SELECT count(*) AS groups_that_agree FROM (
    TABLE in_parallel
    INTERSECT
    SELECT grp,
           (array_agg(value ORDER BY key DESC, value COLLATE "C") FILTER (WHERE key IS NOT NULL))[1],
           (array_agg(value ORDER BY key, value COLLATE "C") FILTER (WHERE key IS NOT NULL))[1],
           count(*) FILTER (WHERE key > 50), grp
    FROM many GROUP BY grp) both_ways;

-- The order of images, for each way that a type is stored. Each row should read t, f, f, t, f, f.
CREATE FUNCTION ordered(low anyelement, high anyelement, absent anyelement = NULL) RETURNS boolean[]
LANGUAGE sql AS $$
    SELECT array_agg(dynamic_table_state.image_precedes(a, b))
    FROM (VALUES (low, high), (high, low), (low, low), (high, absent), (absent, high),
                 (absent, absent)) pairs (a, b)
$$;
SELECT ordered(false, true)
UNION ALL SELECT ordered(-1::int2, 1::int2)
UNION ALL SELECT ordered(-1, 256)
UNION ALL SELECT ordered(1::int8, 1::int8 << 40)
UNION ALL SELECT ordered('-0'::float8, '0'::float8)
UNION ALL SELECT ordered('a'::name, 'b'::name)
UNION ALL SELECT ordered('a'::text, 'aa')
UNION ALL SELECT ordered(1.00, 1.0)
UNION ALL SELECT ordered('[ 1]'::json, '[1]');
SELECT dynamic_table_state.image_precedes('a'::cstring, 'b'::cstring);

-- How a value is stored makes no difference.
CREATE TABLE stored (compressed text, out_of_line text);
ALTER TABLE stored ALTER out_of_line SET STORAGE EXTERNAL;
INSERT INTO stored SELECT v, v FROM repeat('long', 5000) v;
SELECT dynamic_table_state.image_precedes(compressed, out_of_line) AS before,
       dynamic_table_state.image_precedes(out_of_line, compressed) AS after,
       dynamic_table_state.image_precedes(out_of_line, compressed || '!') AS before_longer
FROM stored;
