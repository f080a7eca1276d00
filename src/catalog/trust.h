// Whoever owns a table, a view, a function or an operator can run code as the role that uses it. An
// owner accepts that of the roles behind the query that it states. When the query is analysed again
// on its behalf, its names must not lead to anybody else.
#pragma once

#include "pg/text.h"

namespace dt {

// The roles, but for superusers, that own what the query names. They go by name, as in a dump.
Vector<Text> roles_behind(const Query *query);

// Fails unless each role behind the query has the rights of its owner, or of a trusted role.
void check_no_stranger(const Query *query, Oid owner, const Vector<Text> &trusted);

} // namespace dt
