#include "refresh/held_rows.h"

#include "catalog/analysis.h"
#include "catalog/query.h"
#include "frozen/region.h"
#include "maintain/result.h"
#include "pg/compat_frozen.h"
#include "pg/relation.h"
#include "refresh/progress.h"

namespace dt {
namespace {

using frozen::Condition;

TimestampTz now()
{
    return GetCurrentTransactionStartTimestamp();
}

// The columns are matched by name, and cast as an INSERT would.
Query *backfill_query(const Definition &definition)
{
    const Vector<FormData_pg_attribute> columns = live_columns(definition.relid);
    Text source = definition.options.backfill_from;
    Text sql = format("SELECT {} FROM {} AS backfill",
                      join(columns.map([](const FormData_pg_attribute &column) {
                          return format("backfill.{}", quote_identifier(NameStr(column.attname)));
                      })),
                      qualified_name(RangeVarGetRelid(makeRangeVarFromNameList(parse_name(source)),
                                                      AccessShareLock, false)));
    Query *query = analyse_deparsed(definition.owner, sql);
    for (TargetEntry *output : query_outputs(query)) {
        const FormData_pg_attribute &column = columns[output->resno - 1];
        Node *value = as_node(output->expr);
        output->expr = as<Expr>(
            coerce_to_target_type(nullptr, value, exprType(value), column.atttypid,
                                  column.atttypmod, COERCION_ASSIGNMENT, COERCE_IMPLICIT_CAST, -1));
        if (!output->expr)
            ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
                    errmsg("column \"%s\" is of type %s, but of type %s in %s", output->resname,
                           format_type_be(column.atttypid), format_type_be(exprType(value)),
                           source),
                    errhint("BACKFILL FROM a view that casts it."));
    }
    assign_query_collations(make_parsestate(nullptr), query);
    return as<Query>(linitial(QueryRewrite(query)));
}

WriteCounts backfill(const Definition &definition)
{
    report_phase("backfilling");
    frozen::Marker marker = frozen::load_marker(definition.relid);
    Condition region = frozen::as_of(
        frozen::parse_condition(definition.relid, definition.options.frozen_where), now());
    marker.frozen = frozen::describe_condition(definition.relid, region);
    frozen::save_marker(marker);
    return maintain::replace_rows(definition.relid, {}, backfill_query(definition), region);
}

// The table's own plan leaves out the rows that are held.
WriteCounts recompute_held_rows(const Definition &definition, Condition wanted)
{
    report_phase("recomputing the requested rows");
    const plan::Plan plan = plan::make_plan(load_query(definition.relid), definition.owner);
    return maintain::replace_rows(definition.relid, plan.key, plan.query, wanted);
}

Condition requested_rows(Oid relid, const PartialRefresh &part)
{
    Condition condition = frozen::parse_condition(relid, part.condition);
    if (contain_volatile_functions(condition))
        ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
                errmsg("the condition of a refresh must not call a volatile function"));
    return frozen::as_of(condition, now());
}

// Those of the rows that a refresh otherwise leaves alone, or null if there are none.
Condition held_among(const frozen::Marker &marker, Condition requested, bool includes_frozen)
{
    Condition held = includes_frozen ? marker.held_rows() : marker.inactive_rows();
    if (held && !includes_frozen && marker.frozen)
        held = frozen::both(held, frozen::complement(marker.frozen_rows()));
    return held ? frozen::both(requested, held) : nullptr;
}

void add(RefreshOutcome &outcome, const WriteCounts &counts, Text reason)
{
    outcome.rows_inserted += counts.inserted;
    outcome.rows_updated += counts.updated;
    outcome.rows_deleted += counts.deleted;
    if (outcome.action == RefreshAction::NoData || outcome.action == RefreshAction::Incremental) {
        outcome.action = RefreshAction::Full;
        outcome.reason = reason;
    }
}

} // namespace

RefreshOutcome refresh_around_held_rows(const Definition &definition, Text rebuild_reason,
                                        const std::optional<PartialRefresh> &part,
                                        Callback<RefreshOutcome(Text)> refresh)
{
    const Oid relid = definition.relid;
    const Options &options = definition.options;
    const bool holds_rows = frozen::needs_marker(options);
    if (holds_rows && rebuild_reason && !part)
        frozen::reactivate_partitions(relid);
    std::optional<WriteCounts> backfilled;
    if (options.backfill_from && options.frozen_where && !frozen::load_marker(relid).frozen)
        backfilled = backfill(definition);

    constexpr Text on_request = "some rows were to be recomputed";
    const frozen::Marker marker = holds_rows ? frozen::load_marker(relid) : frozen::Marker{relid};
    Condition requested = part ? requested_rows(relid, *part) : nullptr;
    // Live rows must agree with the helper tables, and so are recomputed along with those.
    if (part && part->includes_frozen && !rebuild_reason &&
        !(marker.held_rows() && frozen::implies(requested, marker.held_rows())))
        rebuild_reason = on_request;

    RefreshOutcome outcome = refresh(rebuild_reason);
    if (backfilled)
        add(outcome, *backfilled, "its frozen rows were backfilled");
    if (Condition wanted = part ? held_among(marker, requested, part->includes_frozen) : nullptr;
        wanted && !frozen::implies(requested, frozen::complement(marker.held_rows())))
        add(outcome, recompute_held_rows(definition, wanted), on_request);
    if (holds_rows)
        frozen::advance_regions(definition, now());
    finish_command();
    return outcome;
}

} // namespace dt
