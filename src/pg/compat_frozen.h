// Version differences that frozen rows meet.
#pragma once

#include "pg/list.h"

namespace dt {

// A copy of what an output computes from the query's FROM. Version 18 puts an entry for the groups
// in between.
inline Node *output_value([[maybe_unused]] const Query *query, const TargetEntry *output)
{
    Node *value = as_node(copy_node(output->expr));
#if PG_VERSION_NUM >= 180000
    if (query->hasGroupRTE)
        return flatten_group_exprs(nullptr, const_cast<Query *>(query), value);
#endif
    return value;
}

// The parts of a name that is quoted as in SQL.
inline List *parse_name(const char *name)
{
#if PG_VERSION_NUM >= 160000
    return stringToQualifiedNameList(name, nullptr);
#else
    return stringToQualifiedNameList(name);
#endif
}

} // namespace dt
