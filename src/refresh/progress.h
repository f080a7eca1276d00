// What this backend's refresh is doing, for the view "progress". Outside a run these do nothing.
#pragma once

#include "pg/text.h"

namespace dt {

// A few words in lower case, such as "reading changes".
void report_phase(Text phase);

// Adds to the rows that the refresh has handled. Cheap enough to call for each row.
void report_rows(int64 rows);

} // namespace dt
