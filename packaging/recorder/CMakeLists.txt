hearth_sources(sources)
add_executable(hearth-recorder ${sources})

# Named as files, the layers come without their libraries. So the link fails if recording ever needs
# the HTTP server, TLS, SQLite or ncurses.
foreach(layer hearth_cli hearth_server hearth_collector hearth_core)
    add_dependencies(hearth-recorder ${layer})
    list(APPEND layers $<TARGET_FILE:${layer}>)
    set_property(TARGET hearth-recorder APPEND PROPERTY LINK_DEPENDS $<TARGET_FILE:${layer}>)
endforeach()

# Permissively licensed libraries go inside where the system has an archive. zlib and liblzma do not,
# since libdw loads them anyway.
foreach(name zstd deflate yajl_s inih pcre2-8 capstone Zydis Zycore)
    find_library(${name}_ARCHIVE lib${name}.a)
    mark_as_advanced(${name}_ARCHIVE)
    if(${name}_ARCHIVE)
        list(APPEND archives ${${name}_ARCHIVE})
    endif()
endforeach()
target_link_libraries(hearth-recorder PRIVATE hearth_main ${layers} ${archives} hearth_collector
                      PkgConfig::inih)

# scripts/pack_recorder.sh puts the other libraries there. Unlike DT_RUNPATH, DT_RPATH also finds
# the libraries that those need.
set_target_properties(hearth-recorder PROPERTIES BUILD_WITH_INSTALL_RPATH ON
                      INSTALL_RPATH $ORIGIN/../lib/hearth-recorder)
target_link_options(hearth-recorder PRIVATE LINKER:--as-needed,--gc-sections,--disable-new-dtags)
