// Conditions on the rows of a result. Each is an analysed expression over the table's columns, and
// means what it should only under the definition's settings.
#pragma once

#include "delta/row.h"

namespace dt::frozen {

using Condition = Node *;

// The SQL that stands for a column.
struct Substitute {
    Text column;
    Text sql;
};

// Fails for anything but a test of one row.
Condition parse_condition(Oid relid, Text text, const Vector<Substitute> &substitutes = {});

// Text that parse_condition() reads back under any search_path.
Text describe_condition(Oid relid, Condition condition);

// Whether a row's answer could change for any reason but the clock and the pinned settings.
bool is_nondeterministic(Condition condition);

// Evaluates the expression's uses of the clock at that time. For example, "day < current_date - 7"
// becomes a comparison with a constant date.
Node *as_of(Node *expression, TimestampTz time);

// Whether the second is known to hold wherever the first does.
bool implies(Condition narrow, Condition wide);

// Either may be null, which stands for no condition at all.
Condition both(Condition left, Condition right);
Condition either(Condition left, Condition right);

Condition is_not_null(Node *value);

// Holds where the condition is false or null. It is in a form that indexes and partitions serve.
Condition complement(Condition condition);

// The condition, with each column replaced by what the callback returns for its position among the
// table's live (not dropped) columns.
Node *substitute_columns(Oid relid, Condition condition, Callback<Node *(int place)> value);

// SELECT ctid, * of the table's rows that match, whatever its policies say. Null matches all.
Query *select_rows(Oid relid, Condition condition);

// Tests rows that have the table's live columns. A null condition holds for all.
class RowTest {
public:
    RowTest(Oid relid, Condition condition);

    // For rows that have only these columns, which include all that the condition reads.
    RowTest(const Vector<FormData_pg_attribute> &columns, Condition condition);

    bool operator()(Row row) const;

private:
    ExprState *state_ = nullptr;
    ExprContext *context_ = nullptr;
};

} // namespace dt::frozen
