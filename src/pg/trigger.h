// Triggers. They are made and changed with no lock that would block their tables' writers, so a
// transaction that is already writing may not notice.
#pragma once

#include "pg/text.h"

namespace dt {

struct NewTrigger {
    Oid relid;
    Text name; // an internal one gets its OID appended, as PostgreSQL's own do
    Oid function;
    int16 type; // the TRIGGER_TYPE_ flags
    // An internal trigger always fires, is left out of dumps, and goes silently with its function.
    bool is_internal;
};

// The caller holds ShareUpdateExclusiveLock or more.
Oid insert_trigger(const NewTrigger &trigger);

// Sets the arguments, and makes the trigger fire always. The caller invalidates the table.
void rewrite_trigger(Oid trigger, const Vector<Text> &arguments);

// A copy of the trigger's row, or null.
HeapTuple find_trigger_row(Oid trigger);

// How many triggers are running in this process, one inside another.
inline int trigger_depth()
{
    return DatumGetInt32(OidFunctionCall0(F_PG_TRIGGER_DEPTH));
}

} // namespace dt
