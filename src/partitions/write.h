// Writing a partitioned result, one partition after another.
#pragma once

#include "rows/table.h"

namespace dt::partitions {

// As write_change(), for a change that is sorted by the partition key. The index is the table's
// Locator of the pairing columns, and may be invalid if the change has the locations of its rows.
bool write_change(Oid relid, ChangeSorter &change, const Places &pairing, Oid index,
                  WriteCounts &counts);

// Inserts rows, of which those with one key come together, in their order.
WriteCounts load(Oid relid, const ChangeList &rows);

} // namespace dt::partitions
