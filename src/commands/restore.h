// Bringing dynamic tables back from a dump, with no step for the user.
#pragma once

#include "commands/utility.h"

namespace dt {

void restore_from_dump(const Utility &utility, Proceed proceed);

} // namespace dt
