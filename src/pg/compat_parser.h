// The parser's differences between versions.
#pragma once

#include "pg/postgres.h"

namespace dt {

inline bool walk_raw_tree(Node *node, bool (*walker)(Node *, void *), void *context)
{
#if PG_VERSION_NUM >= 160000
    return raw_expression_tree_walker_impl(node, walker, context);
#else
    auto *untyped = reinterpret_cast<void (*)()>(walker);
    return raw_expression_tree_walker(node, reinterpret_cast<bool (*)()>(untyped), context);
#endif
}

} // namespace dt
