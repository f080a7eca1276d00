# Whatever commits, rolls back or waits, each change reaches the sink once.

setup { CREATE TABLE source (id int PRIMARY KEY); CREATE TABLE sink (id int, consumer text); }
setup { CREATE STREAM changes ON TABLE source; }
setup { INSERT INTO source VALUES (1); }

teardown { DROP STREAM changes; DROP TABLE source, sink; }

session writer
step w_begin    { BEGIN; }
step w_insert   { INSERT INTO source VALUES (2); }
step w_truncate { TRUNCATE source; }
step w_commit   { COMMIT; }
step w_rollback { ROLLBACK; }

session a
step a_begin    { BEGIN; }
step a_read     { SELECT id, metadata$action FROM changes; }
step a_consume  { INSERT INTO sink SELECT id, 'a' FROM changes; }
step a_commit   { COMMIT; }
step a_rollback { ROLLBACK; }

session b
step b_begin    { BEGIN; }
step b_snapshot { BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT count(*) FROM source; }
step b_read     { SELECT id FROM changes; }
step b_consume  { INSERT INTO sink SELECT id, 'b' FROM changes; }
step b_commit   { COMMIT; }

session checker
step insert { INSERT INTO source VALUES (3); }
step trim   { DO $$ BEGIN PERFORM dynamic_table_state.maintain_change_logs(); END $$; }
step drain  { INSERT INTO sink SELECT id, 'drain' FROM changes; }
step sink   { SELECT * FROM sink ORDER BY id; }

# A consumer rolls back.
permutation a_begin a_consume trim a_rollback drain sink

# A writer commits after a later one has been consumed, or rolls back.
permutation w_begin w_insert insert a_consume trim w_commit trim drain sink
permutation w_begin w_insert insert a_consume w_rollback drain sink

# What commits after a transaction's first read is left for the next.
permutation a_begin a_read w_insert a_read a_consume a_commit drain sink

# Readers and writers don't wait for a consumer.
permutation a_begin a_consume b_read w_insert a_commit b_read

# A second consumer waits. It gets the rows only if the first rolls back.
permutation a_begin a_consume w_insert b_consume a_commit drain sink
permutation a_begin a_consume w_insert b_consume a_rollback drain sink

# It can't consume rows that it has seen and another has had, or under an older snapshot.
permutation b_begin b_read a_consume b_consume b_commit drain sink
permutation b_snapshot w_insert a_consume b_consume b_commit drain sink

# An old snapshot leaves later changes alone.
permutation b_snapshot w_insert b_consume b_commit drain sink

# A read waits for TRUNCATE, and shows it.
permutation a_consume w_begin w_truncate a_read w_commit
