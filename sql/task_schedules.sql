-- When schedules fire, and which are refused.
SET TimeZone = 'UTC';
SET DateStyle = 'ISO';
\set SHOW_CONTEXT never
CREATE FUNCTION ticks(schedule text, after timestamptz, count int DEFAULT 3) RETURNS SETOF timestamptz
LANGUAGE plpgsql AS $$
BEGIN
    FOR i IN 1..count LOOP
        after := dynamic_table.next_scheduled_time(schedule, after);
        RETURN NEXT after;
    END LOOP;
END $$;

-- From a Wednesday.
SELECT schedule, ARRAY(SELECT to_char(ticks(schedule, '2024-01-31 10:00:30'), 'Dy YYYY-MM-DD HH24:MI'))
FROM unnest(ARRAY[
    '60 MINUTE', '1 day', 'USING CRON * * * * * UTC', 'using  cron */20 10-11 * * * utc',
    'USING CRON 5,10-50/40 0 * * * UTC', 'USING CRON 45/10 23 * * * UTC',
    'USING CRON 0 9 * * MON-fri UTC', 'USING CRON 0 0 * * 7 UTC', 'USING CRON 0 0 * * SAT-SUN UTC',
    'USING CRON 0 0 31 * * UTC', 'USING CRON 0 0 L * * UTC', 'USING CRON 0 0 * * 5L UTC',
    'USING CRON 0 0 29 FEB * UTC', 'USING CRON 0 0 1 jan,jul * UTC', 'USING CRON 0 0 3 * MON UTC',
    'USING CRON 0 0 */10 * MON UTC', 'USING CRON 0 9 * * * Asia/Kathmandu']) schedule;

-- New York's clocks went from 2:00 to 3:00 on 10 March, and from 2:00 to 1:00 on 3 November.
SET TimeZone = 'America/New_York';
SELECT ticks('USING CRON 0 9 * * * America/New_York', '2024-03-09 00:00');
SELECT ticks('USING CRON 15,30 2 * * * America/New_York', '2024-03-09 02:20');
SELECT ticks('USING CRON 30 * * * * America/New_York', '2024-03-10 01:00');
SELECT ticks('USING CRON 30 1 * * * America/New_York', '2024-11-02 00:00');
SELECT ticks('USING CRON 30 1 * * * America/New_York', '2024-11-03 01:10-05', 1);
SELECT ticks('USING CRON 30 * * * * America/New_York', '2024-11-03 00:45');
-- Half an hour forward, and a whole day.
SET TimeZone = 'Australia/Lord_Howe';
SELECT ticks('USING CRON 10 2 * * * Australia/Lord_Howe', '2024-10-05 00:00');
SET TimeZone = 'Pacific/Apia';
SELECT ticks('USING CRON 0 12 * * * Pacific/Apia', '2011-12-29 00:00');

-- Through a year, a daily line fires once a day, and an hourly one every hour.
SELECT zone, hour, count(DISTINCT (tick AT TIME ZONE zone)::date) AS days,
       max(tick AT TIME ZONE zone)::date AS last
FROM unnest(ARRAY['Europe/London', 'America/Santiago']) zone, unnest(ARRAY[0, 1, 23]) hour,
     ticks(format('USING CRON 30 %s * * * %s', hour, zone), timestamp '2023-01-01' AT TIME ZONE zone, 365) tick
GROUP BY 1, 2 ORDER BY 1, 2;
SELECT DISTINCT tick - lag(tick) OVER (ORDER BY tick) AS step
FROM ticks('USING CRON 30 * * * * Europe/London', '2023-01-01', 8760) tick ORDER BY 1;

CREATE TASK t SCHEDULE = 'USING CRON 60 * * * * UTC' AS SELECT 1;
\set VERBOSITY terse
CREATE FUNCTION refusal(schedule text) RETURNS text LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format('CREATE TASK t SCHEDULE = %L AS SELECT 1', schedule);
    RETURN 'accepted';
EXCEPTION WHEN invalid_parameter_value THEN
    RETURN SQLERRM;
END $$;
SELECT line, refusal('USING CRON ' || line)
FROM unnest(ARRAY[
    '', '0 24 * * * UTC', '0 * * * *', '0 * * * UTC', '0 * * * * * UTC', '0 0 0 * * UTC', '0 0 * 13 * UTC',
    '0 0 * * 8 UTC', '0 0 * * MONDAY UTC', '0 0 * * L UTC', '0 5L * * * UTC', '1,,2 * * * * UTC',
    '5-1 * * * * UTC', '-1 * * * * UTC', '*/0 * * * * UTC', '*/ * * * * UTC', '1-2-3 * * * * UTC',
    '99999999999 * * * * UTC', 'é * * * * UTC', '0 0 30 2 * UTC', '0 * * * * Mars/Olympus']) line;
SELECT schedule, refusal(schedule)
FROM unnest(ARRAY['', 'often', '0 minutes', '-5 minutes', '1 ms', 'CRON 0 * * * * UTC']) schedule;
SELECT dynamic_table.next_scheduled_time('1 hour', 'infinity');
