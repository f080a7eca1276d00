// What a read sees, in a form that outlives its snapshot, to tell whether a later read sees the
// same.
#pragma once

#include "runtime/activity.h"

namespace dt::exact {

class ReadPoint {
public:
    // That of the active snapshot.
    static ReadPoint current();

    // Whether both see the same rows in every table, and the same catalog.
    bool sees_same_as(const ReadPoint &other) const;

    // Whether both have the same values of now() and statement_timestamp().
    bool has_same_clock(const ReadPoint &other) const;

    // A stamp of the tables (see activity.h), if no transaction has ended since the snapshot.
    ActivityStamp stamp(const Vector<Oid> &tables) const;

    // Whether the stamp, which an earlier point gave, proves that both see the same in the tables.
    bool is_unchanged_since(const ReadPoint &earlier, ActivityStamp stamp,
                            const Vector<Oid> &tables) const;

    // Whether no relation, function or role has been altered between the two.
    bool has_same_catalog(const ReadPoint &other) const
    {
        return invalidations_ == other.invalidations_;
    }

private:
    // The transactions whose writes a snapshot can't see.
    struct Unseen {
        TransactionId from;
        Vector<TransactionId> running;

        static Unseen by(Snapshot snapshot);
        bool operator==(const Unseen &) const = default;
    };

    // All zeros in a transaction that has not written.
    struct OwnWrites {
        TransactionId xid;
        SubTransactionId subtransaction;
        CommandId command;
        uint64 captures; // a statement that calls a function goes on writing as an earlier command

        bool operator==(const OwnWrites &) const = default;
    };

    bool can_use_stamps() const;

    Unseen unseen_ = {};
    OwnWrites own_writes_ = {};
    uint64 invalidations_ = 0;
    LocalTransactionId transaction_ = InvalidLocalTransactionId;
    TimestampTz transaction_start_ = 0; // all transactions of one query string share it
    TimestampTz statement_start_ = 0;
};

} // namespace dt::exact
