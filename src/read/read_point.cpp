#include "read/read_point.h"

#include "capture/writer.h"
#include "engine/plan_cache.h"

namespace dt::exact {
namespace {

ActivityStamp read_stamp(const Vector<Oid> &tables)
{
    const ActivityStamp of_database = database_activity();
    const ActivityStamp of_tables = tables_activity(tables);
    return of_database && of_tables ? ActivityStamp(*of_database + *of_tables) : std::nullopt;
}

} // namespace

// A standby's snapshot has top transactions among the subtransactions.
ReadPoint::Unseen ReadPoint::Unseen::by(Snapshot snapshot)
{
    Unseen unseen = {snapshot->xmax};
    unseen.running.append(snapshot->takenDuringRecovery
                              ? std::span(snapshot->subxip, snapshot->subxcnt)
                              : std::span(snapshot->xip, snapshot->xcnt));
    std::ranges::sort(unseen.running);
    return unseen;
}

ReadPoint ReadPoint::current()
{
    Snapshot snapshot = GetActiveSnapshot();
    ReadPoint point;
    point.unseen_ = Unseen::by(snapshot);
    // A rollback to a savepoint keeps the command id, but not the subtransaction's.
    if (const TransactionId xid = GetTopTransactionIdIfAny())
        point.own_writes_ = {xid, GetCurrentSubTransactionId(), snapshot->curcid, count_captures()};
    VirtualTransactionId transaction;
    GET_VXID_FROM_PGPROC(transaction, *MyProc);
    point.transaction_ = transaction.localTransactionId;
    point.invalidations_ = engine::count_invalidations();
    point.transaction_start_ = GetCurrentTransactionStartTimestamp();
    point.statement_start_ = GetCurrentStatementStartTimestamp();
    return point;
}

// A serializable transaction must read the logs itself, since that is how its conflicts with the
// sources' writers are found.
bool ReadPoint::sees_same_as(const ReadPoint &other) const
{
    return unseen_ == other.unseen_ && own_writes_ == other.own_writes_ &&
           has_same_catalog(other) &&
           (!IsolationIsSerializable() || transaction_ == other.transaction_);
}

bool ReadPoint::has_same_clock(const ReadPoint &other) const
{
    return transaction_start_ == other.transaction_start_ &&
           statement_start_ == other.statement_start_;
}

// Stamps tell only of commits, and a standby's never change.
bool ReadPoint::can_use_stamps() const
{
    return !own_writes_.xid && !IsolationIsSerializable() && !RecoveryInProgress();
}

ActivityStamp ReadPoint::stamp(const Vector<Oid> &tables) const
{
    // A parallel query can't take the latest snapshot.
    if (!can_use_stamps() || IsInParallelMode())
        return std::nullopt;
    const ActivityStamp stamp = read_stamp(tables);
    return Unseen::by(GetLatestSnapshot()) == unseen_ ? stamp : std::nullopt;
}

bool ReadPoint::is_unchanged_since(const ReadPoint &earlier, ActivityStamp stamp,
                                   const Vector<Oid> &tables) const
{
    // The later read may have the older snapshot, as in a function that a cursor calls.
    const auto was_unseen = [&](TransactionId xid) {
        return TransactionIdFollowsOrEquals(xid, earlier.unseen_.from) ||
               std::ranges::binary_search(earlier.unseen_.running, xid);
    };
    return stamp && can_use_stamps() && has_same_catalog(earlier) &&
           TransactionIdFollowsOrEquals(unseen_.from, earlier.unseen_.from) &&
           unseen_.running.all(was_unseen) && read_stamp(tables) == stamp;
}

} // namespace dt::exact
