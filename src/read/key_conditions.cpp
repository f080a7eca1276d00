#include "read/key_conditions.h"

#include "pg/tree.h"
#include "pg/types.h"

namespace dt::exact {
namespace {

bool is_fixed(Node *value)
{
    return !any_node(value, [](Node *node) {
        return !IsA(node, Const) && !IsA(node, RelabelType) && !IsA(node, ArrayExpr) &&
               !(IsA(node, Param) && as<Param>(node)->paramkind == PARAM_EXTERN);
    });
}

// Whether the operator gives one answer for all values of the column that GROUP BY takes as equal.
bool is_comparison_of(Node *operand, Oid op, Oid collation)
{
    const Var *column = as<Var>(without_relabeling(operand));
    return IsA(column, Var) && column->varattno > 0 && column->varcollid == collation &&
           op < FirstNormalObjectId && op_volatile(op) == PROVOLATILE_IMMUTABLE &&
           op_in_opfamily(op,
                          lookup_type_cache(column->vartype, TYPECACHE_BTREE_OPFAMILY)->btree_opf);
}

bool is_key_condition(Node *condition)
{
    if (IsA(condition, ScalarArrayOpExpr)) {
        const auto *call = as<ScalarArrayOpExpr>(condition);
        return is_comparison_of(as_node(linitial(call->args)), call->opno, call->inputcollid) &&
               is_fixed(as_node(lsecond(call->args)));
    }
    if (!is_opclause(condition) || !get_rightop(condition))
        return false;
    const auto *call = as<OpExpr>(condition);
    const auto compares = [&](Node *column, Node *value) {
        return is_comparison_of(column, call->opno, call->inputcollid) && is_fixed(value);
    };
    return compares(get_leftop(call), get_rightop(call)) ||
           compares(get_rightop(call), get_leftop(call));
}

Node *value_of(Param *parameter, PlanState *plan)
{
    int16 length = 0;
    bool by_value = false;
    get_typlenbyval(parameter->paramtype, &length, &by_value);
    bool is_null = false;
    const Datum value =
        ExecEvalExpr(ExecInitExpr(as<Expr>(parameter), plan), plan->ps_ExprContext, &is_null);
    return as_node(makeConst(parameter->paramtype, parameter->paramtypmod, parameter->paramcollid,
                             length, is_null ? 0 : datumCopy(value, by_value, length), is_null,
                             by_value));
}

} // namespace

frozen::Condition key_conditions(ScanState *scan)
{
    const auto over_table = [&](Node *node, int) -> Node * {
        if (IsA(node, Param))
            return value_of(as<Param>(node), &scan->ps);
        if (!IsA(node, Var))
            return nullptr;
        const Var *column = as<Var>(node);
        return as_node(
            makeVar(1, column->varattno, column->vartype, column->vartypmod, column->varcollid, 0));
    };
    frozen::Condition all = nullptr;
    for (Node *condition : each<Node>(scan->ps.plan->qual))
        if (is_key_condition(condition))
            all = frozen::both(all, replace_nodes(condition, over_table));
    return all;
}

} // namespace dt::exact
