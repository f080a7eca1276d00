// A deleted row is taken out by computing again what it once added. So a function must give the
// same answer every time, and the table is rebuilt when one of them is redefined.
#include "pg/extension.h"
#include "pg/relation.h"
#include "plan/clock.h"
#include "plan/passes.h"

namespace dt::plan {
namespace {

// Stable built-in functions that read nothing but pinned settings and the types of their arguments.
// A final "*" stands for any ending.
constexpr std::string_view steady_functions[] = {
    "anytextcat",
    "array_in",
    "array_out",
    "array_to_json",
    "array_to_string",
    "cash_*",
    "concat*",
    "convert*",
    "date",
    "date_*",
    "domain_in",
    "enum_*",
    "extract",
    "format",
    "generate_series",
    "in_range",
    "interval_*",
    "json*",
    "length",
    "make_timestamptz",
    "money",
    "multirange_*",
    "numeric",
    "overlaps",
    "phraseto_tsquery",
    "plainto_tsquery",
    "quote_*",
    "range_*",
    "record_*",
    "row_to_json",
    "textanycat",
    "time",
    "time_in",
    "timestamp*",
    "timetz*",
    "timezone",
    "to_char",
    "to_date",
    "to_json*",
    "to_number",
    "to_timestamp",
    "to_tsquery",
    "to_tsvector",
    "ts_headline",
    "ts_match_*",
    "websearch_to_tsquery",
    "xml",
    "xml_*",
    "xmltext",
};

// Their text is the name of an object, which can change at any time.
constexpr Oid naming_types[] = {REGPROCOID,      REGPROCEDUREOID, REGOPEROID, REGOPERATOROID,
                                REGCLASSOID,     REGTYPEOID,      REGROLEOID, REGNAMESPACEOID,
                                REGCOLLATIONOID, ACLITEMOID};

bool is_steady(Oid function)
{
    const std::string_view name = get_func_name(function);
    if (function >= FirstNormalObjectId)
        return get_func_namespace(function) == get_namespace_oid(public_schema, true) &&
               (name == "datediff" || name == "dateadd");
    return std::ranges::any_of(steady_functions, [&](std::string_view known) {
        return known.ends_with('*') ? name.starts_with(known.substr(0, known.size() - 1))
                                    : name == known;
    });
}

Text attribute_text(HeapTuple function, AttrNumber attribute)
{
    bool is_null = false;
    const Datum value = SysCacheGetAttr(PROCOID, function, attribute, &is_null);
    if (is_null)
        return nullptr;
    return attribute == Anum_pg_proc_proconfig ? OidOutputFunctionCall(F_ARRAY_OUT, value)
                                               : TextDatumGetCString(value);
}

// The analysed body of an SQL function that is one SELECT, or null.
Node *sql_body(HeapTuple function)
{
    const auto *form = as<FormData_pg_proc>(GETSTRUCT(function));
    if (Text stored = attribute_text(function, Anum_pg_proc_prosqlbody))
        return as_node(stringToNode(stored));
    const std::span types(form->proargtypes.values, form->pronargs);
    if (form->prolang != SQLlanguageId || attribute_text(function, Anum_pg_proc_proconfig) ||
        std::ranges::any_of(types, [](Oid type) { return IsPolymorphicType(type); }))
        return nullptr;
    Text source = attribute_text(function, Anum_pg_proc_prosrc);
    const List *statements = raw_parser(source, RAW_PARSE_DEFAULT);
    if (list_length(statements) != 1 || !IsA(as<RawStmt>(linitial(statements))->stmt, SelectStmt))
        return nullptr;
    ParseState *pstate = make_parsestate(nullptr);
    pstate->p_sourcetext = source;
    sql_fn_parser_setup(pstate, prepare_sql_fn_parse_info(function, nullptr, InvalidOid));
    return as_node(transformTopLevelStmt(pstate, as<RawStmt>(linitial(statements))));
}

bool reads_tables(Node *body)
{
    return any_node(body, [](Node *node) {
        return IsA(node, Query) &&
               to_vector<RangeTblEntry>(as<Query>(node)->rtable).any([](RangeTblEntry *entry) {
                   return entry->rtekind == RTE_RELATION;
               });
    });
}

class Checker {
public:
    explicit Checker(Dependencies &dependencies) : dependencies_(dependencies) {}

    void check_tree(Node *tree)
    {
        for_each_node(tree, [&](Node *node) {
            if (IsA(node, SQLValueFunction) && !is_clock(node))
                unsupported("the query uses the current user, schema or database");
            if (IsA(node, Param) || IsA(node, Const) || IsA(node, FuncExpr) || IsA(node, RowExpr))
                types_.add(exprType(node));
            if (IsA(node, Const) && as<Const>(node)->consttype == TEXTOID)
                note_clock_word(as<Const>(node));
            if (!is_clock(node))
                check_functions_in_node(
                    node,
                    [](Oid function, void *self) {
                        as<Checker>(self)->check_function(function);
                        return false;
                    },
                    this);
            parses_times_ = parses_times_ || (IsA(node, CoerceViaIO) &&
                                              TypeCategory(exprType(node)) == TYPCATEGORY_DATETIME);
        });
    }

    void finish()
    {
        if (parses_times_ && clock_word_)
            unsupported(format("the query may read the text '{}' as a time", clock_word_));
        // A user's function may print its arguments. The list grows as it is read.
        for (size_t i = 0; (prints_ || !digested_.empty()) && i < types_.size(); i++)
            check_type(types_[i]);
    }

private:
    void note_clock_word(const Const *constant)
    {
        for (Text word : {"now", "today", "tomorrow", "yesterday"})
            if (!constant->constisnull &&
                pg_strcasecmp(TextDatumGetCString(constant->constvalue), word) == 0)
                clock_word_ = word;
    }

    void visit_aggregate(Oid function, Callback<void(Oid)> visit)
    {
        for (AttrNumber part : {Anum_pg_aggregate_aggtransfn, Anum_pg_aggregate_aggfinalfn,
                                Anum_pg_aggregate_aggmtransfn, Anum_pg_aggregate_aggminvtransfn,
                                Anum_pg_aggregate_aggmfinalfn})
            if (const Oid support = GetSysCacheOid1(AGGFNOID, part, ObjectIdGetDatum(function)))
                visit(support);
        HeapTuple tuple = SearchSysCacheCopy1(AGGFNOID, ObjectIdGetDatum(function));
        bool is_null = false;
        const Datum start =
            SysCacheGetAttr(AGGFNOID, tuple, Anum_pg_aggregate_agginitval, &is_null);
        dependencies_.digest << (is_null ? "" : TextDatumGetCString(start));
    }

    void check_function(Oid function)
    {
        check_stack_depth();
        if (checked_.contains(function))
            return;
        checked_.push_back(function);
        const char volatility = func_volatile(function);
        Text name = get_func_name(function);
        if (volatility == PROVOLATILE_VOLATILE)
            unsupported(format("the query calls the volatile function {}()", name));
        if (volatility == PROVOLATILE_STABLE && is_steady(function))
            prints_ = true;
        else if (function >= FirstNormalObjectId)
            check_own_function(function, volatility);
        else if (volatility == PROVOLATILE_STABLE)
            unsupported(format("the query calls {}(), whose result may change at any time", name));
    }

    // One that is declared immutable is believed, unless it is plain to see that it reads a table.
    void check_own_function(Oid function, char volatility)
    {
        Text name = get_func_name(function);
        digest_function(function);
        if (get_func_prokind(function) == PROKIND_AGGREGATE)
            return visit_aggregate(function, [&](Oid support) { check_function(support); });
        Node *body = sql_body(SearchSysCacheCopy1(PROCOID, ObjectIdGetDatum(function)));
        expand_default_arguments(body);
        digest_calls(body);
        if (reads_tables(body))
            unsupported(format("the query calls {}(), which reads a table", name));
        if (volatility == PROVOLATILE_IMMUTABLE)
            return;
        if (!body || reads_clock(body))
            unsupported(format("the query calls {}(), which is not immutable and may read tables "
                               "or the clock",
                               name));
        check_tree(body);
    }

    void digest_function(Oid function)
    {
        check_stack_depth();
        if (function < FirstNormalObjectId || digested_.contains(function))
            return;
        digested_.push_back(function);
        HeapTuple tuple = SearchSysCacheCopy1(PROCOID, ObjectIdGetDatum(function));
        if (!tuple)
            return;
        const auto *form = as<FormData_pg_proc>(GETSTRUCT(tuple));
        dependencies_.digest << function << (form->proisstrict ? 's' : 'n');
        for (AttrNumber part : {Anum_pg_proc_prosrc, Anum_pg_proc_prosqlbody,
                                Anum_pg_proc_proconfig, Anum_pg_proc_proargdefaults})
            if (Text value = attribute_text(tuple, part))
                dependencies_.digest << value;

        if (form->prokind == PROKIND_AGGREGATE)
            visit_aggregate(function, [&](Oid support) { digest_function(support); });
        if (Text defaults = attribute_text(tuple, Anum_pg_proc_proargdefaults))
            digest_calls(as_node(stringToNode(defaults)));
        if (Text stored = attribute_text(tuple, Anum_pg_proc_prosqlbody))
            digest_calls(as_node(stringToNode(stored)));
        else if (form->prolang != ClanguageId && form->prolang != INTERNALlanguageId)
            digest_named(attribute_text(tuple, Anum_pg_proc_prosrc));
    }

    void digest_calls(Node *body)
    {
        for_each_node(body, [&](Node *node) {
            check_functions_in_node(
                node,
                [](Oid function, void *self) {
                    as<Checker>(self)->digest_function(function);
                    return false;
                },
                this);
        });
    }

    // PostgreSQL does not know what a body in a string calls. Any word before "(" may be a
    // function.
    void digest_named(std::string_view source)
    {
        const auto is_letter = [](char letter) {
            return isalnum(static_cast<unsigned char>(letter)) || letter == '_' || letter < 0;
        };
        for (size_t end = 0; (end = source.find('(', end)) != std::string_view::npos; end++) {
            const size_t last = source.substr(0, end).find_last_not_of(" \t\r\n\"") + 1;
            size_t first = last;
            while (first > 0 && is_letter(source[first - 1]))
                first--;
            const int length = std::min(static_cast<int>(last - first), NAMEDATALEN - 1);
            Text name = source[last] == '"'
                            ? pnstrdup(source.data() + first, length)
                            : downcase_identifier(source.data() + first, length, false, false);
            CatCList *namesakes = SearchSysCacheList1(PROCNAMEARGSNSP, CStringGetDatum(name));
            Vector<Oid> functions;
            for (const CatCTup *member : std::span(namesakes->members, namesakes->n_members))
                functions.push_back(as<FormData_pg_proc>(GETSTRUCT(&member->tuple))->oid);
            ReleaseSysCacheList(namesakes);
            for (Oid function : functions)
                digest_function(function);
        }
    }

    // The text of a value may show the labels of an enum or the names of a row's fields.
    void check_type(Oid type)
    {
        if (prints_ && std::ranges::count(naming_types, type))
            unsupported(format("the query may print a value of type {}", format_type_be(type)));
        for (Oid part : {get_element_type(type), getBaseType(type), get_range_subtype(type),
                         get_multirange_range(type)})
            if (OidIsValid(part))
                types_.add(part);
        if (type_is_enum(type)) {
            CatCList *labels = SearchSysCacheList1(ENUMTYPOIDNAME, ObjectIdGetDatum(type));
            for (const CatCTup *member : std::span(labels->members, labels->n_members)) {
                const auto *label = as<FormData_pg_enum>(GETSTRUCT(&member->tuple));
                dependencies_.digest << label->oid << NameStr(label->enumlabel);
            }
            ReleaseSysCacheList(labels);
        } else if (const Oid relid = get_typ_typrelid(type)) {
            dependencies_.relations.add(relid);
            for (const FormData_pg_attribute &field : live_columns(relid)) {
                dependencies_.digest << NameStr(field.attname) << field.atttypid;
                types_.add(field.atttypid);
            }
        }
    }

    Dependencies &dependencies_;
    Vector<Oid> checked_;
    Vector<Oid> digested_;
    Vector<Oid> types_;
    bool prints_ = false;
    bool parses_times_ = false;
    Text clock_word_ = nullptr;
};

} // namespace

void expand_default_arguments(Node *tree)
{
    for_each_node(tree, [](Node *node) {
        auto *call = as<FuncExpr>(node);
        if (!IsA(node, FuncExpr) || call->funcid < FirstNormalObjectId)
            return;
        if (HeapTuple function = SearchSysCacheCopy1(PROCOID, ObjectIdGetDatum(call->funcid)))
            call->args =
                expand_function_arguments(call->args, false, call->funcresulttype, function);
    });
}

void check_functions(const Vector<Stage *> &stages, Dependencies &dependencies)
{
    Checker checker(dependencies);
    for (const Stage *stage : stages)
        for (Expression value : stage->expressions())
            checker.check_tree(value);
    checker.finish();
}

} // namespace dt::plan
