// Building strings. They are NUL-terminated and live in the current memory context.
#pragma once

#include "pg/vector.h"

namespace dt {

using Text = const char *;

inline bool same_text(Text left, Text right)
{
    return std::strcmp(left, right) == 0;
}

inline bool contains_text(const Vector<Text> &texts, Text wanted)
{
    return texts.any([&](Text text) { return same_text(text, wanted); });
}

// Whether the texts are equal. Either may be null.
inline bool same_option(Text left, Text right)
{
    return left && right ? same_text(left, right) : left == right;
}

// Folds the text to lower case, as PostgreSQL folds an unquoted name.
inline Text lower_case(Text text)
{
    return downcase_identifier(text, static_cast<int>(std::strlen(text)), false, false);
}

class StringBuilder {
public:
    StringBuilder() { initStringInfo(&buffer_); }

    StringBuilder &operator<<(std::string_view text)
    {
        appendBinaryStringInfo(&buffer_, text.data(), static_cast<int>(text.size()));
        return *this;
    }
    // The text may be null, as the name of an object that was just dropped is.
    StringBuilder &operator<<(Text text)
    {
        if (!text)
            elog(ERROR, "cannot append a null string");
        return *this << std::string_view(text);
    }
    StringBuilder &operator<<(char character)
    {
        appendStringInfoChar(&buffer_, character);
        return *this;
    }
    template <std::integral Integer>
    StringBuilder &operator<<(Integer number)
    {
        if constexpr (std::is_signed_v<Integer>)
            appendStringInfo(&buffer_, INT64_FORMAT, static_cast<int64>(number));
        else
            appendStringInfo(&buffer_, UINT64_FORMAT, static_cast<uint64>(number));
        return *this;
    }

    bool empty() const { return buffer_.len == 0; }
    Text text() const { return buffer_.data; }
    StringInfo info() { return &buffer_; }

private:
    StringInfoData buffer_;
};

// Puts the arguments, strings or integers, in the place of each "{}". It quotes nothing.
template <typename... Args>
Text format(std::string_view pattern, const Args &...args)
{
    StringBuilder result;
    [[maybe_unused]] auto fill = [&](const auto &argument) {
        const size_t hole = pattern.find("{}");
        if (hole == std::string_view::npos)
            elog(ERROR, "too many arguments for a format");
        result << std::string_view(pattern.data(), hole) << argument;
        pattern.remove_prefix(hole + 2);
    };
    (fill(args), ...);
    return (result << pattern).text();
}

inline Text join(const Vector<Text> &parts, std::string_view separator = ", ")
{
    StringBuilder result;
    for (size_t i = 0; i < parts.size(); i++)
        result << (i > 0 ? separator : "") << parts[i];
    return result.text();
}

// Whether the byte can be part of a keyword or an unquoted name, leaving aside the dollar sign.
inline bool is_word_character(char character)
{
    return isalnum(static_cast<unsigned char>(character)) || character == '_' ||
           IS_HIGHBIT_SET(character);
}

// For a relation that was not locked, or was dropped while we waited for its lock.
[[noreturn]] inline void reject_as_dropped(Oid relid)
{
    ereport(ERROR, errcode(ERRCODE_UNDEFINED_TABLE),
            errmsg("relation with OID %u does not exist", relid),
            errdetail("It was dropped by a concurrent transaction."));
}

inline RangeVar *range_var_of(Oid relid)
{
    char *name = get_rel_name(relid);
    char *schema = get_namespace_name(get_rel_namespace(relid));
    if (!name || !schema)
        reject_as_dropped(relid);
    return makeRangeVar(schema, name, -1);
}

// The relation's name with its schema, quoted for SQL.
inline Text qualified_name(Oid relid)
{
    const RangeVar *name = range_var_of(relid);
    return quote_qualified_identifier(name->schemaname, name->relname);
}

} // namespace dt
