// The relations that belong to a dynamic table: its partitions, and its foreign table.
#pragma once

#include "pg/text.h"

namespace dt {

// Runs change, and then gives them any new owner or schema that the table has.
void keeping_parts_together(Oid relid, Callback<void()> change);

} // namespace dt
