# Under a transaction's own snapshot, a refresh holds what that snapshot sees, or fails to serialize.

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

session old
step repeatable    { BEGIN ISOLATION LEVEL REPEATABLE READ; DO 'BEGIN END'; }
step serializable  { BEGIN ISOLATION LEVEL SERIALIZABLE; DO 'BEGIN END'; }
step o_insert      { INSERT INTO sales VALUES (2, 'a', 2); }
step o_refresh     { SELECT * FROM refresh(); }
step o_read        { SELECT sum FROM totals; }
step o_commit      { COMMIT; }

session other
step insert        { INSERT INTO sales VALUES (3, 'a', 4); }
step truncate      { TRUNCATE sales; }
step refresh       { SELECT * FROM refresh(); }
step overwrite     { REFRESH OVERWRITE DYNAMIC TABLE totals; }
step s_begin       { BEGIN ISOLATION LEVEL SERIALIZABLE; }
step s_commit      { COMMIT; }

# What the snapshot missed is left for the next refresh.
permutation repeatable insert o_insert o_refresh o_commit refresh
permutation serializable insert o_insert o_refresh o_commit refresh

# It must not undo a later refresh, or read a table that was truncated since.
permutation repeatable insert refresh o_refresh o_commit refresh
permutation serializable insert refresh o_refresh o_commit refresh
permutation repeatable truncate o_refresh o_commit refresh

# A writer's changes count from its commit, and a reader keeps its rows through a rebuild.
permutation repeatable insert refresh o_insert o_commit refresh
permutation repeatable insert overwrite o_read o_commit o_read

# Sharing a change log does not make serializable writers conflict.
permutation serializable s_begin o_insert insert o_commit s_commit refresh
