// Schema evolution for streams. When a table's column is added, dropped, retyped or renamed, the
// same is done to its streams, which keep their unread changes.
#pragma once

#include "pg/text.h"

namespace dt {

struct Retyping {
    Text column;
    const Node *value = nullptr; // as parsed from USING, or null to cast the old value
};

struct ColumnChange {
    Oid relid; // it spreads to the descendants
    Vector<Retyping> retyped;
    Text statement_text = nullptr;
    DropBehavior behavior = DROP_RESTRICT; // for what depends on a column that a stream loses
    // A dynamic table is getting a new query. Its casts are explicit, and a retyped column may be
    // replaced by a new one of the same name.
    bool is_redefinition = false;
    Vector<Text> with_new_default; // the columns whose default is set or dropped
};

// The streams on the table and on its descendants. The functions below lock them exclusively, which
// the caller should do first, together with the table.
Vector<Oid> streams_in_family(Oid relid);

// Runs what adds, drops or retypes columns, and does the same to the streams. It fails, rather than
// lose an unread change that can't be converted.
void changing_columns(const ColumnChange &change, Callback<void()> alter);

// Runs what renames a column, and renames it in the streams.
void renaming_column(Oid relid, Text new_name, Callback<void()> rename);

// After a cascade, such as that of DROP TYPE, which may have taken columns from any table.
void forget_dropped_columns();

} // namespace dt
