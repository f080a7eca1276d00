-- What `make demo` shows: a pipeline of two dynamic tables that follows writes to its sources.
\set ON_ERROR_STOP on
\set QUIET on
\pset footer off
\pset pager off

CREATE EXTENSION dynamic_table;

CREATE PROCEDURE wait_for_refresh(name text) LANGUAGE plpgsql AS $$
DECLARE
    asked_at timestamptz := clock_timestamp();
BEGIN
    WHILE (SELECT t.data_timestamp < asked_at FROM dynamic_table.tables t
           WHERE t.name = wait_for_refresh.name) IS NOT FALSE LOOP
        IF clock_timestamp() > asked_at + interval '1 minute' THEN
            RAISE '% was not refreshed', name;
        END IF;
        PERFORM pg_sleep(0.05);
        COMMIT;
    END LOOP;
END $$;

\echo '\n-- Two ordinary tables, with 200,000 orders.\n'
\set ECHO queries
CREATE TABLE customers (customer_id int PRIMARY KEY, name text, country text);
CREATE TABLE orders (order_id serial PRIMARY KEY, customer_id int, amount numeric(10,2));
INSERT INTO customers VALUES (1, 'Ada', 'UK'), (2, 'Alan', 'UK'), (3, 'Grace', 'US');
INSERT INTO orders (customer_id, amount) SELECT 1 + i % 3, 1 FROM generate_series(1, 200000) i;

\echo '\n-- A dynamic table over them, and another over that one.\n'
CREATE DYNAMIC TABLE totals TARGET_LAG = DOWNSTREAM AS
  SELECT c.name, c.country, sum(o.amount) AS total
  FROM orders o JOIN customers c USING (customer_id) GROUP BY 1, 2;
CREATE DYNAMIC TABLE countries TARGET_LAG = '1 second' AS
  SELECT country, count(*) AS customers, sum(total) AS total FROM totals GROUP BY 1;
TABLE totals ORDER BY name;
TABLE countries ORDER BY country;

\echo '-- Write to the sources. Nobody asks for a refresh: we only wait for the scheduler.\n'
INSERT INTO customers VALUES (4, 'Edsger', 'NL');
INSERT INTO orders (customer_id, amount) VALUES (4, 250), (1, 1000000);
DELETE FROM orders WHERE order_id <= 3;
CALL wait_for_refresh('countries');
TABLE totals ORDER BY name;
TABLE countries ORDER BY country;

\echo '-- After the first build, each refresh read only what had changed.\n'
SELECT name, refresh_trigger, refresh_action, changes_read,
       refresh_end_time - refresh_start_time AS took
FROM dynamic_table.refresh_history WHERE refresh_action <> 'NO_DATA' ORDER BY refresh_id;

\echo '-- The pipeline, and a page with its health, lag and cost.\n'
\pset tuples_only on
\pset format unaligned
SELECT dynamic_table.draw_graph();
SELECT dynamic_table.report() \g :report
\echo '\n-- Open' :report 'in a browser.'
