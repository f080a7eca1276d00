// Capturing TRUNCATE.
//
// A dynamic table can rebuild, so a gap is enough for it, unless the table is a small part of its
// source. A stream must show each row. For those, a BEFORE trigger logs all rows as deleted. Other
// triggers of the statement may still write to the table, and we can't tell whether they do so
// before it is emptied or after. So those writes have no effect on the log, and when the statement
// ends, the rows that are really there are logged.
#pragma once

#include "pg/memory.h"

namespace dt {

// For the BEFORE TRUNCATE trigger.
void capture_truncation(Relation table);

// Whether a TRUNCATE of the leaf is under way. Its rows and its log may then disagree.
bool is_being_truncated(Oid leaf);

// Call it before logging a write to the leaf. Returns whether a TRUNCATE will log the rows instead.
bool note_write_if_truncating(Oid leaf);

// Runs a TRUNCATE statement, and then logs the rows that it left.
void completing_truncations(Callback<void()> truncate);

// Logs the rows left by truncations that bypassed the utility hook, such as a subscription's. Call
// it before a commit.
void complete_truncations();

// After the abort of that subtransaction, or with TopSubTransactionId the end of the transaction.
void forget_truncations(SubTransactionId since);

} // namespace dt
