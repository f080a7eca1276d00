// Parsing text that may mix our statements with PostgreSQL's.
//
// The stock parser always goes first, so what it accepts keeps its meaning and is scanned once.
// Only after a syntax error do we look for our statements, and if there are none the error stands.
#include "pg/scope.h"
#include "syntax/fragment.h"
#include "syntax/grammar.h"
#include "syntax/parse.h"

namespace dt::syntax {
namespace {

// Finds where statements end. Semicolons within brackets or BEGIN ATOMIC ... END end none.
class Splitter {
public:
    bool ends_statement(const Token &token)
    {
        defines_routine_ |= token.is("function") || token.is("procedure");
        if (defines_routine_ && token.is("atomic") && previous_.is("begin"))
            blocks_++;
        else if (blocks_ > 0 && !previous_.is("as") && !previous_.is("."))
            blocks_ += token.is("case") - token.is("end");
        brackets_ = std::max(0, brackets_ + token.nesting());
        previous_ = token;
        return token.kind == TokenKind::end || (token.is(";") && brackets_ == 0 && blocks_ == 0);
    }

private:
    Token previous_ = {TokenKind::end};
    bool defines_routine_ = false;
    int brackets_ = 0;
    int blocks_ = 0;
};

// Where our statements are, each with its semicolon.
Vector<Extent> find_ours(Text source)
{
    Vector<Extent> found;
    Vector<Token> opening;
    Splitter splitter;
    auto visit = [&](const Token &token) {
        if (opening.size() < opening_length)
            opening.push_back(token);
        if (!splitter.ends_statement(token))
            return;
        splitter = {};
        const int start = opening[0].start;
        opening.push_back({TokenKind::end, token.end, token.end});
        if (starts_as_ours(Cursor(source, std::exchange(opening, {}))))
            found.push_back({source, start, token.end});
    };
    without_notices([&] { scan(whole_of(source), visit); });
    return found;
}

RawStmt *parse_ours(Extent extent)
{
    RawStmt *raw = makeNode(RawStmt);
    without_notices([&] { // the hook's own scan gives them
        Cursor cursor(extent);
        const Statement statement = take_statement(cursor);
        cursor.expect_end();
        raw->stmt = stand_in_for(statement);
        raw->stmt_location = statement.location;
        raw->stmt_len = statement.length;
    });
    return raw;
}

List *parse_ordinary(Extent extent)
{
    Text first = extent.source + extent.start;
    if (std::all_of(first, extent.source + extent.end, scanner_isspace))
        return NIL;

    List *statements = parse_in_place(extent);
    for (RawStmt *raw : each<RawStmt>(statements)) {
        // Before version 18, a statement starts where the one before it ended, or else at zero.
        const int padding = std::max(0, extent.start - raw->stmt_location);
        raw->stmt_location += padding;
        if (raw->stmt_len > 0)
            raw->stmt_len -= padding;
    }
    return statements;
}

List *parse_mixed(Text source, const Vector<Extent> &ours)
{
    // The stock parser has been this far, and has given its notices.
    List *statements = NIL;
    without_notices([&] { statements = parse_ordinary({source, 0, ours[0].start}); });
    for (size_t i = 0; i < ours.size(); i++) {
        const int next = i + 1 < ours.size() ? ours[i + 1].start : whole_of(source).end;
        statements = lappend(statements, parse_ours(ours[i]));
        statements = list_concat(statements, parse_ordinary({source, ours[i].end, next}));
    }
    return statements;
}

void replace_listings(List *statements)
{
    for (RawStmt *raw : each<RawStmt>(statements)) {
        if (!IsA(raw->stmt, VariableShowStmt))
            continue;
        Text subject = as<VariableShowStmt>(raw->stmt)->name;
        if (is_listing(subject))
            raw->stmt = stand_in_for(*parse_statement(format("SHOW {}", subject)));
    }
}

List *parse_stock_first(Text source)
{
    // Parsing takes no resource but memory, so its errors need no subtransaction. They do reset
    // these counts.
    const uint32 interrupt_holdoffs = InterruptHoldoffCount;
    const uint32 cancel_holdoffs = QueryCancelHoldoffCount;

    List *statements = NIL;
    ErrorData *error = catch_error([&] { statements = raw_parser(source, RAW_PARSE_DEFAULT); });
    if (!error)
        return statements;
    if (error->sqlerrcode != ERRCODE_SYNTAX_ERROR)
        ReThrowError(error);
    const Vector<Extent> ours = find_ours(source);
    if (ours.empty())
        ReThrowError(error);

    InterruptHoldoffCount = interrupt_holdoffs;
    QueryCancelHoldoffCount = cancel_holdoffs;
    return parse_mixed(source, ours);
}

// Under exit_on_error no error can be caught, so this pays for a second scan.
List *parse_ours_first(Text source)
{
    const Vector<Extent> ours = find_ours(source);
    return ours.empty() ? raw_parser(source, RAW_PARSE_DEFAULT) : parse_mixed(source, ours);
}

} // namespace

List *parse_script(Text source)
{
    List *statements = ExitOnAnyError ? parse_ours_first(source) : parse_stock_first(source);
    replace_listings(statements);
    return statements;
}

} // namespace dt::syntax
