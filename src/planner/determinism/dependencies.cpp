// Walks the functions, types, operators and collations that a query reaches, and digests their
// definitions.
#include "planner/determinism/dependencies.h"

#include "catalog/owner.h"
#include "pg/calls.h"
#include "pg/compat/acl.h"
#include "pg/compat/parser.h"
#include "pg/relation.h"
#include "pg/syscache.h"
#include "planner/determinism/body.h"

namespace dt::planner {
namespace {

bool is_built_in(Oid object)
{
    return object < FirstNormalObjectId;
}

// Returns whether the object is new to the list.
bool visit(Vector<Oid> &seen, Oid object)
{
    check_stack_depth();
    CHECK_FOR_INTERRUPTS();
    if (!OidIsValid(object) || seen.contains(object))
        return false;
    seen.push_back(object);
    return true;
}

// None for a type that is not a row type, or is gone.
Vector<FormData_pg_attribute> fields_of(Oid type)
{
    const Oid relid = get_typ_typrelid(type);
    if (OidIsValid(relid))
        LockRelationOid(relid, AccessShareLock);
    return relation_exists(relid) ? live_columns(relid) : Vector<FormData_pg_attribute>();
}

// The version of the library that implements the collation, if it has one.
Text library_version(Oid collation)
{
    const bool is_default = collation == DEFAULT_COLLATION_OID;
    LOCAL_FCINFO(call, 1);
    InitFunctionCallInfoData(*call, nullptr, 1, InvalidOid, nullptr, nullptr);
    call->args[0] = {ObjectIdGetDatum(is_default ? MyDatabaseId : collation), false};
    const Datum version =
        is_default ? pg_database_collation_actual_version(call) : pg_collation_actual_version(call);
    return call->isnull ? nullptr : TextDatumGetCString(version);
}

// The collation by whose rules the node may compare or fold text. Equality is that of the bytes,
// unless the collation is nondeterministic.
Oid collation_applied(const Node *node)
{
    const Oid collation = exprInputCollation(node);
    if (!OidIsValid(collation) || !get_collation_isdeterministic(collation))
        return collation;
    if (IsA(node, OpExpr) || IsA(node, DistinctExpr) || IsA(node, NullIfExpr) ||
        IsA(node, ScalarArrayOpExpr)) {
        const Oid op = IsA(node, ScalarArrayOpExpr) ? as<ScalarArrayOpExpr>(node)->opno
                                                    : as<OpExpr>(node)->opno;
        if (const Oid estimator = get_oprrest(op); estimator == F_EQSEL || estimator == F_NEQSEL)
            return InvalidOid;
    }
    return collation;
}

} // namespace

Vector<Oid> component_types(Oid type)
{
    const auto *form = find_form<FormData_pg_type>(TYPEOID, type);
    if (!form)
        return {};
    const Vector<Oid> parts = {form->typelem, form->typbasetype, get_range_subtype(type),
                               get_multirange_range(type)};
    return parts.filter([](Oid part) { return OidIsValid(part); }) +
           fields_of(type).map([](const FormData_pg_attribute &field) { return field.atttypid; });
}

Vector<Text> domain_checks(Oid type)
{
    Vector<Text> checks;
    for (HeapTuple row : scan_catalog(ConstraintRelationId, ConstraintTypidIndexId,
                                      Anum_pg_constraint_contypid, F_OIDEQ, type))
        if (Text check = text_attribute(CONSTROID, row, Anum_pg_constraint_conbin))
            checks.push_back(check);
    return checks;
}

void DependencyFinder::add_rel(Rel rel)
{
    for (Expression value : expressions_of(rel))
        add_tree(value);
    for (const Column &key : keys_of(rel)) {
        add_type(key.type);
        if (OidIsValid(key.collation) && !get_collation_isdeterministic(key.collation))
            add_collation(key.collation);
    }
    for (const SortKey &key : order_of(rel)) {
        add_type(key.column.type);
        add_operator(key.op);
        add_collation(key.column.collation);
    }
    if (const WindowClause *frame = rel->is<Window>() ? rel->as<Window>().frame : nullptr) {
        add_function(frame->startInRangeFunc);
        add_function(frame->endInRangeFunc);
    }
}

void DependencyFinder::add_tree(Node *tree)
{
    for_each_node(tree, [&](Node *node) { add_node(node); });
}

void DependencyFinder::add_node(Node *node)
{
    for_each_function_of(node, [&](Oid function) { add_function(function); });
    add_collation(collation_applied(node));
    prints_ |= is_xml_or_json_form(node);

    switch (nodeTag(node)) {
    case T_CoerceToDomain:
    case T_CoerceViaIO:
    case T_FuncExpr:
        add_constraints(exprType(node));
        return add_value(node);
    case T_Aggref:
    case T_Const:
    case T_FieldSelect:
    case T_OpExpr:
    case T_Param:
    case T_RelabelType:
    case T_RowExpr:
    case T_Var:
    case T_WindowFunc:
        return add_value(node);
    case T_RangeTblFunction:
    case T_TableFunc:
        for (Oid type : each<Oid>(IsA(node, TableFunc) ? as<TableFunc>(node)->coltypes
                                                       : as<RangeTblFunction>(node)->funccoltypes))
            add_constraints(type);
        return;
    case T_RowCompareExpr:
        for (Oid collation : each<Oid>(as<RowCompareExpr>(node)->inputcollids))
            add_collation(collation);
        return;
    case T_TargetEntry:
        if (const auto *entry = as<TargetEntry>(node); entry->ressortgroupref)
            add_collation(exprCollation(as_node(entry->expr)));
        return;
    case T_SortGroupClause:
        return add_operator(as<SortGroupClause>(node)->sortop);
    case T_Query:
        add_tree(as_node(as<Query>(node)->sortClause));
        for (const WindowClause *window : each<WindowClause>(as<Query>(node)->windowClause))
            add_tree(as_node(window->orderClause));
        return;
    default:
        return;
    }
}

void DependencyFinder::add_value(Node *value)
{
    const Oid type = exprType(value);
    if (!names_text_search_object(type))
        return add_type(type);
    if (const auto *constant = as<Const>(value); IsA(value, Const))
        (type == REGCONFIGOID ? text_search_.configurations : text_search_.dictionaries)
            .add(DatumGetObjectId(constant->constvalue));
    // A function's parameter holds what its caller gave.
    else if (!IsA(value, Param) || as<Param>(value)->paramkind != PARAM_EXTERN)
        add_type(type);
}

void DependencyFinder::add_function(Oid function)
{
    HeapTuple row = visit(functions_, function)
                        ? SearchSysCacheCopy1(PROCOID, ObjectIdGetDatum(function))
                        : nullptr;
    if (!row)
        return;
    const auto *form = form_of<FormData_pg_proc>(row);
    // Losing the right to call a function changes the digest. The rebuild then fails as the query
    // would, even if no source has changed.
    if (!may_call(function))
        facts_.push_back(format("denied {}", function));
    if (is_built_in(function))
        return text_search_.add_function(*form);

    calls_own_function_ = true;
    text_search_.add_extension_function(row);
    facts_.push_back(format("function {} {} {}", function, form->proisstrict ? "strict" : "",
                            form->prosecdef ? form->proowner : InvalidOid));
    const auto part = [&](AttrNumber attribute) {
        Text text = text_attribute(PROCOID, row, attribute);
        if (text)
            facts_.push_back(format("function {} {} {}", function, attribute, text));
        return text;
    };
    part(Anum_pg_proc_probin);
    if (Text source = part(Anum_pg_proc_prosrc); !is_compiled(*form))
        mentions_.add(source);
    for (AttrNumber attribute : {Anum_pg_proc_prosqlbody, Anum_pg_proc_proargdefaults})
        if (Text tree = part(attribute))
            add_tree(as_node(stringToNode(tree)));

    for (Text setting : own_settings(row)) {
        facts_.push_back(format("function {} {}", function, setting));
        mentions_.add(setting);
    }

    Oid *types = nullptr;
    char **names = nullptr;
    char *modes = nullptr;
    const int count = get_func_arg_info(row, &types, &names, &modes);
    for (Oid type : std::span(types, count))
        if (!names_text_search_object(type))
            add_type(type);
    add_type(form->prorettype);
    if (form->prokind == PROKIND_AGGREGATE)
        add_aggregate(function);
}

void DependencyFinder::add_aggregate(Oid function)
{
    HeapTuple row = SearchSysCacheCopy1(AGGFNOID, ObjectIdGetDatum(function));
    if (!row)
        return;
    const auto *form = form_of<FormData_pg_aggregate>(row);
    StringBuilder fact;
    fact << "aggregate " << function << ' ' << form->aggsortop;
    for (Oid support :
         {form->aggtransfn, form->aggfinalfn, form->aggcombinefn, form->aggserialfn,
          form->aggdeserialfn, form->aggmtransfn, form->aggminvtransfn, form->aggmfinalfn}) {
        fact << ' ' << support;
        add_function(support);
    }
    for (AttrNumber start : {Anum_pg_aggregate_agginitval, Anum_pg_aggregate_aggminitval}) {
        Text value = text_attribute(AGGFNOID, row, start);
        fact << ' ' << (value ? quote_literal_cstr(value) : "NULL");
    }
    facts_.push_back(fact.text());
    add_operator(form->aggsortop);
}

// Sorting by an operator calls the comparison function of its B-tree family instead.
void DependencyFinder::add_operator(Oid op)
{
    if (is_built_in(op) || !visit(operators_, op))
        return;
    add_function(get_opcode(op));
    for (const auto *member : find_forms<FormData_pg_amop>(AMOPOPID, ObjectIdGetDatum(op)))
        if (member->amopmethod == BTREE_AM_OID) {
            const Oid comparison = get_opfamily_proc(member->amopfamily, member->amoplefttype,
                                                     member->amoprighttype, BTORDER_PROC);
            facts_.push_back(format("operator {} {} {}", op, member->amopstrategy, comparison));
            add_function(comparison);
        }
}

void DependencyFinder::add_collation(Oid collation)
{
    if (visit(collations_, collation))
        if (Text version = library_version(collation))
            facts_.push_back(format("collation {} {}", collation, version));
}

void DependencyFinder::add_type(Oid type)
{
    if (!visit(types_, type))
        return;
    text_search_.may_use_any |= names_text_search_object(type);
    for (Oid part : component_types(type))
        add_type(part);
    if (is_built_in(type) || !SearchSysCacheExists1(TYPEOID, ObjectIdGetDatum(type)))
        return;

    if (const Oid relid = get_typ_typrelid(type))
        relations_.add(relid);
    for (const FormData_pg_attribute &field : fields_of(type))
        facts_.push_back(format("field {} {} {} {} {}", type, field.attnum, field.atttypid,
                                field.atttypmod, field.attcollation));
    const TypeCacheEntry *entry = lookup_type_cache(
        type, TYPECACHE_EQ_OPR | TYPECACHE_LT_OPR | TYPECACHE_HASH_PROC | TYPECACHE_RANGE_INFO);
    for (Oid op : {entry->eq_opr, entry->lt_opr})
        add_operator(op);
    for (Oid function : {entry->hash_proc, entry->rng_cmp_proc_finfo.fn_oid})
        add_function(function);
}

// For a type of which the query makes new values, as a cast does.
void DependencyFinder::add_constraints(Oid type)
{
    if (is_built_in(type) || !visit(constrained_types_, type))
        return;
    add_type(type);
    for (Oid part : component_types(type))
        add_constraints(part);
    const auto *form = find_form<FormData_pg_type>(TYPEOID, type);
    if (!form || form->typtype != TYPTYPE_DOMAIN)
        return;
    if (form->typnotnull)
        facts_.push_back(format("domain {} not null", type));
    for (Text check : domain_checks(type)) {
        facts_.push_back(format("domain {} {}", type, check));
        add_tree(as_node(stringToNode(check)));
    }
}

// The text of a value may show the labels of an enum, or the names of a row's fields.
void DependencyFinder::add_labels(Oid type)
{
    for (const auto *label : find_forms<FormData_pg_enum>(ENUMTYPOIDNAME, ObjectIdGetDatum(type)))
        facts_.push_back(format("label {} {}", label->oid, NameStr(label->enumlabel)));
    for (const FormData_pg_attribute &field : fields_of(type))
        facts_.push_back(format("label {} {} {}", type, field.attnum, NameStr(field.attname)));
}

// Whether the query may have a value of the type.
bool DependencyFinder::is_reached(Oid type) const
{
    return is_built_in(type) || types_.contains(type) || types_.contains(get_element_type(type));
}

// A body may apply any cast between the types that it has, and to_json() looks for one to json.
void DependencyFinder::add_casts()
{
    for (HeapTuple row : scan_catalog(CastRelationId, CastOidIndexId, Anum_pg_cast_oid, F_OIDGE,
                                      FirstNormalObjectId)) {
        const auto *cast = form_of<FormData_pg_cast>(row);
        const bool may_apply =
            mentions_.names.empty()
                ? cast->casttarget == JSONOID || cast->casttarget == JSONBOID
                : is_reached(cast->casttarget) || (!is_built_in(cast->castsource) &&
                                                   cast->castcontext == COERCION_CODE_IMPLICIT);
        if (!may_apply || !is_reached(cast->castsource))
            continue;
        facts_.push_back(format("cast {} {} {} {}{}", cast->castsource, cast->casttarget,
                                cast->castfunc, cast->castcontext, cast->castmethod));
        add_function(cast->castfunc);
        add_type(cast->casttarget);
    }
}

// An extension may overload max() or "=" for its types, which is nothing to a query without them.
void DependencyFinder::add_mentioned_functions(Text name)
{
    const auto namesakes = find_forms<FormData_pg_proc>(PROCNAMEARGSNSP, CStringGetDatum(name));
    const bool overloads_built_in =
        namesakes.any([](const FormData_pg_proc *function) { return is_built_in(function->oid); });
    for (const FormData_pg_proc *function : namesakes) {
        const std::span types(function->proargtypes.values, function->pronargs);
        if (!schemas_.contains(function->pronamespace) ||
            (overloads_built_in &&
             !std::ranges::all_of(types, [&](Oid type) { return is_reached(type); })))
            continue;
        if (!is_built_in(function->oid))
            facts_.push_back(format("name {} {} {}", function->oid, function->pronamespace, name));
        add_function(function->oid);
    }
}

void DependencyFinder::add_mentioned_operators(Text name)
{
    for (const auto *op : find_forms<FormData_pg_operator>(OPERNAMENSP, CStringGetDatum(name))) {
        if (!schemas_.contains(op->oprnamespace) || !is_reached(op->oprleft) ||
            !is_reached(op->oprright))
            continue;
        if (op->oprcode == F_TS_MATCH_TT || op->oprcode == F_TS_MATCH_TQ)
            add_function(op->oprcode);
        if (!is_built_in(op->oid))
            facts_.push_back(format("name {} {} {}", op->oid, op->oprnamespace, name));
        add_operator(op->oid);
    }
}

void DependencyFinder::add_mentioned_objects(const Mention &mention, Oid schema)
{
    const Datum name = CStringGetDatum(mention.name.data());
    const Datum in_schema = ObjectIdGetDatum(schema);
    const auto note_name = [&](Oid object) {
        if (!is_built_in(object))
            facts_.push_back(format("name {} {} {}", object, schema, mention.name));
        return object;
    };
    if (const auto *type =
            form_of<FormData_pg_type>(SearchSysCacheCopy2(TYPENAMENSP, name, in_schema));
        type && (mention.kind == Mention::Kind::RowType || !OidIsValid(type->typrelid) ||
                 get_rel_relkind(type->typrelid) == RELKIND_COMPOSITE_TYPE))
        add_constraints(note_name(type->oid));
    for (int encoding : {GetDatabaseEncoding(), -1})
        add_collation(note_name(GetSysCacheOid3(COLLNAMEENCNSP, Anum_pg_collation_oid, name,
                                                Int32GetDatum(encoding), in_schema)));
    if (!text_search_.is_used)
        return;
    if (const Oid found = GetSysCacheOid2(TSCONFIGNAMENSP, Anum_pg_ts_config_oid, name, in_schema))
        text_search_.configurations.add(note_name(found));
    if (const Oid found = GetSysCacheOid2(TSDICTNAMENSP, Anum_pg_ts_dict_oid, name, in_schema))
        text_search_.dictionaries.add(note_name(found));
}

// A name may be found on the search path, or in any schema that is mentioned too.
void DependencyFinder::add_mentioned()
{
    const Vector<Mention> mentions = mentions_.names;
    for (const Mention &mention : mentions)
        if (const Oid schema = get_namespace_oid(mention.name.data(), true);
            OidIsValid(schema) && may_search(schema))
            schemas_.add(schema);
    for (const Mention &mention : mentions) {
        if (mention.kind == Mention::Kind::Function)
            add_mentioned_functions(mention.name.data());
        else if (mention.kind == Mention::Kind::Operator)
            add_mentioned_operators(mention.name.data());
        else
            for (Oid schema : schemas_)
                add_mentioned_objects(mention, schema);
    }
    add_collation(DEFAULT_COLLATION_OID);
    for (Oid type : Vector<Oid>(types_))
        add_constraints(type);
}

void DependencyFinder::finish(Dependencies &dependencies)
{
    schemas_ = Vector<Oid>(fetch_search_path_array(nullptr, 0), InvalidOid);
    fetch_search_path_array(schemas_.data(), schemas_.length());
    // Each type or function that is reached may bring more operators, casts and names into play.
    for (size_t known = 0; known != functions_.size() + types_.size();) {
        known = functions_.size() + types_.size();
        if (!mentions_.names.empty())
            add_mentioned();
        if (prints_ || calls_own_function_)
            add_casts();
    }
    if (prints_ || calls_own_function_)
        for (Oid type : types_)
            if (!is_built_in(type))
                add_labels(type);
    const bool may_print_any = text_search_.may_use_any && (prints_ || calls_own_function_);
    text_search_.may_use_any |= mentions_.computes_configuration;
    facts_.append(text_search_.describe(may_print_any));

    std::ranges::sort(facts_, {}, [](Text fact) { return std::string_view(fact); });
    for (size_t i = 0; i < facts_.size(); i++)
        if (i == 0 || !same_text(facts_[i], facts_[i - 1]))
            dependencies.digest << facts_[i] << '\n';
    dependencies.relations.append(relations_);
    // A body's cached plans outlive the creation of a better match for a name that they use.
    if (!mentions_.names.empty())
        ResetPlanCache();
}

} // namespace dt::planner
