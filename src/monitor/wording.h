// Values as people read them.
#pragma once

#include "pg/text.h"

namespace dt {

// Such as "250 ms" or "3.5 h".
Text duration_text(double seconds);

// Such as "1 table" or "3 tables".
Text counted(int64 count, Text noun);

// The text on one line, with each control character as an escape such as \x0A.
Text printable(Text text);

} // namespace dt
