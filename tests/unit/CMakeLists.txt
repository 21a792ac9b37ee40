pkg_check_modules(cmocka QUIET IMPORTED_TARGET cmocka)
pkg_check_modules(jansson QUIET IMPORTED_TARGET jansson) # checks what hearth writes
if(NOT cmocka_FOUND OR NOT jansson_FOUND)
    message(STATUS "The unit tests need cmocka and jansson, which `./dev test` installs")
    return()
endif()

# Each LAYER/NAME_test.c is one program, linked with the whole of that layer and nothing above or
# beside it. So a call against the direction of the layers fails to link here.
add_custom_target(unit_tests)
file(GLOB tests CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */*_test.c)
foreach(source IN LISTS tests)
    get_filename_component(layer ${source} DIRECTORY)
    get_filename_component(name ${source} NAME_WE)
    add_executable(${name} ${source})
    set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
    target_link_libraries(${name} PRIVATE -Wl,--whole-archive hearth_${layer} -Wl,--no-whole-archive
                                          PkgConfig::cmocka PkgConfig::jansson)
    target_compile_definitions(${name} PRIVATE TESTS_FOLDER="${PROJECT_SOURCE_DIR}/tests")
    add_test(NAME ${layer}/${name} COMMAND ${name})
    if(DEFINED ENV{CI}) # a unit test can only lack a library, which ./dev installs
        set_tests_properties(${layer}/${name} PROPERTIES FAIL_REGULAR_EXPRESSION " SKIPPED ")
    endif()
    add_dependencies(unit_tests ${name})
endforeach()
target_link_options(allocation_test PRIVATE
    LINKER:--wrap=malloc,--wrap=calloc,--wrap=realloc,--wrap=reallocarray,--wrap=strdup,--wrap=strndup)
target_link_libraries(captures_test PRIVATE capture)

find_program(NODE node)
if(NODE AND NOT CMAKE_CROSSCOMPILING)
    add_test(NAME database_on_postgres
             COMMAND ${NODE} ${CMAKE_CURRENT_SOURCE_DIR}/server/with_postgres.js
                     $<TARGET_FILE:database_test>)
    set_tests_properties(database_on_postgres PROPERTIES SKIP_RETURN_CODE 77)
endif()
set(library sampler.c block_set.c channel.c stack_copy.c chain_copy.c)
list(TRANSFORM library PREPEND ${PROJECT_SOURCE_DIR}/collector/sources/heap/preload/)
target_sources(heap_test PRIVATE ${library})
