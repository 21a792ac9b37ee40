hearth_sources(sources)
add_executable(hearth ${sources})
target_link_libraries(hearth PRIVATE hearth_core)
install(TARGETS hearth)
