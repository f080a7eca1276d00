// Sending a delta to a remote table as deletes, updates and inserts, in batches.
#pragma once

#include "delta/consolidator.h"
#include "sinks/remote/remote_rows.h"

namespace dt::remote {

class Sender {
public:
    // The key is the result's, or empty if it has none. A frozen row may share it with another row,
    // but then differs in one of the qualifiers.
    Sender(const RemoteRows &table, const Places &key, const Places &qualifiers);

    // Sends the delta, which it may read twice. Returns false, with part of the work done, if the
    // remote table lacks a row that should change or go, or has more than one with an updated row's
    // key.
    bool send(DeltaSource delta);

    // The same, but an update is a delete and an insert, which suits keys that repeat.
    bool send_without_updates(DeltaSource delta) { return send_by({}, delta); }

    int64 rows_sent() const { return rows_sent_; }

private:
    bool send_by(const Places &key, DeltaSource delta);
    void send_deletes(const Delta &rows, const Places &key, Consolidator &missing) const;
    bool send_updates(const Delta &pairs, const Places &key) const;
    bool send_inserts(Consolidator &missing) const;

    const RemoteRows &table_;
    const RowType &type_;
    Places result_key_;
    Places qualifiers_;
    Places remote_key_;
    int64 rows_sent_ = 0;
};

} // namespace dt::remote
