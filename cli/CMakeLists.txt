hearth_sources(sources)
add_executable(hearth ${sources})
target_link_libraries(hearth PRIVATE hearth_core hearth_collector hearth_server)
install(TARGETS hearth)
