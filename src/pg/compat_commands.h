// Version differences that the catalog and the commands meet.
#pragma once

#include "pg/text.h"
#include "pg/tree.h"

namespace dt {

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
