// Traces a time column of a result back to the source columns that it is computed from.
#include "sinks/frozen/lineage.h"

#include "capture/leaf.h"
#include "catalog/function_inputs.h"
#include "catalog/graph.h"
#include "catalog/owner.h"
#include "catalog/query.h"
#include "engine/build_record.h"
#include "pg/calls.h"
#include "pg/compat/parser.h"
#include "pg/syscache.h"
#include "pg/tree.h"
#include "sinks/frozen/query_level.h"

namespace dt::frozen {
namespace {

// The query of a view or a dynamic table, or null. It takes no lock.
Query *query_behind(Oid relid)
{
    Query *query = rule_action(relid, ViewSelectRuleName);
    return query ? query : stored_query(relid);
}

pg_tz *time_zone_of(const Definition &definition)
{
    const Vector<Setting> zone = definition.settings.filter(
        [](const Setting &setting) { return same_text(setting.name, "TimeZone"); });
    pg_tz *found = nullptr;
    with_settings(zone, [&] { found = session_timezone; });
    return found;
}

// Which output of its query a column is, given that a dynamic table may have dropped ones.
AttrNumber output_number(Oid relid, AttrNumber column)
{
    AttrNumber number = 0;
    for (AttrNumber earlier = 1; earlier <= column; earlier++)
        number += OidIsValid(get_atttype(relid, earlier)) ? 1 : 0;
    return number;
}

// Whether rows that agree in the keys also agree in the value.
bool keys_determine(const Query *query, const List *keys, Node *value)
{
    for (SortGroupClause *key : each<SortGroupClause>(keys)) {
        Node *key_value = output_value(query, get_sortgroupclause_tle(key, query->targetList));
        for (Node *node = value; node; node = mapped_time(node))
            if (equal(node, key_value))
                return true;
    }
    return false;
}

// Whether input rows that differ in the value can't affect each other's outputs, as they can
// through LIMIT or a window. GROUP BY needs no test: an output that is not an aggregate is the same
// throughout a group.
bool keeps_values_apart(const Query *query, Node *value)
{
    return !query->groupingSets &&
           (!query->hasDistinctOn || keys_determine(query, query->distinctClause, value)) &&
           to_vector<WindowClause>(query->windowClause).all([&](const WindowClause *window) {
               return keys_determine(query, window->partitionClause, value);
           });
}

class Tracer {
public:
    // An Origin that is still being traced.
    struct Path {
        TimeMapping mapping;
        Oid type;
        pg_tz *zone;
        bool is_separable = true; // true while Origin::table can still be set
    };

    // Adds the computation that leads to the value, and returns the column that it starts from.
    const Var *trace_mapping(Path &path, Node *value)
    {
        Node *input = unmapped_time(value);
        if (Node *column = IsA(input, Var) ? nullptr : only_time_column(input)) {
            input = column;
            path.is_separable = false; // nothing says that it keeps the order of times
        }
        path.mapping.prepend(value, input, path.zone);
        path.type = getBaseType(exprType(input));
        if (IsA(input, Var) && as<Var>(input)->varlevelsup == 0)
            return as<Var>(input);
        finish(path);
        return nullptr;
    }

    void trace_column(Path path, Oid relid, AttrNumber column)
    {
        Query *query = query_behind(relid);
        if (!query)
            return finish(path, relid);
        if (const std::optional<Definition> definition = find_definition(relid))
            path.zone = time_zone_of(*definition);
        // Nothing tells how old a materialized view's rows are.
        path.is_separable = path.is_separable && get_rel_relkind(relid) != RELKIND_MATVIEW;
        trace_output(path, {query, nullptr}, output_number(relid, column));
    }

    const Vector<Origin> &origins() const { return origins_; }

private:
    void finish(const Path &path, Oid table = InvalidOid)
    {
        origins_.push_back(
            {path.mapping, path.type, path.zone, path.is_separable ? table : InvalidOid});
    }

    void trace_output(Path path, const Level &level, AttrNumber number)
    {
        check_stack_depth();
        CHECK_FOR_INTERRUPTS();
        const Query *query = level.query;
        const TargetEntry *output = get_tle_by_resno(query->targetList, number);
        const Oid type = output ? getBaseType(exprType(as_node(output->expr))) : InvalidOid;
        if (!is_time(type))
            return finish(path);
        // A set operation casts its branches.
        if (type != path.type) {
            Node *input = as_node(makeVar(1, 1, type, -1, InvalidOid, 0));
            path.mapping.prepend(cast_to(input, path.type), input, path.zone);
            path.type = type;
        }
        path.is_separable = path.is_separable && !query->limitCount && !query->limitOffset;
        if (query->setOperations) {
            for (const RangeTblEntry *branch : each<RangeTblEntry>(query->rtable))
                if (branch->rtekind == RTE_SUBQUERY)
                    trace_output(path, {branch->subquery, &level}, number);
            return;
        }
        Node *value = output_value(query, output);
        path.is_separable = path.is_separable && keeps_values_apart(query, value);
        trace_value(path, level, value);
    }

    void trace_value(Path path, const Level &level, Node *value)
    {
        const Var *column = trace_mapping(path, value);
        if (!column)
            return;
        const RangeTblEntry *entry = rt_fetch(column->varno, level.query->rtable);
        if (entry->rtekind == RTE_JOIN)
            return trace_value(path, level,
                               as_node(list_nth(entry->joinaliasvars, column->varattno - 1)));
        path.is_separable =
            path.is_separable && is_never_padded(as_node(level.query->jointree), column->varno);
        if (entry->rtekind == RTE_RELATION)
            return trace_column(path, entry->relid, column->varattno);
        if (entry->rtekind == RTE_SUBQUERY)
            return trace_output(path, {entry->subquery, &level}, column->varattno);
        if (entry->rtekind != RTE_CTE)
            return finish(path);
        const WithQuery with = find_with_query(level, entry);
        if (with.cte->cterecursive)
            return finish(path);
        path.is_separable = path.is_separable && with.cte->cterefcount == 1;
        trace_output(path, with.level, column->varattno);
    }

    Vector<Origin> origins_;
};

// Whether the function has a body that may read tables.
bool may_read_tables(Oid function)
{
    const auto *form = find_form<FormData_pg_proc>(PROCOID, function);
    return form && function >= FirstNormalObjectId && form->provolatile != PROVOLATILE_IMMUTABLE &&
           !is_compiled(*form);
}

// How often these tables are read, once views and dynamic tables are replaced by their queries. A
// partition or a child shares its rows with the tables above it, so those count as the same.
class ReadCounter {
public:
    explicit ReadCounter(const Vector<Oid> &tables) : family_(reachable(tables, &lineage_of)) {}

    double count(Oid relid)
    {
        check_stack_depth();
        if (const int known = relations_.index_of(relid); known >= 0)
            return counts_[known];
        const Query *query = query_behind(relid);
        if (!query)
            return lineage_of(relid).any([&](Oid table) { return family_.contains(table); });
        double reads = 0;
        for (Oid input : examine_functions(relid, query))
            reads += count(input);
        for_each_query(query, [&](const Query *level) {
            for (const RangeTblEntry *entry : each<RangeTblEntry>(level->rtable))
                if (entry->rtekind == RTE_RELATION && entry->relid != relid)
                    reads += count(entry->relid);
        });
        relations_.push_back(relid);
        counts_.push_back(reads);
        return reads;
    }

    bool has_met_reading_function() const { return calls_reader_; }

    // Whether the counts so far have left out no read.
    bool is_complete() const { return !calls_reader_ || !has_unknown_inputs_; }

private:
    // Returns what a dynamic table's functions read, those in its views included.
    Vector<Oid> examine_functions(Oid relid, const Query *query)
    {
        for_each_node(as_node(query), [&](Node *node) {
            for_each_function_of(node, [&](Oid one) { calls_reader_ |= may_read_tables(one); });
        });
        if (!is_dynamic_table(relid))
            return {};
        // A table whose functions can't all be examined is not incremental, and keeps no state.
        has_unknown_inputs_ |= !load_build_record(relid).has_state;
        return function_inputs(relid);
    }

    Vector<Oid> family_;
    Vector<Oid> relations_;
    Vector<double> counts_; // they can double with each level of a pipeline
    bool calls_reader_ = false;
    bool has_unknown_inputs_ = false;
};

} // namespace

Vector<Origin> find_origins(Oid relid, Node *value, const TimeMapping &afterwards)
{
    Tracer tracer;
    Tracer::Path path = {afterwards, InvalidOid, session_timezone};
    if (const Var *column = tracer.trace_mapping(path, value))
        tracer.trace_column(path, relid, column->varattno);
    return tracer.origins();
}

bool calls_reading_function(Oid relid)
{
    ReadCounter reads(Vector<Oid>{});
    reads.count(relid);
    return reads.has_met_reading_function();
}

bool are_only_readers(Oid relid, const Vector<Origin> &origins)
{
    if (origins.any([&](const Origin &origin) { return !origin.table || origin.table == relid; }))
        return false;
    ReadCounter reads(origins.map([](const Origin &origin) { return origin.table; }));
    return reads.count(relid) <= origins.length() && reads.is_complete();
}

} // namespace dt::frozen
