// any_value(value).
#include "pg/postgres.h"

// It is strict, so the executor makes the first value that is not NULL the state.
SQL_FUNCTION(dt_any_value_step)
{
    PG_RETURN_DATUM(PG_GETARG_DATUM(0));
}
