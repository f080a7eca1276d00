// Which statements move a stream's offset: those that write, and that name it.
#pragma once

namespace dt {

// Installs the executor's hook. For _PG_init().
void init_streams();

} // namespace dt
