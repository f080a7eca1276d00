# Two transactions can't each add half of a cycle.

setup { CREATE TASK a AS SELECT; CREATE TASK b AFTER a AS SELECT; }
setup { CREATE TASK c AS SELECT; CREATE TASK d AFTER c AS SELECT; }

teardown { DROP TASK a, b, c, d; }

session first
setup          { BEGIN; }
step c_after_b { ALTER TASK c ADD AFTER b; }
step commit    { COMMIT; }

session second
step a_after_d { ALTER TASK a ADD AFTER d; }

permutation c_after_b a_after_d commit
