// count_if(condition). Its functions are strict, so the executor skips NULL conditions.
#include "pg/postgres.h"

SQL_FUNCTION(dt_count_if_step)
{
    PG_RETURN_INT64(PG_GETARG_INT64(0) + PG_GETARG_BOOL(1));
}

SQL_FUNCTION(dt_count_if_inverse)
{
    PG_RETURN_INT64(PG_GETARG_INT64(0) - PG_GETARG_BOOL(1));
}
