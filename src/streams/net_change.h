// From logged changes to a stream's rows: those that cancel out are dropped, and the two that a key
// has left are marked as an update.
#pragma once

#include "capture/consumer.h"

namespace dt {

// Puts the net change into the store, as rows of a stream. The key is places in the row type, from
// 0, and may be empty. Rows cancel out only if they are identical, so 1.0 and 1.00 don't. It spills
// at work_mem.
void store_net_change(TupleDesc row_type, const Vector<int> &key,
                      Callback<void(ChangeVisitor)> read_changes, Tuplestorestate *store);

} // namespace dt
