hearth_sources(sources)
list(FILTER sources EXCLUDE REGEX "\\.bpf\\.c$|/heap/preload/")
add_library(hearth_collector STATIC ${sources})
hearth_add_bpf()
hearth_add_heap_library()
# These versions brought dwarf_get_units and tep_set_loglevel.
hearth_require(hearth_collector libelf libdw>=0.171 liblzma libtraceevent>=1.3)

target_link_libraries(hearth_collector PUBLIC hearth_core Threads::Threads ${CMAKE_DL_LIBS})

pkg_check_modules(libdeflate QUIET IMPORTED_TARGET GLOBAL libdeflate)
if(libdeflate_FOUND)
    target_compile_definitions(hearth_collector PRIVATE HEARTH_HAVE_LIBDEFLATE)
    target_link_libraries(hearth_collector PUBLIC PkgConfig::libdeflate)
endif()

# Only its header: the library is loaded when an event's name calls for it.
find_path(PFM_INCLUDE_DIR perfmon/pfmlib_perf_event.h)
if(PFM_INCLUDE_DIR)
    target_compile_definitions(hearth_collector PRIVATE HEARTH_HAVE_LIBPFM)
    target_include_directories(hearth_collector SYSTEM PRIVATE ${PFM_INCLUDE_DIR})
else()
    message(STATUS "libpfm4 is missing, so the processor's own event names are not known")
endif()
