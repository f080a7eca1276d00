// A column that is dropped from a table is dropped from its streams, which keep their changes.
#pragma once

#include "commands/utility.h"

namespace dt {

void follow_stream_sources(const Utility &utility, Proceed proceed);

} // namespace dt
