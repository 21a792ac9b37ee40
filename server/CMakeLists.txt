hearth_sources(sources)
add_library(hearth_server STATIC ${sources})
hearth_require(hearth_server libmicrohttpd jansson gnutls)
target_link_libraries(hearth_server PUBLIC hearth_core hearth_web Threads::Threads)
