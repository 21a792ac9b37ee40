hearth_sources(sources)
add_library(hearth_server STATIC ${sources})
hearth_require(hearth_server libmicrohttpd gnutls sqlite3)
target_link_libraries(hearth_server PUBLIC hearth_core hearth_web Threads::Threads)
# Only its headers: the library is loaded for a store in PostgreSQL.
pkg_check_modules(libpq QUIET libpq)
if(NOT libpq_FOUND)
    message(FATAL_ERROR "The development files of libpq are missing. "
                        "`./dev build` installs them or names the package.")
endif()
target_include_directories(hearth_server SYSTEM PRIVATE ${libpq_INCLUDE_DIRS})
# The recorder-only build checks names and labels with functions that share files with the database's.
target_compile_options(hearth_server PRIVATE -ffunction-sections -fdata-sections)
