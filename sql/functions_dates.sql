SET search_path = public, dynamic_table;
SET DateStyle = ISO;
SET TimeZone = 'America/New_York';
\pset null NULL

CREATE TABLE units (n serial, unit text, spellings text[]);
INSERT INTO units (unit, spellings) VALUES
    ('year', '{YEARS,y,yr,yyyy}'), ('quarter', '{Quarter,q,qtr}'), ('month', '{months,mm,MON}'),
    ('week', '{weeks,w,wk}'), ('day', '{DAY," days ",d,dd}'), ('hour', '{hours,h,hh,hr}'),
    ('minute', '{minutes,m,mi,min}'), ('second', '{seconds,s,ss,sec}'),
    ('millisecond', '{milliseconds,ms}'), ('microsecond', '{microseconds,us}');

-- datediff counts boundaries: one microsecond crosses them all, from a Sunday to a Monday.
SELECT unit, datediff(unit, a, b) AS forward, datediff(unit, b, a) AS back,
       datediff(unit, a::timestamptz, b::timestamptz) AS zoned,
       datediff(unit, a::date, b::date) AS dates, dateadd(unit, -1, b)
FROM units, (VALUES (timestamp '2023-12-31 23:59:59.999999', timestamp '2024-01-01')) v (a, b)
ORDER BY n;

SELECT count(*) AS spellings,
       count_if(dateadd(spelling, 3, t) = dateadd(unit, 3, t)) AS that_agree
FROM units, unnest(spellings) spelling, (VALUES (timestamp '2024-01-01')) v (t);

-- For any two times, it is how many units take the one's start to the other's.
SELECT unit, count(*) AS pairs,
       count_if(dateadd(unit, datediff(unit, a, b), date_trunc(unit, a)) = date_trunc(unit, b))
           AS plain,
       count_if(dateadd(unit, datediff(unit, za, zb), date_trunc(unit, za)) = date_trunc(unit, zb))
           AS zoned
FROM units,
     generate_series(timestamp '0020-01-01 BC', '2100-01-01', '40000 days 05:43:21.987654') a,
     generate_series(timestamp '1999-01-01', '2001-01-01', '17 days 07:11:13.000017') b,
     LATERAL (SELECT b::timestamptz + interval '100 days 5 hours', b::timestamptz) zoned (za, zb)
GROUP BY n, unit ORDER BY n;

-- The day on which the clocks go forward has 23 hours, and days begin in the session's zone.
SELECT datediff('hour', t, dateadd('day', 1, t)) AS hours, dateadd('day', 1, t) AS next_day,
       dateadd('hour', 24, t) AS later
FROM (VALUES (timestamptz '2024-03-10')) v (t);
SELECT datediff('day', timestamptz '2024-01-01 23:00Z', '2024-01-02 01:00Z');
SET TimeZone = 'Asia/Kolkata';
SELECT datediff('hour', timestamptz '2024-01-01 10:29Z', '2024-01-01 10:31Z');
SET TimeZone = 'UTC';
SELECT datediff('day', timestamptz '2024-01-01 23:00Z', '2024-01-02 01:00Z');

-- A date stays a date, and a short month ends the sum early.
SELECT dateadd('month', 1, date '2024-01-31'), dateadd('year', -1, date '2024-02-29'),
       dateadd('week', 1, date 'infinity');
SELECT dateadd('hour', 1, date '2024-01-31');

-- Mixed types, bare literals and NULLs.
SELECT datediff('day', date '2024-01-01', timestamp '2024-01-03 12:00') AS mixed,
       datediff('day', date '2024-01-01', timestamptz '2024-01-03 12:00') AS zoned,
       datediff('day', '2024-01-01', '2024-01-03') AS literals,
       datediff(NULL, current_date, now()) AS no_unit, dateadd('day', NULL, now()) AS no_amount;

-- The ends of the range.
SELECT datediff('day', a, b) = b - a AS days, datediff('year', a, b) AS years
FROM (VALUES (date '4714-11-24 BC', date '5874897-12-31')) v (a, b);
SELECT datediff('us', timestamp '4714-11-24 BC', '294276-12-31');
SELECT datediff('day', now(), 'infinity');
SELECT datediff('day', date '-infinity', current_date);
SELECT dateadd('year', 9223372036854775807, now());
SELECT dateadd('day', 4294967296, current_date);
SELECT dateadd('day', -3000000, timestamp '2024-01-01');
SELECT dateadd('month', -3000000, now());
SELECT dateadd('us', 9223372036854775807, now());
SELECT datediff('fortnight', now(), now());
SELECT dateadd('', 1, now());

SELECT oid::regprocedure::text COLLATE "C" AS function, provolatile, proparallel FROM pg_proc
WHERE proname IN ('datediff', 'dateadd') ORDER BY 1;
