#include "commands/dependents.h"

#include "pg/scope.h"
#include "pg/text_array.h"

namespace dt {

Vector<Dependent> find_dependents(Oid relid, const Vector<Text> &columns, const Vector<Text> &going)
{
    Vector<ResultRow> rows;
    with_neutral_settings([&] {
        rows = catalog_query("SELECT owner, remove, restore "
                             "FROM dynamic_table_state.column_dependents($1, $2, $3) ORDER BY turn",
                             {relid, text_array(columns), text_array(going)});
    });
    return rows.map([](const ResultRow &row) {
        return Dependent{row.oid(0), row.text(1), row.text(2)};
    });
}

} // namespace dt
