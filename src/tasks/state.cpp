#include "tasks/state.h"

#include "pg/list.h"
#include "pg/spi.h"
#include "runtime/wakeup.h"
#include "tasks/analysis.h"
#include "tasks/events.h"
#include "tasks/timetable.h"

namespace dt {
namespace {

Argument oid_vector(const Vector<Oid> &oids)
{
    return {OIDVECTOROID, PointerGetDatum(buildoidvector(oids.data(), oids.length()))};
}

Vector<Oid> vector_oids(Datum datum)
{
    const auto *vector = as<oidvector>(DatumGetPointer(datum));
    Vector<Oid> oids;
    oids.append(std::span(vector->values, vector->dim1));
    return oids;
}

Vector<Oid> triggering_streams(const Task &task)
{
    return task.schedule || !parent_tasks(task.relid).empty() ? Vector<Oid>()
                                                              : watched_streams(task);
}

// Only for a task that its streams trigger.
void pause(Oid task, int seconds)
{
    catalog_query("UPDATE dynamic_table_state.task_states SET not_before = $2"
                  " WHERE relid = $1 AND streams <> ''",
                  {task, Argument::timestamp(GetCurrentTimestamp() + seconds * USECS_PER_SEC)});
}

} // namespace

bool is_started(Oid task)
{
    return !catalog_query("SELECT FROM dynamic_table_state.task_states"
                          " WHERE relid = $1 AND started_in = $2",
                          {task, MyDatabaseId})
                .empty();
}

void resume_task(const Task &task)
{
    const bool was_started = is_started(task.relid);
    catalog_query("INSERT INTO dynamic_table_state.task_states (relid, started_in) VALUES ($1, $2)"
                  " ON CONFLICT (relid) DO UPDATE SET started_in = $2, failures = 0, reason = NULL",
                  {task.relid, MyDatabaseId});
    if (!was_started && !plan_task(task))
        ereport(NOTICE, errmsg("task \"%s\" runs only on EXECUTE TASK", get_rel_name(task.relid)),
                errdetail("It has no SCHEDULE, no AFTER and no WHEN that names a stream."));
}

void suspend_task(Oid task, Text reason)
{
    catalog_query("UPDATE dynamic_table_state.task_states"
                  " SET started_in = NULL, not_before = NULL, streams = '', reason = $2"
                  " WHERE relid = $1",
                  {task, reason});
    schedule_changed();
}

bool plan_task(const Task &task)
{
    if (!is_started(task.relid))
        return false;
    const TimestampTz now = GetCurrentTimestamp();
    const Vector<Oid> streams = triggering_streams(task);
    std::optional<TimestampTz> not_before;
    if (task.schedule)
        not_before = Timetable(task.schedule).next_tick(now, now);
    else if (!streams.empty())
        not_before = now;
    catalog_query("UPDATE dynamic_table_state.task_states SET not_before = $2, streams = $3"
                  " WHERE relid = $1",
                  {task.relid, Argument::timestamp(not_before), oid_vector(streams)});
    schedule_changed();
    return not_before || !parent_tasks(task.relid).empty();
}

void follow_streams(const Task &task)
{
    if (const Vector<Oid> streams = triggering_streams(task); !streams.empty())
        catalog_query("UPDATE dynamic_table_state.task_states SET streams = $2"
                      " WHERE relid = $1 AND streams NOT IN ('', $2)",
                      {task.relid, oid_vector(streams)});
}

void unfollow_stream(Oid stream)
{
    if (!catalog_query(
             "UPDATE dynamic_table_state.task_states SET streams ="
             "    array_to_string(array_replace(streams::oid[], $1, 0::oid), ' ')::oidvector"
             " WHERE $1 = ANY (streams) RETURNING relid",
             {stream})
             .empty())
        schedule_changed();
}

void note_success(Oid task)
{
    catalog_query("UPDATE dynamic_table_state.task_states SET failures = 0"
                  " WHERE relid = $1 AND failures > 0",
                  {task});
}

void note_skip(Oid task)
{
    pause(task, 1);
}

void note_failure(const Task &task)
{
    const Vector<ResultRow> rows =
        catalog_query("UPDATE dynamic_table_state.task_states SET failures = failures + 1"
                      " WHERE relid = $1 AND started_in = $2 RETURNING failures",
                      {task.relid, MyDatabaseId});
    if (rows.empty())
        return;
    const int failures = rows[0].integer(0);
    if (task.failure_limit == 0 || failures < task.failure_limit)
        return pause(task.relid, 1 << std::min(failures - 1, 6));
    Text reason = format("{} {} in a row", failures, failures == 1 ? "failure" : "failures");
    suspend_task(task.relid, reason);
    announce(task_suspended_event, task.relid,
             format("It has had {}. ALTER TASK ... RESUME tries again.", reason));
}

Vector<Waiter> load_waiters()
{
    catalog_query("DELETE FROM dynamic_table_state.task_states"
                  " WHERE NOT EXISTS (SELECT FROM pg_class WHERE oid = relid)");
    return catalog_query("SELECT relid, not_before, streams, failures > 0"
                         " FROM dynamic_table_state.task_states"
                         " WHERE started_in = $1 AND not_before IS NOT NULL ORDER BY 2",
                         {MyDatabaseId})
        .map([](const ResultRow &row) {
            return Waiter{row.oid(0), DatumGetTimestampTz(row.datum(1)), vector_oids(row.datum(2)),
                          row.boolean(3)};
        });
}

bool pass_tick(const Waiter &waiter)
{
    std::optional<TimestampTz> next;
    if (Text schedule = load_task(waiter.task).schedule)
        next = Timetable(schedule).next_tick(waiter.not_before, GetCurrentTimestamp());
    return !catalog_query(
                "UPDATE dynamic_table_state.task_states SET not_before = $3"
                " WHERE relid = (SELECT relid FROM dynamic_table_state.task_states"
                "   WHERE relid = $1 AND not_before = $2 FOR UPDATE SKIP LOCKED)"
                " RETURNING relid",
                {waiter.task, Argument::timestamp(waiter.not_before), Argument::timestamp(next)})
                .empty();
}

} // namespace dt
