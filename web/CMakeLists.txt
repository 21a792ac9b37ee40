# bundle.cmake turns static/ into the few files that are served, and the assembler puts those into
# the executable.
find_program(ESBUILD esbuild)
find_program(GZIP gzip)
if(NOT ESBUILD OR NOT GZIP)
    message(FATAL_ERROR "Bundling the viewer takes the programs esbuild and gzip. "
                        "`./dev build` installs them or names the packages.")
endif()

file(GLOB_RECURSE names CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/static static/*)
list(FILTER names EXCLUDE REGEX "(^|/)[.#]|~$")
list(TRANSFORM names PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/static/ OUTPUT_VARIABLE paths)
# This file changes only with the list, so removing a source also bundles again.
file(CONFIGURE OUTPUT names.txt CONTENT "${names}")

add_custom_command(
    OUTPUT files.c
    COMMAND ${CMAKE_COMMAND} -DESBUILD=${ESBUILD} -DGZIP=${GZIP}
            -P ${CMAKE_CURRENT_SOURCE_DIR}/bundle.cmake
    DEPENDS bundle.cmake files.c.in ${CMAKE_CURRENT_BINARY_DIR}/names.txt ${paths}
    COMMENT "Bundling the viewer"
    VERBATIM)

add_library(hearth_web STATIC ${CMAKE_CURRENT_BINARY_DIR}/files.c)
# Link-time optimisation does not see symbols that only the assembler defines.
target_compile_options(hearth_web PRIVATE -fno-lto)
