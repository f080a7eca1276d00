// The statements on warehouses. SHOW WAREHOUSES reads the view dynamic_table.warehouses.
#pragma once

#include "syntax/statement.h"

namespace dt {

// The source is the statement's, for the positions of errors.
void create_warehouse(const syntax::CreateWarehouse &command, Text source);
void alter_warehouse(const syntax::AlterWarehouse &command, Text source);
void drop_warehouses(const syntax::Drop &command);
void grant_on_warehouses(const syntax::Grant &command);

} // namespace dt
