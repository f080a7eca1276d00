// Giving dynamic tables the columns that their queries have, once a source's columns have changed.
// Where that fails, the user gets a warning and the change to the source goes through.
#pragma once

#include "pg/text.h"

namespace dt {

// The dynamic tables that name the relation, with a "*" in their text.
Vector<Oid> star_readers(Oid relid);

// Adds the columns that "*" has come to stand for. They are null until the next refresh.
void expand_stars(const Vector<Oid> &tables);

// Runs a change that PostgreSQL would refuse while the tables' queries depend on the columns.
void releasing_columns(const Vector<Oid> &tables, Callback<void()> change);

// Installs a shelved query over sources that may have come back in another shape.
void revive_query(Oid table);

} // namespace dt
