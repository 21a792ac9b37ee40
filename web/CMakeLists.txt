# The assembler puts each file of static/ into the executable, and a generated table lists them.
file(GLOB_RECURSE names CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/static static/*)
list(FILTER names EXCLUDE REGEX "(^|/)[.#]|~$|\\.d\\.ts$")

set(index 0)
foreach(name IN LISTS names)
    set(path "${CMAKE_CURRENT_SOURCE_DIR}/static/${name}")
    list(APPEND paths "${path}")
    string(APPEND WEB_CONTENTS "EMBED(web_file_${index}, \"${path}\");\n")
    string(APPEND WEB_TABLE "    { \"${name}\", web_file_${index}, web_file_${index}_end },\n")
    math(EXPR index "${index} + 1")
endforeach()
configure_file(files.c.in files.c @ONLY)
set_source_files_properties(${CMAKE_CURRENT_BINARY_DIR}/files.c PROPERTIES OBJECT_DEPENDS "${paths}")

add_library(hearth_web STATIC ${CMAKE_CURRENT_BINARY_DIR}/files.c)
# Link-time optimisation does not see symbols that only the assembler defines.
target_compile_options(hearth_web PRIVATE -fno-lto)
