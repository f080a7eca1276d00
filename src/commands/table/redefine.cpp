// Gives an existing dynamic table new options or a new query.
#include "commands/table/redefine.h"

#include "capture/tracking.h"
#include "catalog/analysis.h"
#include "catalog/graph.h"
#include "catalog/named_settings.h"
#include "catalog/operable.h"
#include "catalog/properties.h"
#include "catalog/query.h"
#include "commands/table/checks.h"
#include "commands/table/code_owners.h"
#include "commands/table/frozen.h"
#include "commands/table/partitioning.h"
#include "commands/table/refresh.h"
#include "commands/table/tracking.h"
#include "evolution/result_columns.h"
#include "evolution/table_changed.h"
#include "refresh/lifecycle.h"
#include "refresh/table.h"
#include "sinks/frozen/marker.h"
#include "trust/trust.h"

namespace dt {
namespace {

// The definition without its options, and the roles that it trusts.
Definition essence(Definition definition)
{
    definition.options = {};
    definition.code_owners.reset();
    definition.unfrozen_at.reset();
    return definition;
}

bool changes_comment(const Declaration &declaration)
{
    Text old = GetComment(declaration.definition.relid, RelationRelationId, 0);
    return declaration.comment &&
           !same_text(old ? old : "", *declaration.comment ? *declaration.comment : "");
}

// Locks the pipelines that the query names, sources first. Analysis alone would lock a dynamic
// table before its sources, and could deadlock with DDL on a source.
void lock_named_pipelines(const Definition &definition)
{
    const Node *raw_query = parse_query(definition);
    Vector<Oid> named;
    with_definition(definition, [&] {
        for (const RangeVar *name : relation_names(raw_query))
            if (const Oid relid = RangeVarGetRelid(name, NoLock, true))
                named.add(relid);
    });
    lock_together(claims_on(named, Access::Read) +
                  claims_on(operable_pipeline_behind(named), Access::Read));
}

// Whether the result is one table that holds just what the query gives.
bool is_plain(const Options &options)
{
    return !frozen::needs_marker(options) && !options.partition_by;
}

void announce_change(const Definition &old, const Definition &definition, bool query_changed)
{
    table_changed(old.relid, query_changed);
    if (old.options.suspended && !definition.options.suspended)
        table_resumed(old.relid);
    if (!is_manual(old.options) && is_manual(definition.options))
        table_made_manual(old.relid);
}

} // namespace

Proposal make_proposal(Declaration declaration, const parser::Fragment &query, Text source)
{
    Definition &definition = declaration.definition;
    // By stating a query, the owner trusts the code that it reaches, so the list of roles starts
    // anew.
    definition.code_owners.reset();
    definition.followed = {};
    definition.renamed_columns.clear();
    lock_named_pipelines(definition);
    Query *analysed = bind_stated_query(definition, source, query.location);
    trust::accept_query(definition, analysed);
    save_named_settings(definition, analysed);
    if (OidIsValid(definition.relid))
        check_no_cycle(definition.relid, analysed);
    check_pipeline_depth(definition.relid, analysed);
    const Assessment assessment = check_query(definition, analysed);
    check_lag(definition, analysed);
    return {declaration, analysed, assessment};
}

bool track_ahead(const Proposal &proposal, const CommandContext &context)
{
    const Vector<Source> sources =
        proposal.assessment.sources + upstream_sources(relations_read(proposal.query), false);
    if (context.may_commit)
        track_and_commit(sources);
    else
        std::ranges::for_each(sources, track_source);
    return context.may_commit;
}

void announce_mode(const Proposal &proposal)
{
    announce_named_settings(proposal.definition);
    if (Text reason = proposal.assessment.full_reason)
        ereport(NOTICE, errmsg("dynamic table \"%s\" will be refreshed in full because %s",
                               get_rel_name(proposal.definition.relid), reason));
    if (const Vector<Text> &cliffs = proposal.assessment.cliffs; !cliffs.empty())
        ereport(WARNING,
                errmsg("a small change to the sources of dynamic table \"%s\" may cost as much as "
                       "running its query",
                       get_rel_name(proposal.definition.relid)),
                errdetail_internal("%s", join(cliffs, "\n")),
                errhint("dynamic_table.explain() describes the whole plan."));
}

void save_declaration(const Declaration &declaration)
{
    check_cluster_keys(declaration.definition);
    check_partitioning(declaration.definition);
    declare_held_rows(declaration.definition);
    if (changes_comment(declaration))
        CreateComments(declaration.definition.relid, RelationRelationId, 0, *declaration.comment);
    save_definition(declaration.definition);
}

bool keeps_query(const Definition &old, const Proposal &proposal)
{
    const Query *stored = stored_query(old.relid);
    Definition on_this_path = essence(old);
    on_this_path.settings = settings_for_new_query(old);
    return stored &&
           (same_properties(on_this_path, essence(proposal.definition)) ||
            same_properties(essence(old), essence(proposal.definition))) &&
           same_text(deparse_query(stored), deparse_query(proposal.query));
}

void change_options(const Definition &old, const Declaration &declaration)
{
    Declaration changed = {old, declaration.comment};
    changed.definition.options = declaration.definition.options;
    changed.definition.code_owners = declaration.definition.code_owners;
    if (same_properties(old, changed.definition) && !changes_comment(changed))
        return;
    save_declaration(changed);
    announce_change(old, changed.definition,
                    old.options.refresh_mode != changed.definition.options.refresh_mode);
    if (!std::ranges::equal(old.options.cluster_by, changed.definition.options.cluster_by,
                            same_text) &&
        is_filled(old.relid) && OidIsValid(find_query_rule(old.relid)))
        update_result_indexes(changed.definition);
    if (!same_option(old.options.frozen_where, changed.definition.options.frozen_where))
        freeze_now(old.relid);
}

void redefine(const Definition &old, const Proposal &proposal, RedefineOptions options,
              Callback<void()> on_columns_changed)
{
    save_code_owners(proposal.definition);
    // Staging replaces every row, which would make even consumers of unchanged columns rebuild.
    const bool spares_consumers = is_filled(old.relid) && !consumers_of(old.relid).empty() &&
                                  keeps_column_values(old.relid, proposal.query);
    const bool can_stage = options.fill && is_plain(old.options) &&
                           is_plain(proposal.definition.options) && !spares_consumers;
    // Old rows that stay in the table during the rebuild remain visible to older snapshots.
    const OldRows old_rows = can_stage      ? OldRows::Replace
                             : options.fill ? OldRows::Convert
                                            : OldRows::Discard;
    const auto install = [&] {
        install_query(old.relid, proposal.query, old_rows, options.may_break_consumers);
        on_columns_changed();
        save_declaration(proposal);
    };
    RunRequest request = {.tables = {old.relid},
                          .trigger = RefreshTrigger::Creation,
                          .rebuild_reason = "the table was redefined"};
    Vector<Claim> weakened;
    if (can_stage && changes_columns(old.relid, proposal.query, options.may_break_consumers)) {
        // Changing the columns locks readers out, so it waits until the new rows are computed.
        store_query(old.relid, proposal.query);
        save_definition(proposal.definition);
        request.change_columns.emplace(install);
    } else if (options.fill) {
        weakened = letting_readers_back(install);
    } else {
        install();
    }
    announce_mode(proposal);
    if (!options.fill)
        discard_rows(old.relid);
    announce_change(old, proposal.definition, true);
    if (options.fill)
        run_refresh(request);
    lock_together(weakened);
}

} // namespace dt
