// Getting out of the way of statements that need a database to themselves: DROP DATABASE, a rename,
// a move to another tablespace, and CREATE DATABASE with it as the template.
#pragma once

namespace dt {

void init_database_hook();

} // namespace dt
