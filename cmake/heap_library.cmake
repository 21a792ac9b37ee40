# Builds the library that --heap preloads, and embeds it in the collector. The programs that load it
# have no sanitizer's runtime, so it is always plain, optimised code.
function(hearth_add_heap_library)
    set(folder ${PROJECT_SOURCE_DIR}/collector/sources/heap)
    file(GLOB sources CONFIGURE_DEPENDS ${folder}/preload/*.c)
    add_library(hearth-heap MODULE ${sources})
    target_compile_options(hearth-heap PRIVATE -O2 -g0 -fvisibility=hidden -fno-plt -fno-builtin-malloc
                           -fno-builtin-free -fno-lto -fno-sanitize=all -U_FORTIFY_SOURCE
                           -fasynchronous-unwind-tables)
    target_link_options(hearth-heap PRIVATE -fno-sanitize=all LINKER:-z,nodelete,--hash-style=both)
    target_link_libraries(hearth-heap PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
    # A sample in these is known to be the library's own by their frames.
    set_source_files_properties(${folder}/preload/sampler.c PROPERTIES
                                COMPILE_OPTIONS -fno-optimize-sibling-calls)
    set(library ${CMAKE_CURRENT_BINARY_DIR}/libhearth-heap.so)
    add_dependencies(hearth_collector hearth-heap)
    set_source_files_properties(${folder}/preload_setup.c PROPERTIES OBJECT_DEPENDS ${library}
                                COMPILE_DEFINITIONS HEARTH_HEAP_LIBRARY="${library}"
                                COMPILE_OPTIONS -fno-lto)
endfunction()
