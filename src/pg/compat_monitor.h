// Version differences that monitoring meets.
#pragma once

#include "pg/list.h"

namespace dt {

// Has on_read called for each relation that a statement may and will read, COPY included, with the
// role whose rights count. The relation is locked, unless this is a parallel worker.
template <void on_read(Oid relid, Oid role)>
void install_read_hook()
{
    static ExecutorCheckPerms_hook_type next_hook;
#if PG_VERSION_NUM >= 160000
    const auto hook = [](List *range_table, List *entries, bool report) {
        using Entry = RTEPermissionInfo;
        const bool allowed = !next_hook || next_hook(range_table, entries, report);
#else
    const auto hook = [](List *entries, bool report) {
        using Entry = RangeTblEntry;
        const bool allowed = !next_hook || next_hook(entries, report);
#endif
        for (const Entry *entry : each<Entry>(allowed ? entries : NIL))
            if (entry->requiredPerms & ACL_SELECT)
                on_read(entry->relid, entry->checkAsUser ? entry->checkAsUser : GetUserId());
        return allowed;
    };
    next_hook = std::exchange(ExecutorCheckPerms_hook, hook);
}

} // namespace dt
