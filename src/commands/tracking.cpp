#include "commands/tracking.h"

#include "catalog/query.h"
#include "commands/context.h"
#include "pg/relation.h"
#include "refresh/pipeline.h"
#include "refresh/table.h"
#include "scheduler/background.h"
#include "scheduler/status.h"

namespace dt {
namespace {

// The deadlock detector does not know that the statement waits for the process, so that gives up.
constexpr Setting brief_lock_wait[] = {{"lock_timeout", "2s"}};

Vector<Source> untracked(const Vector<Source> &sources)
{
    return sources.filter([](const Source &source) { return !is_tracked(source); });
}

void track_if_present(const Source &source)
{
    LockRelationOid(source.relid, AccessShareLock);
    if (relation_exists(source.relid))
        track_source(source);
    schedule_changed(); // the scheduler removes the tracking if the build fails
}

// The database, then each source followed by its columns and a zero, and then another zero.
Vector<Oid> pack(const Vector<Source> &sources)
{
    Vector<Oid> words = {MyDatabaseId};
    for (const Source &source : sources) {
        words.push_back(source.relid);
        for (AttrNumber column : source.columns)
            words.push_back(column);
        words.push_back(0);
    }
    words.push_back(0);
    return words;
}

Vector<Source> unpack(const Oid *words)
{
    Vector<Source> sources;
    for (const Oid *word = words + 1; *word; word++) {
        sources.push_back({*word});
        while (*++word)
            sources.back().columns.push_back(static_cast<AttrNumber>(*word));
    }
    return sources;
}

} // namespace

Vector<Source> upstream_sources(const Vector<Oid> &relations, bool with_manual)
{
    Vector<Source> sources;
    Vector<Oid> tables = relations;
    lock_together(claims_on(pipeline_of(relations), Access::Read));
    for (size_t i = 0; i < tables.size(); i++) {
        // A table that has lost a source fails in the run, which keeps a record of that.
        if (!OidIsValid(find_query_rule(tables[i])) || !is_dynamic_table(tables[i]))
            continue;
        const Definition definition = load_definition(tables[i]);
        if (is_manual(definition.options) && !(with_manual && i < relations.size()))
            continue;
        const Assessment assessment = lock_inputs(definition).assessment;
        sources.append(assessment.sources);
        for (Oid input : assessment.relations)
            tables.add(input);
    }
    return sources;
}

// Holding one source while waiting for the next could deadlock with a writer of both.
void track_and_commit(const Vector<Source> &sources)
{
    const Vector<Source> missing = untracked(sources);
    commit_and_continue();
    for (const Source &source : missing) {
        track_if_present(source);
        commit_and_continue();
    }
}

void track_in_background(const Vector<Source> &sources)
{
    if (IsTransactionBlock() || IsolationUsesXactSnapshot() ||
        TransactionIdIsValid(GetTopTransactionIdIfAny()))
        return;
    const Vector<Source> missing = untracked(sources);
    if (missing.empty())
        return;
    const Vector<Oid> words = pack(missing);
    dsm_segment *segment = dsm_create(words.size() * sizeof(Oid), 0);
    std::ranges::copy(words, static_cast<Oid *>(dsm_segment_address(segment)));

    BackgroundWorker worker = describe_process("dynamic_table tracker", "dt_tracker_main");
    worker.bgw_main_arg = UInt32GetDatum(dsm_segment_handle(segment));
    worker.bgw_notify_pid = MyProcPid;
    if (BackgroundWorkerHandle *handle = nullptr; RegisterDynamicBackgroundWorker(&worker, &handle))
        WaitForBackgroundWorkerShutdown(handle);
    dsm_detach(segment);
    AcceptInvalidationMessages();
}

} // namespace dt

extern "C" PGDLLEXPORT void dt_tracker_main(Datum argument)
{
    using namespace dt;
    set_signal_handlers();
    dsm_segment *segment = dsm_attach(DatumGetUInt32(argument));
    if (!segment)
        return;
    const auto *words = static_cast<const Oid *>(dsm_segment_address(segment));
    BackgroundWorkerInitializeConnectionByOid(words[0], InvalidOid, 0);
    override_settings();
    for (const Source &source : unpack(words))
        if (try_transaction([&] {
                yielding_in_deadlocks(
                    [&] { with_settings(brief_lock_wait, [&] { track_if_present(source); }); });
            }))
            return;
}
