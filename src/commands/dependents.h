// The objects that hang on a table's columns, as SQL that takes them away and brings them back.
#pragma once

#include "pg/text.h"

namespace dt {

struct Dependent {
    Oid owner;   // who runs the SQL, under neutral settings
    Text remove; // may be empty
    Text restore;
};

// Views, indexes, constraints, statistics, policies and publications that use any of the columns,
// and the columns' own grants, comments and attributes. They are in the order of their restoring.
// Those that also use a column that is going are left to DROP COLUMN.
Vector<Dependent> find_dependents(Oid relid, const Vector<Text> &columns,
                                  const Vector<Text> &going);

} // namespace dt
