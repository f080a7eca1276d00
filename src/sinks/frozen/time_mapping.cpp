// Recognises and evaluates the expressions that map a source's time to a result's.
#include "sinks/frozen/time_mapping.h"

#include "pg/scope.h"
#include "pg/tree.h"
#include "planner/time/clock.h"
#include "sinks/frozen/condition.h"

namespace dt::frozen {
namespace {

bool is_builtin(Oid function)
{
    return function < FirstNormalObjectId;
}

// Whether it computes from columns and constants alone. It may come from another owner's query, so
// it must run none of their code.
bool is_builtin_expression(Node *value)
{
    return !planner::reads_clock(value) && !is_nondeterministic(value) &&
           !any_node(value, [](Node *node) {
               if (IsA(node, FuncExpr))
                   return !is_builtin(as<FuncExpr>(node)->funcid);
               if (IsA(node, OpExpr))
                   return !is_builtin(as<OpExpr>(node)->opno);
               if (IsA(node, CoerceViaIO))
                   return !is_builtin(exprType(node)) ||
                          !is_builtin(exprType(as_node(as<CoerceViaIO>(node)->arg)));
               if (IsA(node, Const))
                   return as<Const>(node)->constisnull;
               return !IsA(node, List) && !IsA(node, RelabelType) && !IsA(node, NamedArgExpr) &&
                      !IsA(node, Var);
           });
}

bool is_builtin_constant(Node *value)
{
    return is_builtin_expression(value) &&
           !any_node(value, [](Node *node) { return IsA(node, Var); });
}

// The argument at that place, if it is a time and all the others are constants.
Node *only_variable(const List *arguments, int place)
{
    Vector<Node *> variables = to_vector<Node>(arguments);
    variables.extract(is_builtin_constant);
    if (variables.size() != 1 || place >= list_length(arguments) ||
        variables[0] != list_nth(arguments, place))
        return nullptr;
    return is_time(exprType(variables[0])) ? variables[0] : nullptr;
}

bool rounds_to_bucket(Node *node)
{
    if (!IsA(node, FuncExpr))
        return false;
    const std::string_view name = get_func_name(as<FuncExpr>(node)->funcid);
    return name == "date_trunc" || name == "date_bin" || name == "date";
}

Node *argument_of_function(const FuncExpr *call)
{
    const std::string_view name = get_func_name(call->funcid);
    if (name == "date_trunc" || name == "date_bin" || name == "timezone")
        return only_variable(call->args, 1);
    if (name == "date" || name == "timestamp" || name == "timestamptz")
        return only_variable(call->args, 0);
    return nullptr;
}

// The time to which a constant interval is added, or null. Months don't qualify, since they don't
// preserve order: January 29 to 31 all map to the last day of February.
Node *argument_of_shift(const OpExpr *shift)
{
    const std::string_view name = get_opname(shift->opno);
    Node *time = name == "+" || name == "-" ? only_variable(shift->args, 0) : nullptr;
    if (!time)
        return nullptr;
    const Const *amount = as<Const>(as_of(as_node(llast(shift->args)), 0));
    const bool adds_months =
        !IsA(amount, Const) || amount->constisnull ||
        (amount->consttype == INTERVALOID && DatumGetIntervalP(amount->constvalue)->month != 0);
    return adds_months ? nullptr : time;
}

} // namespace

Node *mapped_time(Node *node)
{
    if (!is_time(getBaseType(exprType(node))))
        return nullptr;
    if (IsA(node, RelabelType))
        return as_node(as<RelabelType>(node)->arg);
    if (IsA(node, FuncExpr) && is_builtin(as<FuncExpr>(node)->funcid))
        return argument_of_function(as<FuncExpr>(node));
    if (IsA(node, OpExpr) && is_builtin(as<OpExpr>(node)->opno))
        return argument_of_shift(as<OpExpr>(node));
    return nullptr;
}

Node *unmapped_time(Node *node)
{
    while (Node *argument = mapped_time(node))
        node = argument;
    return node;
}

Node *only_time_column(Node *value)
{
    Vector<Node *> columns;
    for_each_node(value, [&](Node *node) {
        if (IsA(node, Var) && !columns.any([&](Node *known) { return equal(known, node); }))
            columns.push_back(node);
    });
    return columns.size() == 1 && is_time(exprType(columns[0])) && is_time(exprType(value)) &&
                   is_builtin_expression(value)
               ? columns[0]
               : nullptr;
}

void TimeMapping::prepend(Node *expression, Node *input, pg_tz *zone)
{
    if (expression == input)
        return;
    makes_buckets_ = makes_buckets_ || !equal(unmapped_time(expression), input);
    for (Node *node = expression; node; node = mapped_time(node))
        makes_buckets_ = makes_buckets_ || (node != input && rounds_to_bucket(node));

    CaseTestExpr *placeholder = makeNode(CaseTestExpr);
    placeholder->typeId = exprType(input);
    placeholder->typeMod = -1;
    Node *step = replace_nodes(expression, [&](Node *node, int) {
        return equal(node, input) ? as_node(placeholder) : nullptr;
    });
    steps_.push_back({ExecInitExpr(expression_planner(as<Expr>(step)), nullptr), zone});
    if (!context_)
        context_ = CreateStandaloneExprContext();
}

Datum TimeMapping::operator()(Datum input) const
{
    pg_tz *own_zone = session_timezone;
    always_leaving(
        [&] {
            for (size_t i = steps_.size(); i-- > 0;) {
                session_timezone = steps_[i].zone;
                context_->caseValue_datum = input;
                context_->caseValue_isNull = false;
                bool is_null = false;
                input = ExecEvalExpr(steps_[i].state, context_, &is_null);
            }
        },
        [&] { session_timezone = own_zone; });
    return input;
}

} // namespace dt::frozen
