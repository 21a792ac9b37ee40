add_executable(large_profile bench/large_profile.c)
set_target_properties(large_profile PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(large_profile PRIVATE hearth_core)

add_executable(many_switches bench/many_switches.c)
set_target_properties(many_switches PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(many_switches PRIVATE hearth_core)

add_executable(simulated_fleet bench/simulated_fleet.c)
set_target_properties(simulated_fleet PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(simulated_fleet PRIVATE hearth_core)

add_library(capture STATIC capture/describe.c capture/replay.c)
target_link_libraries(capture PUBLIC hearth_collector)
hearth_require(capture zlib)
target_compile_definitions(capture INTERFACE TESTS_FOLDER="${CMAKE_CURRENT_SOURCE_DIR}")

add_executable(capturing_hearth capture/recorder.c)
set_target_properties(capturing_hearth PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(capturing_hearth PRIVATE hearth_main hearth_commands hearth_cli capture)
target_link_options(capturing_hearth PRIVATE
    LINKER:--wrap=runtime_of_file,--wrap=runtime_process_read,--wrap=exports_open)

add_subdirectory(unit)
if(TARGET unit_tests)
    add_subdirectory(fuzz)
endif()
