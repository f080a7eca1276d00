// Chooses how to read a table exactly, as a refresh chooses its action: from the stored rows if
// nothing is pending, by applying the pending changes to overlays, or else by running the query.
//
// The offsets, the logs, the state tables and the result are all read under the reader's snapshot.
// A refresh commits them together, so they agree whatever refreshes have run since.
#include "read/exact_rows.h"

#include "capture/leaf.h"
#include "capture/log.h"
#include "capture/writer.h"
#include "catalog/graph.h"
#include "catalog/last_refresh.h"
#include "engine/function_reads.h"
#include "engine/lookups/source_copies.h"
#include "engine/operator.h"
#include "engine/plan_cache.h"
#include "engine/state_tables.h"
#include "pg/compat/acl.h"
#include "pg/data_error.h"
#include "pg/extension.h"
#include "pg/relation.h"
#include "pg/storage.h"
#include "pg/trigger.h"
#include "read/exact_reads.h"
#include "read/pending_changes.h"
#include "read/query_rows.h"
#include "refresh/choice.h"
#include "storage/state_table.h"
#include "trust/clearance.h"

namespace dt::exact {
namespace {

using engine::CompiledPlan;

constexpr Text written_since_statement = "its transaction has written since the statement began";

// A table whose exact rows are being computed. The statements that run meanwhile are part of that.
struct Computation {
    Oid relid;
    const Computation *outer;
    const PendingChanges *pending = nullptr;
    Vector<UpstreamOverlay> upstream; // the sources that are followed; an overlay may be null
};

const Computation *innermost = nullptr;

void computing(Oid relid, Callback<void(Computation &)> body)
{
    Computation computation = {relid, innermost};
    innermost = &computation;
    always_leaving([&] { body(computation); }, [&] { innermost = computation.outer; });
}

// A policy or a function may lead back to such a table, which is then read as it stands.
bool is_being_computed(Oid relid)
{
    const Computation *computation = innermost;
    while (computation && computation->relid != relid)
        computation = computation->outer;
    return computation != nullptr;
}

// Runs body in a subtransaction that is always rolled back, and returns its error or null. That
// releases its locks, so a refresh that drops the state tables does not wait for our transaction.
ErrorData *try_without_keeping_locks(Callback<void()> body)
{
    MemoryContext context = CurrentMemoryContext;
    ResourceOwner owner = CurrentResourceOwner;
    BeginInternalSubTransaction(nullptr);
    ErrorData *error = in_context(context, [&] { return catch_error(body); });
    RollbackAndReleaseCurrentSubTransaction();
    MemoryContextSwitchTo(context);
    CurrentResourceOwner = owner;
    return error;
}

// The log does not say by which command a change was made, so it serves only a snapshot that sees
// all of them. A trigger runs within the command whose changes have just been logged.
bool sees_all_own_writes()
{
    if (!GetTopTransactionIdIfAny())
        return true;
    if (trigger_depth() > 0)
        CommandCounterIncrement();
    return GetActiveSnapshot()->curcid == GetCurrentCommandId(false);
}

bool is_newer_than_snapshot(Oid relid)
{
    return may_have_newer_storage(relid, GetActiveSnapshot());
}

// Whether the query is the cheaper way. A change costs about as much as reading this many bytes.
bool are_too_many(int64 changes, const CompiledPlan &compiled)
{
    constexpr int64 min_changes_to_compare = 5000;
    constexpr double bytes_per_change = 256;
    return changes >= min_changes_to_compare &&
           static_cast<double>(changes) * bytes_per_change >
               stored_bytes(compiled.plan.assessment.relations);
}

// Locks and returns the state tables and copies, unless a rebuild has them or they can't be read
// under the snapshot.
std::optional<Vector<Oid>> lock_state(CompiledPlan &compiled)
{
    const auto can_lock = [&](const engine::StatefulOperator *op) {
        const Oid table = find_state_relation(StateTable{compiled.relid, op->table_number}.name());
        return !table || ConditionalLockRelationOid(table, AccessShareLock);
    };
    if (!compiled.plan.stateful.all(can_lock) || !engine::find_state_tables(compiled) ||
        !engine::find_copies_to_read(compiled))
        return std::nullopt;
    const Vector<Oid> tables =
        compiled.state_tables +
        compiled.copy_tables.map([](const auto &copy) { return copy.relid; });
    return tables.any(is_newer_than_snapshot) ? std::nullopt : std::optional(tables);
}

const Finding &find_method(Oid relid, const ReadPoint &point);

// Fills in one finding. Each step returns why the query must be run, or null.
class Examination {
public:
    Examination(const Definition &definition, Computation &computation, Finding &finding,
                PendingChanges *earlier)
        : definition_(definition), compiled_(sinks::plan_for(definition)), plan_(compiled_.plan),
          computation_(computation), finding_(finding), earlier_(earlier)
    {
    }

    Text run()
    {
        if (!compiled_.is_incremental() && !plan_.fingerprint)
            return plan_.assessment.full_reason;
        finding_.reads_clock = plan_.reads_clock;
        watch({definition_.relid});
        Text reason = nullptr;
        for (const Source &source : plan_.assessment.sources)
            reason = reason ? reason : examine_source(source.relid);
        if (!reason)
            trust::with_clearance(definition_, [&] { reason = examine_backlog(); });
        return reason;
    }

private:
    void watch(const Vector<Oid> &tables)
    {
        in_context(finding_.context, [&] {
            for (Oid table : tables)
                finding_.watched.add(table);
        });
    }

    Text examine_source(Oid source)
    {
        const Vector<Oid> leaves = leaf_relations(source, NoLock);
        // A function's first write shares the command id of the statement that calls it.
        if (leaves.any(is_written_by_current_command))
            return written_since_statement;
        leaves_.append(leaves);
        watch(leaves);
        upstream_changes_.push_back(0);
        if (!is_followed(source) || is_being_computed(source) || !find_node(source))
            return nullptr;

        const Finding &upstream = find_method(source, finding_.point);
        if (upstream.method == Method::Query)
            return format("upstream table {} must run its own query", qualified_name(source));
        watch(upstream.watched);
        finding_.reads_clock = finding_.reads_clock || upstream.reads_clock;
        finding_.changes += upstream.changes;
        Overlay *overlay = upstream.pending ? upstream.pending->overlay_of(source) : nullptr;
        if (overlay) {
            upstream.pending->pin();
            overlay->read_delta([&](Row, int64) { upstream_changes_.back()++; });
        }
        computation_.upstream.push_back({source, overlay});
        return nullptr;
    }

    Text examine_backlog()
    {
        // Reading a change log checks no privileges.
        for (const Query *level : compiled_.levels)
            check_range_table_privileges(level);
        const BuildRecord record = load_build_record(definition_.relid, GetActiveSnapshot());
        if (record.fingerprint != plan_.fingerprint || is_newer_than_snapshot(definition_.relid))
            return "it, or something that its query uses, has been altered";
        if (may_read_clock_text(plan_, record))
            return "it may read a text such as 'today' or 'now' as a time";

        const Vector<Source> &sources = plan_.assessment.sources;
        offsets_ = load_offsets(definition_.relid, GetActiveSnapshot());
        Backlog backlog = measure_backlog(offsets_, sources);
        // The log is then read as it is now, without the changes that a later refresh has read.
        if (is_newer_than_snapshot(log_relation()))
            return "the change log has been altered since the snapshot";
        finding_.changes += backlog.total();
        for (size_t i = 0; i < sources.size(); i++)
            backlog.changes[i] += upstream_changes_[i];
        if (!backlog.gap && backlog.total() == 0 && !plan_.reads_clock)
            return nullptr;
        if (!compiled_.is_incremental())
            return plan_.assessment.full_reason;
        if (Text reason = why_not_applied(backlog))
            return reason;
        const std::optional<Vector<Oid>> tables =
            record.has_state ? lock_state(compiled_) : std::nullopt;
        return tables ? apply(backlog, *tables)
                      : "its state tables are missing, or have been rebuilt";
    }

    Text why_not_applied(const Backlog &backlog) const
    {
        if (backlog.gap)
            return backlog.gap;
        for (size_t i = 0; i < backlog.changes.size(); i++)
            if (const Oid source = plan_.assessment.sources[i].relid;
                backlog.changes[i] > 0 && plan_.function_sources.contains(source))
                return format("table \"{}\", which one of its functions reads, has changed",
                              get_rel_name(source));
        if (leaves_.filter(relation_exists).any(is_newer_than_snapshot))
            return "one of its sources has been altered since the snapshot";
        if (are_too_many(backlog.total(), compiled_))
            return format("that is cheaper than applying {} changes", backlog.total());
        return nullptr;
    }

    Text apply(const Backlog &backlog, const Vector<Oid> &tables)
    {
        frozen::Condition live = live_rows_at_snapshot(definition_);
        const std::string_view live_text = live ? nodeToString(live) : "";
        const PendingChanges::Basis basis = {
            load_last_refresh(definition_.relid, GetActiveSnapshot()).refresh_id, plan_.fingerprint,
            engine::count_invalidations(),
            hash_bytes_extended(as<unsigned char>(live_text.data()),
                                static_cast<int>(live_text.size()), 0),
            tables};
        PendingChanges *pending =
            earlier_ && earlier_->can_continue_on(basis) ? earlier_ : PendingChanges::create(basis);
        computation_.pending = pending;

        const auto is_too_large = [&](int64 rows) { return are_too_many(rows, compiled_); };
        Text reason = nullptr;
        engine::with_function_reads(compiled_, [&] {
            reason = pending->apply(
                compiled_, {offsets_, computation_.upstream, backlog.changes, live, is_too_large});
        });
        if (!reason) {
            in_context(finding_.context, [&] { pending->pin(); });
            finding_.method = Method::Changes;
            finding_.pending = pending;
        }
        return reason;
    }

    const Definition &definition_;
    CompiledPlan &compiled_;
    const engine::Plan &plan_;
    Computation &computation_;
    Finding &finding_;
    PendingChanges *earlier_; // those of an earlier read, or null

    Vector<Oid> leaves_;
    Vector<int64> upstream_changes_; // by source
    Vector<LogOffset> offsets_;
};

// The plan can fail where the query would not, so after such an error the query decides.
Text why_failed(ErrorData *error)
{
    if (error->sqlerrcode == ERRCODE_T_R_SERIALIZATION_FAILURE)
        return "one of its sources has been altered since the snapshot";
    if (!is_data_error(error))
        ReThrowError(error);
    return format("applying its changes met error {}", unpack_sql_state(error->sqlerrcode));
}

void examine(Finding &finding, PendingChanges *earlier)
{
    Text reason = nullptr;
    const auto run = [&](Computation &computation) {
        const Definition &definition = find_node(finding.relid)->definition;
        engine::with_temporary_pins([&] {
            reason = Examination(definition, computation, finding, earlier).run();
            reason = reason ? pstrdup(reason) : nullptr;
        });
    };
    if (IsInParallelMode())
        reason = "it is read within a parallel query";
    else if (!sees_all_own_writes())
        reason = written_since_statement;
    else if (ErrorData *error = try_without_keeping_locks([&] { computing(finding.relid, run); }))
        reason = why_failed(error);
    if (!reason)
        return;
    finding.method = Method::Query;
    finding.reason = MemoryContextStrdup(finding.context, reason);
    finding.changes = 0;
    finding.pending = nullptr;
}

// The finding lasts until the next call.
const Finding &find_method(Oid relid, const ReadPoint &point)
{
    if (const Finding *last = last_finding(relid); last && last->holds_at(point))
        return *last;
    check_stack_depth();
    MemoryContext context = AllocSetContextCreateInternal(
        CurrentMemoryContext, "dynamic_table finding", ALLOCSET_SMALL_SIZES);
    Finding *finding = in_context(context, [&] { return make<Finding>(relid, context, point); });
    in_scratch_context([&] {
        const Finding *last = take_finding(relid);
        const bool is_comparable =
            last && last->method != Method::Query && last->point.has_same_catalog(point);
        // On a busy server, another transaction will have ended by the time that we are done.
        const ActivityStamp early_stamp = is_comparable ? point.stamp(last->watched) : std::nullopt;
        examine(*finding, is_comparable ? last->pending : nullptr);
        if (finding->method != Method::Query)
            finding->stamp = is_comparable && last->watched == finding->watched
                                 ? early_stamp
                                 : point.stamp(finding->watched);
    });
    keep_finding(finding);
    return *finding;
}

ExactRows rows_of(Overlay *overlay, Method method, int64 changes = 0)
{
    return {method, nullptr, changes, overlay, overlay ? overlay->version() : 0};
}

// For a scan in one of the statements of a computation.
std::optional<ExactRows> rows_in_computation(Oid relid)
{
    if (Overlay *overlay = innermost->pending ? innermost->pending->overlay_of(relid) : nullptr)
        return rows_of(overlay, Method::Changes);
    for (const UpstreamOverlay &upstream : innermost->upstream)
        if (upstream.relid == relid)
            return rows_of(upstream.overlay, Method::Changes);
    return is_being_computed(relid) || !is_followed(relid) ? std::optional(ExactRows())
                                                           : std::nullopt;
}

} // namespace

bool may_read_exactly(Oid relid, bool is_for_engine)
{
    if (innermost && (relid == innermost->relid || is_followed(relid) ||
                      (innermost->pending && is_state_table(relid))))
        return true;
    return !is_for_engine && is_requested(relid);
}

ExactRows find_exact_rows(Oid relid, Callback<frozen::Condition()> wanted)
{
    if (!innermost && (needs_stored_rows(relid) || !is_requested(relid)))
        return {};
    if (const std::optional<ExactRows> known =
            innermost ? rows_in_computation(relid) : std::nullopt)
        return *known;
    // Any user can give a trigger the name of a guard.
    const PipelineNode *node = find_node(relid);
    if (!node)
        return {};

    const Finding &finding = find_method(relid, ReadPoint::current());
    if (finding.method != Method::Query) {
        if (finding.pending)
            finding.pending->pin();
        return rows_of(finding.pending ? finding.pending->overlay_of(relid) : nullptr,
                       finding.method, finding.changes);
    }
    Text reason = pstrdup(finding.reason);
    frozen::Condition condition = wanted();
    ExactRows rows;
    computing(relid, [&](Computation &) {
        rows = rows_of(run_query(node->definition, condition), Method::Query);
    });
    rows.reason = reason;
    return rows;
}

} // namespace dt::exact
