# Readers and writers never wait for a refresh, and never see half of one.

setup {
    CREATE TABLE sales (id int PRIMARY KEY, shop text, amount int);
    INSERT INTO sales VALUES (1, 'a', 1);
    CREATE VIEW query AS SELECT shop, sum(amount), max(amount) FROM sales GROUP BY shop;
    CREATE DYNAMIC TABLE totals REFRESH_MODE = INCREMENTAL AS TABLE query;
    CREATE FUNCTION refresh(OUT action text, OUT total numeric, OUT agrees boolean)
    LANGUAGE plpgsql AS $$ BEGIN
        action := (dynamic_table.refresh('totals')).refresh_action;
        total := (SELECT sum(sum) FROM totals);
        agrees := ARRAY(SELECT t::text FROM totals t ORDER BY 1)
                = ARRAY(SELECT q::text FROM query q ORDER BY 1);
    END $$;
}

teardown { DROP TABLE totals; DROP TABLE sales CASCADE; DROP FUNCTION refresh; }

session refresher
step r_snapshot    { SET dynamic_table.failure_point = snapshot_taken; }
step r_helper      { SET dynamic_table.failure_point = helper_written; }
step r_dropped     { SET dynamic_table.failure_point = helpers_dropped; }
step r_recorded    { SET dynamic_table.failure_point = recorded; }
step r_refresh     { SET dynamic_table.failure_action = wait; REFRESH DYNAMIC TABLE totals; }
step r_overwrite   { SET dynamic_table.failure_action = wait; REFRESH OVERWRITE DYNAMIC TABLE totals; }

session user
step hold          { DO 'BEGIN PERFORM pg_advisory_lock(1); END'; INSERT INTO sales VALUES (2, 'a', 2); }
step write         { INSERT INTO sales VALUES (3, 'b', 4); UPDATE sales SET amount = 8 WHERE id = 1; }
step read          { SELECT sum(sum) FROM totals; }
step release       { DO 'BEGIN PERFORM pg_advisory_unlock(1); END'; }
step refresh       { SELECT * FROM refresh(); }

session migration
step truncate      { TRUNCATE sales; }

permutation r_snapshot hold r_refresh write read release read refresh
permutation r_helper hold r_refresh write read release read refresh
permutation r_recorded hold r_refresh write read release read refresh
permutation r_snapshot hold r_overwrite write read release read refresh
permutation r_dropped hold r_overwrite write read release read refresh
permutation r_recorded hold r_overwrite write read release read refresh

# TRUNCATE is not safe under a snapshot, so it does wait.
permutation r_snapshot hold r_refresh truncate(r_refresh) release read refresh
