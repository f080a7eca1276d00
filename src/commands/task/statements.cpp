// Creates, alters and executes tasks and alerts.
#include "commands/task/statements.h"

#include "catalog/analysis.h"
#include "catalog/grants.h"
#include "catalog/named_settings.h"
#include "commands/foreign_object.h"
#include "commands/task/pending_runs.h"
#include "commands/task/waiting.h"
#include "parser/cursor.h"
#include "parser/dialect.h"
#include "pg/compat/process.h"
#include "pg/relation.h"
#include "pg/role_settings.h"
#include "pg/trigger.h"
#include "runtime/wakeup.h"
#include "tasks/analysis.h"
#include "tasks/runs.h"
#include "tasks/state.h"

namespace dt {
namespace {

ForeignKind kind_of(bool is_alert)
{
    return is_alert ? ForeignKind::Alert : ForeignKind::Task;
}

std::optional<Text> set_options(Task &task, const parser::Options &options, Text source)
{
    return read_options(options, source, [&](const OptionValue &value) {
        task.set(value);
        if (same_text(value.option.name, "warehouse"))
            check_warehouse_usage(
                task.warehouse, OidIsValid(task.relid) ? relation_owner(task.relid) : GetUserId());
    });
}

void save_settings_named_in(Task &task, Text sql)
{
    for (const Setting &setting : sql ? custom_settings_named_in(sql) : Vector<Setting>())
        if (!find_setting(task.settings, setting.name)) {
            task.settings.push_back(setting);
            ereport(NOTICE, errmsg("the task saves the value of %s", setting.name),
                    errdetail("Every run uses it, and every role can see it in the catalog."));
        }
}

void set_link(Oid task, Oid parent, bool is_linked)
{
    run_unchecked(format("ALTER FOREIGN TABLE {} {} {}", qualified_name(task),
                         is_linked ? "INHERIT" : "NO INHERIT", qualified_name(parent)));
}

void add_parents(Oid task, const Vector<RangeVar *> &names)
{
    for (const RangeVar *name : names) {
        // Only one transaction at a time may change task dependencies, since two could each add
        // half of a cycle.
        LockDatabaseObject(ForeignTableRelationId, InvalidOid, 0, ExclusiveLock);
        const Oid parent = find_foreign_object(ForeignKind::Task, name, Standing::Owner, false,
                                               ShareUpdateExclusiveLock);
        if (task_graph(task).contains(parent))
            ereport(ERROR, errcode(ERRCODE_INVALID_OBJECT_DEFINITION),
                    errmsg("task \"%s\" cannot run after \"%s\", since that would make a cycle",
                           get_rel_name(task), name->relname));
        if (!parent_tasks(task).contains(parent))
            set_link(task, parent, true);
    }
}

void remove_parents(Oid task, const Vector<RangeVar *> &names)
{
    for (const RangeVar *name : names) {
        const Oid parent =
            find_foreign_object(ForeignKind::Task, name, std::nullopt, false, AccessShareLock);
        if (!parent_tasks(task).contains(parent))
            ereport(
                ERROR, errcode(ERRCODE_UNDEFINED_OBJECT),
                errmsg("task \"%s\" does not run after \"%s\"", get_rel_name(task), name->relname));
        set_link(task, parent, false);
    }
}

void check_timing(const Task &task)
{
    if (task.schedule && !parent_tasks(task.relid).empty())
        ereport(
            ERROR, errcode(ERRCODE_INVALID_OBJECT_DEFINITION),
            errmsg("task \"%s\" cannot have both a SCHEDULE and AFTER", get_rel_name(task.relid)),
            errhint("Schedule the first task of the graph."));
}

// What each action of ALTER TASK does to the task, which is locked.
struct Alteration {
    Task task;
    Text source;

    void operator()(const parser::Suspend &) const { suspend_task(task.relid); }
    void operator()(const parser::Resume &) const { resume_task(task); }
    void operator()(const parser::Rename &action) const
    {
        rename_foreign_object(task.relid, action);
    }
    void operator()(const parser::ChangeOwner &action) const
    {
        give_foreign_object(task.relid, action);
    }
    void operator()(const parser::SetOptions &action) { change_options(action.options); }
    void operator()(const parser::UnsetOptions &action) { change_options(action.options); }
    void operator()(const parser::AddPredecessors &action) const
    {
        add_parents(task.relid, action.tasks);
        replan();
    }
    void operator()(const parser::RemovePredecessors &action) const
    {
        remove_parents(task.relid, action.tasks);
        replan();
    }
    void operator()(const parser::SetBody &action)
    {
        save_settings_named_in(task, action.body.text);
        task.dialect = parser::dialect_of_alter(task.dialect);
        check_body(task, action.body, source);
        task.body = action.body.text;
        save();
    }
    void operator()(const parser::SetCondition &action)
    {
        save_settings_named_in(task, action.condition.text);
        if (action.condition) {
            task.dialect = parser::dialect_of_alter(task.dialect);
            check_condition(task, action.condition, source);
        }
        task.condition = action.condition.text;
        save();
        if (!task.schedule)
            replan();
    }

    void change_options(const parser::Options &options)
    {
        if (const std::optional<Text> comment = set_options(task, options, source))
            set_comment(task.relid, *comment);
        save();
        if (options.any([](const auto &option) { return same_text(option.name, "schedule"); }))
            replan();
    }

    void save() const { save_foreign_options(task.relid, task.properties()); }

    void replan() const
    {
        check_timing(task);
        plan_task(task);
    }
};

Datum find_to_describe(ForeignKind kind, FunctionCallInfo fcinfo)
{
    const RangeVar *name = makeRangeVarFromNameList(textToQualifiedNameList(PG_GETARG_TEXT_PP(0)));
    const Oid task = find_foreign_object(kind, name, std::nullopt, false, NoLock);
    if (!may_monitor(task))
        ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
                errmsg("permission denied for %s %s", kind_name(kind), name->relname),
                errhint("Its owner can allow this with GRANT MONITOR ON %s.",
                        parser::upper_case(kind_name(kind))));
    PG_RETURN_OID(task);
}

} // namespace

void create_task(const parser::CreateTask &command, Text source)
{
    const auto target =
        find_creation_target(kind_of(command.is_alert), command.name, command.if_taken);
    if (!target)
        return;
    Task task = {.relid = target->replaced,
                 .dialect = command.body.dialect,
                 .condition = command.condition.text,
                 .body = command.body.text,
                 .settings = current_pinned_settings(),
                 .is_alert = command.is_alert};
    const std::optional<Text> comment = set_options(task, command.options, source);
    save_settings_named_in(task, task.condition);
    save_settings_named_in(task, task.body);
    if (command.condition)
        check_condition(task, command.condition, source);
    check_body(task, command.body, source);

    task.relid = define_foreign_object(ForeignKind::Task, *target, NIL, task.properties());
    set_comment(task.relid, comment.value_or(nullptr));
    for (Oid parent : parent_tasks(task.relid))
        set_link(task.relid, parent, false);
    add_parents(task.relid, command.predecessors);
    check_timing(task);
    suspend_task(task.relid);
}

void alter_task(const parser::AlterTask &command, Text source)
{
    const auto is = [&]<typename... Actions>(Actions...) {
        return (std::holds_alternative<Actions>(command.action) || ...);
    };
    const Oid relid = find_foreign_object(
        kind_of(command.is_alert), command.name,
        is(parser::Suspend{}, parser::Resume{}) ? Standing::Operator : Standing::Owner,
        command.if_exists, AccessShareLock);
    if (!OidIsValid(relid))
        return;
    lock_definition(relid);
    require_foreign_object(kind_of(command.is_alert), relid, std::nullopt);
    std::visit(Alteration{load_task(relid), source}, command.action);
}

void execute_task(const parser::ExecuteTask &command, const CommandContext &context)
{
    const Oid task = find_foreign_object(kind_of(command.is_alert), command.name,
                                         Standing::Operator, false, AccessShareLock);
    if (!is_my_database_schedulable())
        ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
                errmsg("cannot run a task in a template database, or in one that takes no "
                       "connections"));
    const int64 id = queue_run(task, RunCause::Manual, GetCurrentTimestamp());
    schedule_changed();
    // A task that waited for another might hold the worker which that one needs.
    if (context.may_commit && !MyBgworkerEntry)
        return await_graph_run(id);
    // A trigger's run must not hold up or fail the table's writer.
    if (trigger_depth() > 0)
        return;
    note_pending_run(task, id);
    if (!IsTransactionBlock() && !MyBgworkerEntry)
        await_graph_run_after_statement(id);
}

} // namespace dt

SQL_FUNCTION(dt_find_task)
{
    return dt::find_to_describe(dt::ForeignKind::Task, fcinfo);
}

SQL_FUNCTION(dt_find_alert)
{
    return dt::find_to_describe(dt::ForeignKind::Alert, fcinfo);
}
