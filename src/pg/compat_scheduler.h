// Version differences that runs and background workers meet.
#pragma once

#include "pg/postgres.h"

namespace dt {

// Below MaxBackends in any process that can run a refresh.
inline int my_process_number()
{
#if PG_VERSION_NUM >= 170000
    return MyProcNumber;
#else
    return MyProc->pgprocno;
#endif
}

// For a table whose keys are compared by their bytes.
inline dshash_parameters shared_hash_parameters(size_t key_size, size_t entry_size, int tranche)
{
#if PG_VERSION_NUM >= 170000
    return {key_size, entry_size, dshash_memcmp, dshash_memhash, dshash_memcpy, tranche};
#else
    return {key_size, entry_size, dshash_memcmp, dshash_memhash, tranche};
#endif
}

inline bool may_use_server(Oid server, Oid role)
{
#if PG_VERSION_NUM >= 160000
    return object_aclcheck(ForeignServerRelationId, server, role, ACL_USAGE) == ACLCHECK_OK;
#else
    return pg_foreign_server_aclcheck(server, role, ACL_USAGE) == ACLCHECK_OK;
#endif
}

// Whether a scheduler may connect to the database. One in a template would get in the way of
// copies.
inline bool is_schedulable(Form_pg_database database)
{
    constexpr int32 half_dropped = -2; // DATCONNLIMIT_INVALID_DB, which early 15 releases lack
    return database->datallowconn && !database->datistemplate &&
           database->datconnlimit != half_dropped;
}

inline bool is_my_database_schedulable()
{
    HeapTuple tuple = SearchSysCacheCopy1(DATABASEOID, ObjectIdGetDatum(MyDatabaseId));
    return tuple && is_schedulable(reinterpret_cast<Form_pg_database>(GETSTRUCT(tuple)));
}

inline bool owns_database(Oid database)
{
#if PG_VERSION_NUM >= 160000
    return object_ownercheck(DatabaseRelationId, database, GetUserId());
#else
    return pg_database_ownercheck(database, GetUserId());
#endif
}

} // namespace dt
