// Writing change logs.
#pragma once

#include "pg/postgres.h"

namespace dt {

// Logs a write that fired no triggers, if the table is tracked. An insert has no old row, and a
// delete no new one. The slots have the table's row type.
void capture_change(Relation table, TupleTableSlot *old_row, TupleTableSlot *new_row);

// Whether capture_change() would log anything.
bool is_captured(Relation table);

// Makes this transaction's changes readable by its next command.
void flush_changes();

// Follows transactions. It needs no preloading.
void init_writer();

} // namespace dt
