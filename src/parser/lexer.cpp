#include "parser/lexer.h"

#include "pg/scope.h"

namespace dt::parser {
namespace {

// The codes that scanner.h promises to every grammar.
enum TokenCode { ident = 258, uident, fconst, sconst, usconst, bconst, xconst, op, iconst };

// With no keywords, the scanner returns every word as an identifier.
constexpr ScanKeywordList no_keywords = {};

Token classify(int code, const core_YYSTYPE &value, Text typed, int start)
{
    // The scanner keeps a NUL after its current token.
    const int end = start + static_cast<int>(std::strlen(typed));
    switch (code) {
    case ident:
        return {*typed == '"' ? TokenKind::quoted_name : TokenKind::word, start, end, value.str};
    case uident:
        return {TokenKind::unicode_name, start, end, value.str};
    case sconst:
        return {TokenKind::string, start, end, value.str};
    case usconst:
        return {TokenKind::unicode_string, start, end, value.str};
    case fconst:
        return {TokenKind::number, start, end, value.str};
    case iconst:
        return {TokenKind::number, start, end, psprintf("%d", value.ival)};
    default:
        return {TokenKind::symbol, start, end, pstrdup(typed)};
    }
}

bool is_fault_of_text(const ErrorData *error)
{
    const int category = ERRCODE_TO_CATEGORY(error->sqlerrcode);
    return category == ERRCODE_SYNTAX_ERROR_OR_ACCESS_RULE_VIOLATION ||
           category == ERRCODE_DATA_EXCEPTION || category == ERRCODE_FEATURE_NOT_SUPPORTED ||
           error->sqlerrcode == ERRCODE_STATEMENT_TOO_COMPLEX;
}

// The length of the string or quoted name that starts the text, or of all the text if it is open.
size_t quoted_length(Text text)
{
    size_t length = 1;
    while (text[length] && text[length] != *text)
        length += *text == '\'' && text[length] == '\\' && text[length + 1] ? 2 : 1;
    return length + (text[length] != '\0');
}

// The same for a word, or for a string in dollar quotes.
size_t word_length(Text text)
{
    size_t length = 1;
    while (is_word_character(text[length]) || (*text != '$' && text[length] == '$'))
        length++;
    if (*text != '$' || text[length] != '$')
        return length;
    Text closer = std::strstr(text + length + 1, pnstrdup(text, length + 1));
    return closer ? closer - text + length + 1 : std::strlen(text);
}

// Turns Snowflake's comments into ones that PostgreSQL's scanner reads. No character moves.
void convert_comments(char *text)
{
    while (*text) {
        if (*text == '\'' || *text == '"') {
            text += quoted_length(text);
        } else if (*text == '$' || is_word_character(*text)) {
            text += word_length(text);
        } else if ((*text == '/' || *text == '-') && text[1] == *text) {
            text[0] = text[1] = '-';
            text += std::strcspn(text, "\r\n");
        } else if (*text == '/' && text[1] == '*') {
            for (text += 2; *text && !(*text == '*' && text[1] == '/'); text++)
                *text = *text == '/' ? ' ' : *text;
            text += *text ? 2 : 0;
        } else {
            text++;
        }
    }
}

} // namespace

bool Token::is_name() const
{
    if (kind != TokenKind::word)
        return is_label();
    const int keyword = ScanKeywordLookup(value, &ScanKeywords);
    return keyword < 0 || ScanKeywordCategories[keyword] != RESERVED_KEYWORD;
}

void scan(Extent extent, Callback<void(const Token &)> visit, Dialect dialect)
{
    char *text = pnstrdup(extent.source + extent.start, extent.end - extent.start);
    if (dialect == Dialect::snowflake)
        convert_comments(text);
    core_yy_extra_type state;
    core_yyscan_t scanner = scanner_init(text, &state, &no_keywords, nullptr);
    state.escape_string_warning = false;
    state.standard_conforming_strings &= dialect != Dialect::snowflake;

    int scanned = extent.start;
    auto visit_all = [&] {
        core_YYSTYPE value;
        int offset = 0;
        int code = 0;
        for (;;) {
            // Only the scanner's errors count from the copy. The visitor's count from the source.
            counting_from(extent, [&] { code = core_yylex(&value, &offset, scanner); });
            if (code == 0)
                return;
            const Token token =
                classify(code, value, state.scanbuf + offset, extent.start + offset);
            scanned = token.end;
            visit(token);
            CHECK_FOR_INTERRUPTS();
        }
    };

    if (ErrorData *error = catch_error(visit_all)) {
        if (!is_fault_of_text(error))
            ReThrowError(error);
        visit({TokenKind::invalid, scanned, extent.end, "", error});
    }
    scanner_finish(scanner);
    visit({TokenKind::end, extent.end, extent.end});
}

void without_notices(Callback<void()> body)
{
    // Not through the settings' machinery, which needs a transaction in good health.
    const int level = std::exchange(client_min_messages, ERROR);
    always_leaving(body, [&] { client_min_messages = level; });
}

ErrorData *catch_syntax_error(Callback<void()> body)
{
    // An error resets the counters.
    const uint32 interrupt_holdoffs = InterruptHoldoffCount;
    const uint32 cancel_holdoffs = QueryCancelHoldoffCount;
    const bool exits = std::exchange(ExitOnAnyError, false);
    ErrorData *error = catch_error(body);
    ExitOnAnyError = exits;
    if (error && !is_fault_of_text(error))
        ReThrowError(error);
    InterruptHoldoffCount = interrupt_holdoffs;
    QueryCancelHoldoffCount = cancel_holdoffs;
    return error;
}

void raise_again(ErrorData *error)
{
    // The context callbacks have had their say.
    if (ExitOnAnyError) {
        error_context_stack = nullptr;
        ThrowErrorData(error);
    }
    ReThrowError(error);
}

void amending_errors(Callback<void()> amend, Callback<void()> body)
{
    ErrorContextCallback frame = {
        .previous = error_context_stack,
        .callback = [](void *callback) { (*static_cast<Callback<void()> *>(callback))(); },
        .arg = &amend,
    };
    error_context_stack = &frame;
    body();
    error_context_stack = frame.previous;
}

void counting_from(Extent extent, Callback<void()> body)
{
    auto shift_position = [&] {
        if (const int position = geterrposition())
            errposition(position + pg_mbstrlen_with_len(extent.source, extent.start));
    };
    amending_errors(shift_position, body);
}

int error_position(Text source, int location)
{
    return source && location >= 0 ? errposition(pg_mbstrlen_with_len(source, location) + 1) : 0;
}

int syntax_error_location(Text source)
{
    if (geterrcode() != ERRCODE_SYNTAX_ERROR || geterrposition() == 0)
        return -1;
    return pg_mbcharcliplen(source, whole_of(source).end, geterrposition() - 1);
}

} // namespace dt::parser
