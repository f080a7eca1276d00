// Version differences that streams and tasks meet.
#pragma once

#include "pg/text.h"

namespace dt {

inline Path *make_foreign_path(PlannerInfo *root, RelOptInfo *relation, Cost startup, Cost total)
{
    ForeignPath *path =
        create_foreignscan_path(root, relation, nullptr, relation->rows,
#if PG_VERSION_NUM >= 180000
                                0,
#endif
                                startup, total, NIL, relation->lateral_relids, nullptr,
#if PG_VERSION_NUM >= 170000
                                NIL,
#endif
                                NIL);
    return &path->path;
}

// Runs a started portal to its end as a top-level statement, and discards its rows.
inline void run_portal(Portal portal)
{
    QueryCompletion completion;
#if PG_VERSION_NUM >= 180000
    PortalRun(portal, FETCH_ALL, true, None_Receiver, None_Receiver, &completion);
#else
    PortalRun(portal, FETCH_ALL, true, true, None_Receiver, None_Receiver, &completion);
#endif
}

// A procedure without arguments, which the language's validator checks.
inline ObjectAddress create_procedure(Text name, Oid schema, Oid language, Oid validator, Text body)
{
    return ProcedureCreate(name, schema, false, false, VOIDOID, GetUserId(), language, validator,
                           body, nullptr, nullptr, PROKIND_PROCEDURE, false, false, false,
                           PROVOLATILE_VOLATILE, PROPARALLEL_UNSAFE, buildoidvector(nullptr, 0), 0,
                           0, 0, NIL, 0,
#if PG_VERSION_NUM >= 180000
                           NIL,
#endif
                           0, InvalidOid, 100, 0);
}

// Connects a background worker as if the role had logged in, so that SET ROLE and SET SESSION
// AUTHORIZATION lead to no one else's rights. From 15.11 and 16.7 on, the role needs no LOGIN.
inline void connect_as(Oid database, Oid role)
{
#if PG_VERSION_NUM >= 170000
    BackgroundWorkerInitializeConnectionByOid(database, role, BGWORKER_BYPASS_ROLELOGINCHECK);
#elif PG_VERSION_NUM >= 160007 || (PG_VERSION_NUM < 160000 && PG_VERSION_NUM >= 150011)
    // These versions have no such flag, but a parallel worker is spared the check in this way.
    SetAuthenticatedUserId(role, false);
    SetSessionAuthorization(role, false);
    SetCurrentRoleId(InvalidOid, false);
    InitializingParallelWorker = true;
    BackgroundWorkerInitializeConnectionByOid(database, role, 0);
    InitializingParallelWorker = false;
    StartTransactionCommand();
    SetConfigOption("session_authorization", GetUserNameFromId(role, false), PGC_BACKEND,
                    PGC_S_OVERRIDE);
    CommitTransactionCommand();
#else
    BackgroundWorkerInitializeConnectionByOid(database, role, 0);
#endif
}

} // namespace dt
