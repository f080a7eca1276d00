// Parses, combines, compares and evaluates conditions on the rows of a result.
#include "sinks/frozen/condition.h"

#include "parser/parse.h"
#include "pg/compat/acl.h"
#include "pg/compat/planner.h"
#include "pg/relation.h"
#include "pg/scope.h"
#include "pg/tree.h"
#include "planner/determinism/stable_functions.h"
#include "planner/time/clock.h"
#include "sinks/frozen/expression.h"

namespace dt::frozen {
namespace {

bool is_clock(Node *node)
{
    return planner::is_clock(node) ||
           (IsA(node, FuncExpr) && as<FuncExpr>(node)->funcid == F_STATEMENT_TIMESTAMP);
}

// PostgreSQL's functions on timestamptz, and ours, are only stable because they read the time zone.
bool is_nondeterministic_function(Oid function, void *)
{
    const char volatility = func_volatile(function);
    if (volatility != PROVOLATILE_STABLE)
        return volatility != PROVOLATILE_IMMUTABLE;
    if (function >= FirstNormalObjectId &&
        !planner::is_deterministic_stable(SearchSysCacheCopy1(PROCOID, ObjectIdGetDatum(function))))
        return true;
    Oid *types = nullptr;
    int count = 0;
    const Oid result = get_func_signature(function, &types, &count);
    return result != TIMESTAMPTZOID && std::count(types, types + count, TIMESTAMPTZOID) == 0;
}

bool can_stand_alone(Node *node)
{
    return !IsA(node, List) && !IsA(node, CaseWhen) && !IsA(node, NamedArgExpr) &&
           !any_node(node, [](Node *part) { return IsA(part, Var) || IsA(part, CaseTestExpr); });
}

List *conjuncts(Condition condition)
{
    return make_ands_implicit(canonicalize_qual(expression_planner(as<Expr>(condition)), false));
}

// Converts a condition's time bounds to timestamptz. PostgreSQL's planner proves nothing from two
// bounds of different types, since comparing them takes a time zone.
Condition with_zoned_times(Condition condition)
{
    return replace_nodes(condition, [](Node *node, int) -> Node * {
        if (!IsA(node, OpExpr) || !btree_strategy(as<OpExpr>(node)->opno))
            return nullptr;
        const Vector<Node *> sides = to_vector<Node>(as<OpExpr>(node)->args);
        if (!sides.all([](Node *side) { return is_time(exprType(side)); }))
            return nullptr;
        return as_of(apply_operator(get_opname(as<OpExpr>(node)->opno),
                                    cast_to(sides[0], TIMESTAMPTZOID),
                                    cast_to(sides[1], TIMESTAMPTZOID)),
                     0);
    });
}

// A hook of the parser. Within a substitute, names are those of the columns again.
Node *substitute_column(ParseState *pstate, ColumnRef *name)
{
    Node *value = nullptr;
    pstate->p_pre_columnref_hook = nullptr;
    for (const auto &[column, sql] : *static_cast<Vector<Substitute> *>(pstate->p_ref_hook_state))
        if (same_text(NameListToString(name->fields), column))
            value = transformExpr(pstate, parser::parse_expression(sql), EXPR_KIND_WHERE);
    pstate->p_pre_columnref_hook = substitute_column;
    return value;
}

Condition combine(BoolExprType kind, Condition left, Condition right)
{
    if (!left || !right)
        return left ? left : right;
    return as_node(makeBoolExpr(kind, list_of(left, right), -1));
}

Condition null_test(Node *value, NullTestType kind)
{
    NullTest *test = makeNode(NullTest);
    test->arg = as<Expr>(value);
    test->nulltesttype = kind;
    test->location = -1;
    return as_node(test);
}

// The complement of a comparison of a value with a constant. Returns null for any other.
Condition complement_of_comparison(const OpExpr *comparison)
{
    // A btree's operators are null only for a null operand.
    if (!btree_strategy(comparison->opno) || !get_negator(comparison->opno))
        return nullptr;
    Node *value = as_node(linitial(comparison->args));
    Node *bound = as_node(lsecond(comparison->args));
    if (IsA(value, Const))
        std::swap(value, bound);
    if (!IsA(bound, Const) || as<Const>(bound)->constisnull)
        return nullptr;
    Node *negated = negate_clause(as_node(comparison));
    fix_opfuncids(negated);
    return either(negated, null_test(value, IS_NULL));
}

} // namespace

Condition parse_condition(Oid relid, Text text, const Vector<Substitute> &substitutes)
{
    ParseState *pstate = parse_state_over(relid);
    pstate->p_ref_hook_state = const_cast<Vector<Substitute> *>(&substitutes);
    pstate->p_pre_columnref_hook = substitute_column;
    Condition condition =
        transformWhereClause(pstate, parser::parse_expression(text), EXPR_KIND_WHERE, "WHERE");
    assign_expr_collations(pstate, condition);
    if (any_node(condition, [](Node *node) {
            return IsA(node, SubLink) || (IsA(node, Var) && as<Var>(node)->varattno <= 0);
        }))
        ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
                errmsg("a condition on dynamic table \"%s\" may read only its columns",
                       get_rel_name(relid)),
                errhint("The condition may not have a subquery, a system column or a reference to "
                        "the whole row."));
    return condition;
}

Text describe_condition(Oid relid, Condition condition)
{
    Text text = nullptr;
    with_neutral_settings([&] {
        text = deparse_expression(condition, deparse_context_for(get_rel_name(relid), relid), false,
                                  false);
    });
    return text;
}

bool is_nondeterministic(Condition condition)
{
    return any_node(condition, [](Node *node) {
        return !is_clock(node) &&
               (IsA(node, SQLValueFunction) || planner::is_age_of_today(node) ||
                check_functions_in_node(node, is_nondeterministic_function, nullptr));
    });
}

Node *as_of(Node *expression, TimestampTz time)
{
    Node *stopped = replace_nodes(expression, [&](Node *node, int) -> Node * {
        if (!is_clock(node))
            return nullptr;
        return coerce_to_target_type(nullptr, time_constant(TIMESTAMPTZOID, time), TIMESTAMPTZOID,
                                     exprType(node), exprTypmod(node), COERCION_EXPLICIT,
                                     COERCE_EXPLICIT_CAST, -1);
    });
    return replace_nodes(stopped, [](Node *node, int) -> Node * {
        // An explicit COLLATE would be lost if the expression were folded to a constant.
        if (!can_stand_alone(node) || IsA(node, Const) ||
            any_node(node, [](Node *part) { return IsA(part, CollateExpr); }))
            return nullptr;
        return as_node(evaluate_expr(expression_planner(as<Expr>(node)), exprType(node),
                                     exprTypmod(node), exprCollation(node)));
    });
}

bool implies(Condition narrow, Condition wide)
{
    List *given = conjuncts(narrow);
    const bool is_never = list_length(given) == 1 && IsA(linitial(given), Const);
    return is_never || predicate_implied_by(conjuncts(wide), given, false) ||
           predicate_implied_by(conjuncts(with_zoned_times(wide)),
                                conjuncts(with_zoned_times(narrow)), false);
}

Condition both(Condition left, Condition right)
{
    return combine(AND_EXPR, left, right);
}

Condition either(Condition left, Condition right)
{
    return combine(OR_EXPR, left, right);
}

Condition is_not_null(Node *value)
{
    return null_test(value, IS_NOT_NULL);
}

Condition complement(Condition condition)
{
    check_stack_depth();
    if (is_andclause(condition) || is_orclause(condition)) {
        const Vector<Node *> parts = to_vector<Node>(as<BoolExpr>(condition)->args);
        return as_node(makeBoolExpr(is_andclause(condition) ? OR_EXPR : AND_EXPR,
                                    to_list(parts.map(complement)), -1));
    }
    if (IsA(condition, OpExpr))
        if (Condition simple = complement_of_comparison(as<OpExpr>(condition)))
            return simple;
    BooleanTest *test = makeNode(BooleanTest);
    test->arg = as<Expr>(condition);
    test->booltesttype = IS_NOT_TRUE;
    test->location = -1;
    return as_node(test);
}

Node *substitute_columns(Oid relid, Condition condition, Callback<Node *(int place)> value)
{
    const Vector<AttrNumber> numbers = live_column_numbers(relid);
    return replace_nodes(condition, [&](Node *node, int) {
        return IsA(node, Var) ? value(numbers.index_of(as<Var>(node)->varattno)) : nullptr;
    });
}

Query *select_rows(Oid relid, Condition condition)
{
    Text sql = format("SELECT ctid, * FROM {}", qualified_name(relid));
    Query *query = parse_analyze_fixedparams(
        as<RawStmt>(linitial(raw_parser(sql, RAW_PARSE_DEFAULT))), sql, nullptr, 0, nullptr);
    query->jointree->quals = copy_node(condition);
    waive_privileges(query);
    return query;
}

RowTest::RowTest(Oid relid, Condition condition)
{
    if (condition)
        *this = RowTest(live_columns(relid), condition);
}

RowTest::RowTest(const Vector<FormData_pg_attribute> &columns, Condition condition)
{
    const Vector<AttrNumber> numbers =
        columns.map([](const FormData_pg_attribute &column) { return column.attnum; });
    Node *test = replace_nodes(condition, [&](Node *node, int) -> Node * {
        if (!IsA(node, Var))
            return nullptr;
        const int place = numbers.index_of(as<Var>(node)->varattno);
        const FormData_pg_attribute &column = columns[place];
        return as_node(
            makeVar(1, place + 1, column.atttypid, column.atttypmod, column.attcollation, 0));
    });
    const RowType type = {columns.map([](const FormData_pg_attribute &column) {
        return Field(column.atttypid, column.atttypmod, column.attcollation);
    })};
    state_ = ExecInitQual(list_of(expression_planner(as<Expr>(test))), nullptr);
    context_ = CreateStandaloneExprContext();
    context_->ecxt_scantuple = MakeSingleTupleTableSlot(type.describe(0), &TTSOpsVirtual);
}

bool RowTest::operator()(Row row) const
{
    if (!state_)
        return true;
    TupleTableSlot *slot = ExecClearTuple(context_->ecxt_scantuple);
    std::copy_n(row.values, slot->tts_tupleDescriptor->natts, slot->tts_values);
    std::copy_n(row.nulls, slot->tts_tupleDescriptor->natts, slot->tts_isnull);
    ExecStoreVirtualTuple(slot);
    return ExecQualAndReset(state_, context_);
}

} // namespace dt::frozen
