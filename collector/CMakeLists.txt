hearth_sources(sources)
add_library(hearth_collector STATIC ${sources})
hearth_require(hearth_collector libelf libdw liblzma libtraceevent)

find_path(IBERTY_INCLUDE_DIR demangle.h PATH_SUFFIXES libiberty)
find_library(IBERTY_LIBRARY iberty)
if(NOT IBERTY_INCLUDE_DIR OR NOT IBERTY_LIBRARY)
    message(FATAL_ERROR "libiberty is missing. `./dev build` installs it or names the package.")
endif()

target_include_directories(hearth_collector SYSTEM PRIVATE ${IBERTY_INCLUDE_DIR})
target_link_libraries(hearth_collector PUBLIC hearth_core ${IBERTY_LIBRARY} Threads::Threads
                                             ${CMAKE_DL_LIBS})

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
