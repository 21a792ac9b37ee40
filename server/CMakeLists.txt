hearth_sources(sources)
add_library(hearth_server STATIC ${sources})
# These versions brought enum MHD_Result, gnutls_base64_decode2 and ON CONFLICT.
hearth_require(hearth_server libmicrohttpd>=0.9.71 gnutls>=3.6 sqlite3>=3.24)
target_link_libraries(hearth_server PUBLIC hearth_core hearth_web Threads::Threads)
# Only its headers: the library is loaded for a store in PostgreSQL.
hearth_find(name libpq>=10) # which brought target_session_attrs
target_include_directories(hearth_server SYSTEM PRIVATE ${libpq_INCLUDE_DIRS})
# The recorder-only build checks names and labels with functions that share files with the database's.
target_compile_options(hearth_server PRIVATE -ffunction-sections -fdata-sections)
