#include "capture/position.h"

namespace dt {
namespace {

int64 last_seq = 0;

Xid widen_xid(TransactionId xid, FullTransactionId near)
{
    return U64FromFullTransactionId(near) +
           static_cast<int32>(xid - XidFromFullTransactionId(near));
}

} // namespace

bool Position::has_read(Xid xid, int64 seq) const
{
    if (xid == own_xid)
        return seq <= own_seq;
    return xid < next_xid && !std::ranges::binary_search(open_xids, xid);
}

Xid Position::first_unread(Xid from) const
{
    const Xid *open = std::ranges::lower_bound(open_xids, from);
    const Xid first = open != open_xids.end() ? *open : std::max(from, next_xid);
    return first == own_xid ? first_unread(first + 1) : first;
}

Position current_position()
{
    const SnapshotData *snapshot = GetActiveSnapshot();
    const FullTransactionId near = ReadNextFullTransactionId();
    Position position{.next_xid = widen_xid(snapshot->xmax, near),
                      .own_xid = U64FromFullTransactionId(GetTopFullTransactionIdIfAny()),
                      .own_seq = last_seq};
    // A standby's snapshot, and an epoch's, has top transactions among the subtransactions. An open
    // transaction's subtransactions are listed even if they are past xmax.
    for (TransactionId xid : snapshot->takenDuringRecovery
                                 ? std::span(snapshot->subxip, snapshot->subxcnt)
                                 : std::span(snapshot->xip, snapshot->xcnt))
        if (TransactionIdPrecedes(xid, snapshot->xmax))
            position.open_xids.push_back(widen_xid(xid, near));
    std::ranges::sort(position.open_xids);
    return position;
}

Xid widen_xid(TransactionId xid)
{
    return widen_xid(xid, ReadNextFullTransactionId());
}

int64 next_log_seq()
{
    return ++last_seq;
}

SnapshotData with_own_writes(Snapshot snapshot)
{
    SnapshotData copy = *snapshot;
    copy.curcid = InvalidCommandId; // greater than any other
    return copy;
}

void with_latest_snapshot(Callback<void(Snapshot)> body)
{
    Snapshot latest = RegisterSnapshot(GetLatestSnapshot());
    SnapshotData snapshot = with_own_writes(latest);
    body(&snapshot);
    UnregisterSnapshot(latest);
}

} // namespace dt
