# Each committed change is applied once, whenever its transaction began. Amounts are powers of two,
# so a total shows which changes it holds.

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

session early
step e_begin       { BEGIN; }
step e_insert      { INSERT INTO sales VALUES (2, 'a', 2); }
step e_many        { INSERT INTO sales SELECT i, 'many', 0 FROM generate_series(100, 3000) i; }
step e_update      { UPDATE sales SET amount = amount + 4 WHERE id = 1; }
step e_savepoint   { SAVEPOINT s; }
step e_undo        { ROLLBACK TO s; }
step e_release     { RELEASE s; }
step e_refresh     { SELECT * FROM refresh(); }
step e_prepare     { PREPARE TRANSACTION 'early'; }
step e_commit      { COMMIT; }
step e_rollback    { ROLLBACK; }
step e_finish      { COMMIT PREPARED 'early'; }
step e_abandon     { ROLLBACK PREPARED 'early'; }

session late
step l_insert      { INSERT INTO sales VALUES (3, 'a', 8); }
step l_update      { UPDATE sales SET amount = amount + 16 WHERE id = 1; }

session refresher
step refresh       { SELECT * FROM refresh(); }
step impatient     { SET LOCAL lock_timeout = 10; SELECT * FROM refresh(); }
step trim          { DO 'BEGIN PERFORM dynamic_table_state.maintain_change_logs(); END'; }

# A transaction that began first commits last, with some of its batches already in the log.
permutation e_begin e_insert e_many l_insert refresh trim e_commit refresh refresh
permutation e_begin e_insert e_many l_insert refresh e_rollback refresh

# Two writers of one row wait for each other, as they would anyway.
permutation e_begin e_update l_update refresh e_commit refresh

# Savepoints, with and without a page that is logged inside them.
permutation e_begin e_insert e_savepoint e_update e_undo e_commit refresh
permutation e_begin e_insert e_savepoint e_many e_update e_undo e_commit refresh
permutation e_begin e_savepoint e_insert e_many e_release e_update refresh e_commit refresh

# Prepared transactions.
permutation e_begin e_insert e_prepare l_insert refresh trim e_finish refresh
permutation e_begin e_insert e_prepare l_insert refresh e_abandon refresh

# Writes before and after a refresh in one transaction.
permutation e_begin e_insert e_refresh e_update l_insert e_commit refresh
permutation e_begin e_insert e_refresh l_insert e_update e_refresh e_commit refresh
permutation e_begin e_insert l_insert e_refresh e_rollback refresh
permutation e_begin e_insert e_savepoint e_update e_refresh e_undo e_refresh e_commit refresh
permutation e_begin e_insert e_savepoint e_refresh e_undo e_commit refresh

# A second refresh waits for the first, even a prepared one, and starts where that ended.
permutation e_begin e_insert e_refresh e_update l_insert refresh e_commit
permutation e_begin e_insert e_refresh e_update e_prepare impatient e_finish refresh
permutation e_begin l_insert e_insert e_refresh e_prepare e_abandon refresh
