// The error for an unknown option, with the nearest known one.
#include "syntax/options.h"
#include "syntax/parse.h"

namespace dt::syntax {
namespace {

// The known name that the typed one is most likely a slip for, or null.
Text nearest_name(Text typed, std::span<const Text> known)
{
    const int length = static_cast<int>(strnlen(typed, NAMEDATALEN * 2));
    Text nearest = nullptr;
    int least = std::max(2, length / 2) + 1;
    for (Text name : known) {
        int distance = varstr_levenshtein(typed, pg_mbcliplen(typed, length, length), name,
                                          static_cast<int>(std::strlen(name)), 1, 1, 1, true);
        if (length >= 3 && std::strstr(name, typed))
            distance = std::min(distance, 2);
        if (distance < least) {
            least = distance;
            nearest = name;
        }
    }
    return nearest;
}

} // namespace

void reject_option(int code, const Option &option, std::span<const Text> known, Text source)
{
    Vector<Text> names;
    names.append(known);
    Text nearest = nearest_name(option.name, known);
    ereport(ERROR, errcode(code), errmsg("unrecognized option \"%s\"", option.name),
            // Snowflake's, whose nearest name means something else.
            same_text(option.name, "data_retention_time_in_days")
                ? errhint("Leave it out, since a table's past contents are not kept.")
            : nearest ? errhint("Perhaps you meant \"%s\".", nearest)
                      : errhint("The options are %s.", join(names)),
            error_position(source, option.location));
}

void reject_unknown_option(const Option &option, std::span<const Text> known, Text source)
{
    reject_option(ERRCODE_INVALID_PARAMETER_VALUE, option, known, source);
}

} // namespace dt::syntax
