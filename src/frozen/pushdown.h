// Having a query skip the source rows that lead only to result rows that nobody wants.
#pragma once

#include "frozen/condition.h"

namespace dt::frozen {

// Changes the query, whose outputs are the table's columns, as far as that is safe. It still gives
// all the rows that match, and may give others.
void push_down(Oid relid, Query *query, Condition wanted);

// Whether an aggregate computes a column that the condition reads.
bool reads_aggregate(Oid relid, const Query *query, Condition condition);

} // namespace dt::frozen
