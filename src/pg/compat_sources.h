// Version differences that DDL on sources meets.
#pragma once

#include "pg/tree.h"

namespace dt {

// Whether this step of ALTER TABLE can change a column's values.
inline bool rewrites_column(AlterTableType step)
{
#if PG_VERSION_NUM >= 170000
    if (step == AT_SetExpression)
        return true;
#endif
    return step == AT_AlterColumnType;
}

inline bool holds_lock(const LOCKTAG &tag, LOCKMODE mode)
{
#if PG_VERSION_NUM >= 170000
    return LockHeldByMe(&tag, mode, false);
#else
    return LockHeldByMe(&tag, mode);
#endif
}

} // namespace dt
