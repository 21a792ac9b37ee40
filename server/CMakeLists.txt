hearth_sources(sources)
add_library(hearth_server STATIC ${sources})
hearth_require(hearth_server libmicrohttpd gnutls sqlite3)
target_link_libraries(hearth_server PUBLIC hearth_core hearth_web Threads::Threads)
# The recorder-only build checks names and labels with functions that share files with the database's.
target_compile_options(hearth_server PRIVATE -ffunction-sections -fdata-sections)
