hearth_sources(sources)
add_library(hearth_core STATIC ${sources})
# These versions brought ZSTD_compressStream2, PCRE2_MATCH_INVALID_UTF and yajl_config.
hearth_require(hearth_core zlib libzstd>=1.4.0 libpcre2-8>=10.34 yajl>=2.0)
target_link_libraries(hearth_core PUBLIC m)
# Only its headers: the library is loaded when a server is to be reached.
hearth_find(name libcurl>=7.66)
target_include_directories(hearth_core SYSTEM PUBLIC ${libcurl_INCLUDE_DIRS})

find_path(IBERTY_INCLUDE_DIR demangle.h PATH_SUFFIXES libiberty)
find_library(IBERTY_LIBRARY iberty)
if(NOT IBERTY_INCLUDE_DIR OR NOT IBERTY_LIBRARY)
    message(FATAL_ERROR "libiberty is missing. `./dev build` installs it or names the package.")
endif()
file(STRINGS ${IBERTY_INCLUDE_DIR}/demangle.h rust_demangler REGEX rust_demangle_callback)
if(NOT rust_demangler)
    message(FATAL_ERROR "hearth needs the libiberty of binutils 2.34 or later, for Rust's names.")
endif()
target_include_directories(hearth_core SYSTEM PRIVATE ${IBERTY_INCLUDE_DIR})
target_link_libraries(hearth_core PUBLIC ${IBERTY_LIBRARY})

set(svg_assets svg/flamegraph.css svg/flamegraph.js static/model/format.js static/model/names.js)
list(TRANSFORM svg_assets PREPEND ${PROJECT_SOURCE_DIR}/web/)
set_source_files_properties(formats/export/svg/assets.c PROPERTIES OBJECT_DEPENDS "${svg_assets}"
    COMPILE_DEFINITIONS WEB_FOLDER="${PROJECT_SOURCE_DIR}/web" COMPILE_OPTIONS -fno-lto)

find_path(ZYDIS_INCLUDE_DIR Zydis/Disassembler.h) # a header of version 4 and later
find_library(ZYDIS_LIBRARY Zydis)
if(ZYDIS_INCLUDE_DIR AND ZYDIS_LIBRARY)
    target_compile_definitions(hearth_core PUBLIC HEARTH_HAVE_ZYDIS)
    target_link_libraries(hearth_core PUBLIC ${ZYDIS_LIBRARY})
else()
    message(STATUS "Zydis 4 is missing, so x86 code is not disassembled, and where it has no CFI "
                   "it needs frame pointers to be unwound")
endif()

pkg_check_modules(capstone QUIET IMPORTED_TARGET GLOBAL capstone>=4 capstone<6)
if(capstone_FOUND)
    target_compile_definitions(hearth_core PUBLIC HEARTH_HAVE_CAPSTONE)
    target_link_libraries(hearth_core PUBLIC PkgConfig::capstone)
else()
    message(STATUS "Capstone 4 or 5 is missing, so AArch64 code is not disassembled")
endif()
