// Where the dates and times in a result come from, through subqueries, views and dynamic tables.
// The caller runs under the definition's settings.
#pragma once

#include "sinks/frozen/time_mapping.h"

namespace dt::frozen {

// One way by which a value reaches the result. Each branch of a UNION has its own.
struct Origin {
    TimeMapping mapping;
    Oid type = InvalidOid; // of the mapping's input
    pg_tz *zone = nullptr; // of the definition that reads the input
    // The source table that has the input column, provided that each of its rows affects only the
    // result rows with that row's value. Otherwise InvalidOid.
    Oid table = InvalidOid;
};

// The origins of a date or time expression over the dynamic table's columns. The given mapping is
// the last step of each origin's mapping.
Vector<Origin> find_origins(Oid relid, Node *value, const TimeMapping &afterwards = {});

// Whether the dynamic table, or one upstream, calls a function that may read tables.
bool calls_reading_function(Oid relid);

// Whether each origin has a table, which the dynamic table reads in no other way.
bool are_only_readers(Oid relid, const Vector<Origin> &origins);

} // namespace dt::frozen
