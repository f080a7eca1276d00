# Asks pg_config about the server. Sets PG_PKGLIBDIR and PG_SHAREDIR, and defines the target
# postgresql_server, which carries the server's headers.

set(PG_CONFIG pg_config CACHE STRING "The pg_config of the server to build for")

function(ask_pg_config variable option)
    execute_process(COMMAND "${PG_CONFIG}" ${option}
        OUTPUT_VARIABLE answer OUTPUT_STRIP_TRAILING_WHITESPACE RESULT_VARIABLE failed)
    if(failed)
        message(FATAL_ERROR "Could not run ${PG_CONFIG}. Set PG_CONFIG to your server's pg_config.")
    endif()
    set(${variable} "${answer}" PARENT_SCOPE)
endfunction()

ask_pg_config(PG_VERSION --version)
ask_pg_config(PG_INCLUDEDIR --includedir)
ask_pg_config(PG_INCLUDEDIR_SERVER --includedir-server)
ask_pg_config(PG_PKGLIBDIR --pkglibdir)
ask_pg_config(PG_SHAREDIR --sharedir)

string(REGEX MATCH "[0-9]+" pg_major "${PG_VERSION}")
if(pg_major LESS 15)
    message(FATAL_ERROR "dynamic_table needs PostgreSQL 15 or later, not ${PG_VERSION}.")
endif()
if(NOT EXISTS "${PG_INCLUDEDIR_SERVER}/postgres.h")
    message(FATAL_ERROR "The server's headers are not in ${PG_INCLUDEDIR_SERVER}. "
        "On Debian, install postgresql-server-dev-${pg_major}.")
endif()

add_library(postgresql_server INTERFACE)
target_include_directories(postgresql_server SYSTEM INTERFACE
    "${PG_INCLUDEDIR_SERVER}" "${PG_INCLUDEDIR}")

# A server built against an old glibc may include xlocale.h, which newer ones folded into locale.h.
include(CheckIncludeFileCXX)
check_include_file_cxx(xlocale.h HAVE_XLOCALE_H)
if(NOT HAVE_XLOCALE_H)
    file(CONFIGURE OUTPUT compat/xlocale.h CONTENT "#include <locale.h>\n")
    target_include_directories(postgresql_server SYSTEM INTERFACE "${CMAKE_BINARY_DIR}/compat")
endif()
