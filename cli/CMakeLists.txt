# An archive, so that each executable takes only what its command table reaches.
hearth_sources(sources)
list(FILTER sources EXCLUDE REGEX "/cli/(main\\.c|commands\\.c|manual/[^/]*)$")
add_library(hearth_cli STATIC ${sources})
target_link_libraries(hearth_cli PUBLIC hearth_core hearth_collector hearth_server)
hearth_require(hearth_cli ncursesw inih)

add_library(hearth_main OBJECT main.c)
add_library(hearth_commands OBJECT commands.c)

add_executable(hearth)
target_link_libraries(hearth PRIVATE hearth_main hearth_commands hearth_cli)

file(GLOB sources CONFIGURE_DEPENDS manual/*.c)
add_executable(write_manual ${sources})
set_target_properties(write_manual PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(write_manual PRIVATE hearth_commands hearth_cli)
