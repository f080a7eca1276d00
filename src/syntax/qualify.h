#pragma once

#include "syntax/cursor.h"

namespace dt::syntax {

// For amending_errors(), while PostgreSQL parses the tokens: if QUALIFY caused the error, adds a
// hint that shows the query's rewrite.
void hint_at_qualify(const Cursor &cursor, Tokens query);

} // namespace dt::syntax
