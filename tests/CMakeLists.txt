add_executable(large_profile bench/large_profile.c)
set_target_properties(large_profile PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(large_profile PRIVATE hearth_core)

add_executable(many_switches bench/many_switches.c)
set_target_properties(many_switches PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(many_switches PRIVATE hearth_core)

add_subdirectory(unit)
if(TARGET unit_tests)
    add_subdirectory(fuzz)
endif()
