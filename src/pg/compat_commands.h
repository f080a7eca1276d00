// Version differences that the catalog and the commands meet.
#pragma once

#include "pg/list.h"
#include "pg/text.h"

namespace dt {

// Calls visit for the query and for every query nested in it.
inline void for_each_query(const Query *query, Callback<void(Query *)> visit)
{
    struct Walker {
        static bool walk(Node *node, void *context)
        {
#if PG_VERSION_NUM >= 160000
            auto *again = walk;
#else
            auto *again = reinterpret_cast<bool (*)()>(reinterpret_cast<void (*)()>(walk));
#endif
            if (!node)
                return false;
            if (!IsA(node, Query))
                return expression_tree_walker(node, again, context);
            (*static_cast<Callback<void(Query *)> *>(context))(as<Query>(node));
            return query_tree_walker(as<Query>(node), again, context, 0);
        }
    };
    Walker::walk(as_node(query), &visit);
}

// Fails unless the current user may read the relations of this level of the query.
inline void check_range_table_privileges(const Query *query)
{
#if PG_VERSION_NUM >= 160000
    ExecCheckPermissions(query->rtable, query->rteperminfos, true);
#else
    ExecCheckRTPerms(query->rtable, true);
#endif
}

// Gives the query the range table that the parser has collected.
inline void adopt_range_table(Query *query, const ParseState *pstate)
{
    query->rtable = pstate->p_rtable;
#if PG_VERSION_NUM >= 160000
    query->rteperminfos = pstate->p_rteperminfos;
#endif
}

inline TypeName *parse_type_name(Text type)
{
#if PG_VERSION_NUM >= 160000
    return typeStringToTypeName(type, nullptr);
#else
    return typeStringToTypeName(type);
#endif
}

inline void enable_trigger_always(Oid relid, Text trigger)
{
    Relation table = table_open(relid, ShareRowExclusiveLock);
#if PG_VERSION_NUM >= 160000
    EnableDisableTrigger(table, trigger, InvalidOid, TRIGGER_FIRES_ALWAYS, false, false,
                         ShareRowExclusiveLock);
#else
    EnableDisableTrigger(table, trigger, TRIGGER_FIRES_ALWAYS, false, ShareRowExclusiveLock);
#endif
    table_close(table, NoLock);
}

inline bool may_create_in_schema(Oid schema, Oid role)
{
#if PG_VERSION_NUM >= 160000
    return object_aclcheck(NamespaceRelationId, schema, role, ACL_CREATE) == ACLCHECK_OK;
#else
    return pg_namespace_aclcheck(schema, role, ACL_CREATE) == ACLCHECK_OK;
#endif
}

} // namespace dt
