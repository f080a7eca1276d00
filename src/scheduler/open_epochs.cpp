#include "scheduler/open_epochs.h"

#include "catalog/graph.h"
#include "refresh/checks.h"
#include "runtime/background.h"
#include "runtime/horizon.h"
#include "runtime/shared_memory.h"
#include "scheduler/survey.h"

namespace dt {
namespace {

// An epoch that has had no worker for this long is closed, since it holds back vacuum.
constexpr int64 max_stall = 10 * USECS_PER_SEC;

void drop_if_waiting(Member &member)
{
    if (member.state == MemberState::Waiting)
        member.state = MemberState::Dropped;
}

Vector<Oid> relids_of(const Schedule &schedule, const Vector<int> &tables)
{
    return tables.map([&](int index) { return schedule.tables[index].relid; });
}

} // namespace

Vector<const Epoch *> OpenEpochs::list() const
{
    return epochs_.map([](const Epoch *epoch) { return epoch; });
}

bool OpenEpochs::has_snapshots() const
{
    return epochs_.any([](const OpenEpoch *epoch) { return epoch->snapshot.has_value(); });
}

// A watermark must be found before the snapshot that it speaks of.
void OpenEpochs::find_watermarks(const Schedule &schedule, OpenEpoch &epoch)
{
    try_briefly("find watermarks", [&] {
        const PendingWrites writes = PendingWrites::find();
        for (size_t i = 0; i < epoch.members.size(); i++) {
            Vector<Oid> relations =
                relids_of(schedule, schedule.tables[epoch.members[i].table].pipeline);
            for (const PipelineNode *node : relations.map(find_node))
                if (node)
                    relations.append(node->inputs);
            Watermark watermark = writes.watermark_of(relations);
            if (watermark.obstacle)
                watermark.obstacle = MemoryContextStrdup(epoch.context, watermark.obstacle);
            epoch.records[i].watermark = watermark;
        }
    });
}

void OpenEpochs::open(const Schedule &schedule, Watch &watch, const Epoch &planned,
                      bool with_snapshot)
{
    MemoryContext context = make_context("dynamic_table epoch", TopMemoryContext);
    OpenEpoch *epoch = in_context(context, [&] {
        return make<OpenEpoch>(planned, ++last_id_, context,
                               planned.members.map([&](const Member &member) {
                                   return Record{schedule.tables[member.table].relid,
                                                 schedule.tables[member.leader].relid,
                                                 watch.begin_refresh(member.table)};
                               }));
    });
    if (with_snapshot && planned.members.any([&](const Member &member) {
            const ScheduledTable &table = schedule.tables[member.table];
            return table.needs_watermark || table.is_requested();
        }))
        find_watermarks(schedule, *epoch);
    epoch->database_stamp = database_activity();
    epoch->instant = epoch->active_at = GetCurrentTimestamp();
    if (with_snapshot) {
        epoch->snapshot = in_context(context, take_base_snapshot);
        if (!has_snapshots())
            hold_xmin(epoch->snapshot->xmin);
    }
    in_context(TopMemoryContext, [&] { epochs_.push_back(epoch); });
}

void OpenEpochs::describe(const Schedule &schedule, const OpenEpoch &epoch, int leader,
                          EpochView &view)
{
    Vector<int> inputs;
    for (const Member &member : epoch.members)
        if (member.leader == leader)
            inputs.append(schedule.tables[member.table].upstream);

    view.instant = epoch.instant;
    view.database_stamp = epoch.database_stamp;
    view.upstream_digest = 0;
    Vector<Commit> commits;
    for (size_t i = 0; i < epoch.members.size(); i++) {
        const Member &member = epoch.members[i];
        const Record &record = epoch.records[i];
        if (schedule.tables[leader].pipeline.contains(member.table))
            commits.append(record.commits);
        if (member.leader != leader && inputs.contains(member.table))
            view.upstream_digest += refresh_digest(record.relid, record.refresh_id);
        if (member.table == leader) {
            const Watermark watermark = record.watermark.value_or(Watermark());
            view.has_watermark = record.watermark.has_value();
            view.watermark_time = watermark.time;
            copy_text(view.watermark_obstacle, watermark.obstacle);
        }
    }
    view.is_complete = epoch.snapshot && view.snapshot.compose(*epoch.snapshot, commits);
}

Job OpenEpochs::make_job(const Schedule &schedule, const Start &start, EpochView &view) const
{
    const OpenEpoch &epoch = *epochs_[start.epoch];
    Job job = {.state = JobState::Assigned,
               .start_time = GetCurrentTimestamp(),
               .epoch = epoch.id,
               .has_epoch_view = epoch.snapshot.has_value()};
    for (const Member &member : epoch.members) {
        if (member.leader != start.leader)
            continue;
        const ScheduledTable &table = schedule.tables[member.table];
        job.is_retry |= table.failed_at.has_value();
        if (job.has_epoch_view || member.table == start.leader)
            job.table_array[job.table_count++] = table.relid;
    }
    if (job.has_epoch_view)
        describe(schedule, epoch, start.leader, view);
    return job;
}

void OpenEpochs::job_started(const Start &start)
{
    for (Member &member : epochs_[start.epoch]->members)
        if (member.leader == start.leader)
            member.state = MemberState::Running;
}

// A later epoch's snapshot may have been taken before the commit, and must see it all the same.
void OpenEpochs::add_commit(uint64 first_epoch, Oid relid, const Commit &commit)
{
    for (OpenEpoch *epoch : epochs_)
        for (Record &record : epoch->records)
            if (epoch->id >= first_epoch && record.relid == relid)
                in_context(epoch->context, [&] { record.commits.push_back(commit); });
}

Vector<int> OpenEpochs::job_ended(Schedule &schedule, Watch &watch, const Job &job)
{
    Vector<int> tables;
    OpenEpoch **found = std::ranges::find(epochs_, job.epoch, &OpenEpoch::id);
    for (size_t i = 0; found != epochs_.end() && i < (*found)->members.size(); i++) {
        Member &member = (*found)->members[i];
        Record &record = (*found)->records[i];
        if (record.leader != job.tables().back())
            continue;
        tables.push_back(member.table);
        ScheduledTable &table = schedule.tables[member.table];
        const Check check = read_check(table.relid);
        adopt_needs(table, check);
        member.state = MemberState::Dropped;
        // A job without a snapshot finds its own pipeline, which may have changed.
        if (job.state != JobState::Succeeded || check.checked_at < (*found)->instant)
            continue;
        member.state = MemberState::Done;
        record.refresh_id = check.refresh_id;
        if (TransactionIdIsValid(job.xid))
            add_commit(job.epoch, table.relid, {job.xid, job.last_xid});
        table.data_timestamp = check.checked_at;
        table.duration = check.duration;
        table.failed_at = std::nullopt;
        table.failures = 0;
        watch.end_refresh(member.table, check.is_write_driven ? record.stamp : std::nullopt);
    }
    return tables;
}

void OpenEpochs::drop_waiting(const std::optional<Vector<int>> &tables)
{
    for (OpenEpoch *epoch : epochs_)
        for (Member &member : epoch->members)
            if (!tables || tables->contains(member.table))
                drop_if_waiting(member);
}

void OpenEpochs::drop_newest()
{
    std::ranges::for_each(epochs_.back()->members, drop_if_waiting);
}

void OpenEpochs::carry_over(const Schedule &from, const Schedule &to)
{
    for (OpenEpoch *epoch : epochs_) {
        size_t kept = 0;
        for (size_t i = 0; i < epoch->members.size(); i++) {
            Record &record = epoch->records[i];
            const ScheduledTable &old = from.tables[epoch->members[i].table];
            Member member = {find_table(to, record.relid), find_table(to, record.leader),
                             epoch->members[i].state};
            if (member.table < 0)
                continue;
            const ScheduledTable &table = to.tables[member.table];
            if (member.leader < 0 ||
                relids_of(from, old.pipeline) != relids_of(to, table.pipeline) ||
                relids_of(from, old.upstream) != relids_of(to, table.upstream))
                drop_if_waiting(member);
            // The DDL may have changed the result, and the stamp does not speak for that.
            record.stamp = std::nullopt;
            std::swap(epoch->records[kept], record);
            epoch->members[kept++] = member;
        }
        while (epoch->members.size() > kept) {
            epoch->members.pop_back();
            epoch->records.pop_back();
        }
        epoch->opened_for = -1;
    }
}

TransactionId OpenEpochs::settle(const Schedule &schedule)
{
    const TimestampTz now = GetCurrentTimestamp();
    TransactionId xmin = InvalidTransactionId;
    size_t kept = 0;
    for (OpenEpoch *epoch : epochs_) {
        const auto is_open = [&] { return std::ranges::any_of(epoch->members, &Member::is_open); };
        if (std::ranges::count(epoch->members, MemberState::Running, &Member::state) > 0)
            epoch->active_at = now;
        drop_blocked_members(schedule, *epoch);
        if (now > epoch->active_at + max_stall)
            std::ranges::for_each(epoch->members, drop_if_waiting);
        if (is_open() && epoch->snapshot && !TransactionIdIsValid(xmin)) {
            if (hold_xmin(epoch->snapshot->xmin))
                xmin = epoch->snapshot->xmin;
            else
                std::ranges::for_each(epoch->members, drop_if_waiting);
        }
        if (is_open())
            epochs_[kept++] = epoch;
        else
            MemoryContextDelete(epoch->context);
    }
    while (epochs_.size() > kept)
        epochs_.pop_back();
    hold_xmin(xmin);
    return xmin;
}

} // namespace dt
