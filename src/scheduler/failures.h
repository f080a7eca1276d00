// What follows from a refresh that did not succeed.
#pragma once

#include "refresh/history.h"

namespace dt {

// In a transaction of its own, adds the entry to the history and announces it. A scheduled one also
// counts against its table, is passed on to the table's consumers, and may suspend it.
void record_failure(const HistoryEntry &entry);

// The tables whose last scheduled refresh failed, with no success since.
Vector<Oid> failing_tables();

} // namespace dt
