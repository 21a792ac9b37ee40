hearth_sources(sources)
add_library(hearth_collector STATIC ${sources})
hearth_require(hearth_collector libelf libdw liblzma)

find_path(IBERTY_INCLUDE_DIR demangle.h PATH_SUFFIXES libiberty)
find_library(IBERTY_LIBRARY iberty)
if(NOT IBERTY_INCLUDE_DIR OR NOT IBERTY_LIBRARY)
    message(FATAL_ERROR "libiberty is missing. `./dev build` installs it or names the package.")
endif()
find_path(ZYDIS_INCLUDE_DIR Zydis/Disassembler.h) # a header of version 4 and later
find_library(ZYDIS_LIBRARY Zydis)
if(ZYDIS_INCLUDE_DIR AND ZYDIS_LIBRARY)
    target_compile_definitions(hearth_collector PUBLIC HEARTH_HAVE_ZYDIS)
    target_link_libraries(hearth_collector PUBLIC ${ZYDIS_LIBRARY})
else()
    message(STATUS "Zydis 4 is missing, so x86 code without CFI needs frame pointers to be unwound")
endif()

target_include_directories(hearth_collector SYSTEM PRIVATE ${IBERTY_INCLUDE_DIR})
target_link_libraries(hearth_collector PUBLIC hearth_core ${IBERTY_LIBRARY} Threads::Threads
                                             ${CMAKE_DL_LIBS})
