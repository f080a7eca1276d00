// Version differences that DDL on sources meets.
#pragma once

#include "pg/list.h"

namespace dt {

// Calls visit for each child of a node of a raw parse tree.
inline void for_each_raw_child(Node *node, Callback<void(Node *)> visit)
{
    bool (*walk)(Node *, void *) = [](Node *child, void *context) {
        if (child)
            (*static_cast<Callback<void(Node *)> *>(context))(child);
        return false;
    };
#if PG_VERSION_NUM >= 160000
    raw_expression_tree_walker(node, walk, &visit);
#else
    raw_expression_tree_walker(
        node, reinterpret_cast<bool (*)()>(reinterpret_cast<void (*)()>(walk)), &visit);
#endif
}

// Whether this step of ALTER TABLE can change a column's values.
inline bool rewrites_column(AlterTableType step)
{
#if PG_VERSION_NUM >= 170000
    if (step == AT_SetExpression)
        return true;
#endif
    return step == AT_AlterColumnType;
}

} // namespace dt
