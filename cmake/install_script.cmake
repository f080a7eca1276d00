# Assembles INSTALL_SCRIPT from the SQL files under src/: the folders named here in this order, then
# any others, and by file name within a folder.

set(sql_folders pg catalog capture functions rows plan frozen maintain external refresh scheduler streams tasks
    commands syntax monitor/views monitor)

set(sql_files "")
foreach(folder IN LISTS sql_folders ITEMS .)
    get_filename_component(folder "src/${folder}" ABSOLUTE)
    file(GLOB_RECURSE found CONFIGURE_DEPENDS RELATIVE "${CMAKE_SOURCE_DIR}" "${folder}/*.sql")
    list(APPEND sql_files ${found})
endforeach()
list(REMOVE_DUPLICATES sql_files)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${sql_files})

set(script "\\echo Use \"CREATE EXTENSION dynamic_table\" to load this file. \\quit\n")
foreach(sql_file IN LISTS sql_files)
    file(READ "${sql_file}" text)
    string(APPEND script "\n-- ${sql_file}\n\n${text}")
endforeach()

set(INSTALL_SCRIPT "${CMAKE_BINARY_DIR}/dynamic_table--${PROJECT_VERSION}.sql")
file(WRITE "${INSTALL_SCRIPT}" "${script}")
