// CREATE STREAM and ALTER STREAM.
#pragma once

#include "syntax/statement.h"

namespace dt {

void create_stream(const syntax::CreateStream &command, Text source);
void alter_stream(const syntax::AlterStream &command, Text source);

} // namespace dt
