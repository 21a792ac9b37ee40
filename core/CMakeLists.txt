hearth_sources(sources)
add_library(hearth_core STATIC ${sources})
hearth_require(hearth_core zlib libzstd libpcre2-8)
target_link_libraries(hearth_core PUBLIC m)
