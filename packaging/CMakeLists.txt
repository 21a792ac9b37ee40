# What `cmake --install` installs, and the .deb of the same files.
include(GNUInstallDirs)
set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME hearth)

add_subdirectory(recorder)

# Everything that installing and packaging need.
add_custom_target(installable ALL)
add_dependencies(installable hearth hearth-recorder)

install(TARGETS hearth)
install(FILES ../README.md ../CHANGELOG.md ../SECURITY.md ../LICENSE copyright TYPE DOC)
install(DIRECTORY ../docs TYPE DOC)
install(FILES nginx.conf hearth.service hearth-agent.service hearth-agent.yaml agent.Dockerfile
        DESTINATION ${CMAKE_INSTALL_DOCDIR}/packaging)
# The LGPL asks that its text go with the program. The .deb refers to Debian's own copies instead.
set(licences GPL-2 GPL-3 LGPL-2.1 LGPL-3)
list(TRANSFORM licences PREPEND licences/)
install(FILES ${licences} DESTINATION ${CMAKE_INSTALL_DOCDIR}/licences)

configure_file(install_service.cmake.in install_service.cmake @ONLY)
install(SCRIPT ${CMAKE_CURRENT_BINARY_DIR}/install_service.cmake)

if(CMAKE_CROSSCOMPILING AND NOT CMAKE_CROSSCOMPILING_EMULATOR)
    message(STATUS "No emulator can run this build, so it has no man pages and no completions; "
                   "install qemu-user, or set CMAKE_CROSSCOMPILING_EMULATOR")
else()
    set(bash ${CMAKE_CURRENT_SOURCE_DIR}/completion/bash.sh)
    set(zsh ${CMAKE_CURRENT_SOURCE_DIR}/completion/zsh.zsh)
    set(names ${CMAKE_CURRENT_SOURCE_DIR}/completion/names.sh)
    add_custom_command(OUTPUT man1/hearth.1 hearth.bash _hearth
        COMMAND ${CMAKE_COMMAND} -E rm -rf man1
        COMMAND ${CMAKE_COMMAND} -E make_directory man1
        COMMAND ${CMAKE_COMMAND} -E cat ${bash} ${names} > hearth.bash
        COMMAND write_manual bash >> hearth.bash
        COMMAND ${CMAKE_COMMAND} -E cat ${zsh} ${names} > _hearth
        COMMAND write_manual zsh >> _hearth
        COMMAND write_manual man man1
        DEPENDS write_manual ${bash} ${zsh} ${names}
        COMMENT "Writing the man pages and completions" VERBATIM)
    add_custom_target(manual DEPENDS man1/hearth.1)
    add_dependencies(installable manual)
    install(DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/man1 TYPE MAN)
    install(FILES ${CMAKE_CURRENT_BINARY_DIR}/hearth.bash RENAME hearth
            DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
    install(FILES ${CMAKE_CURRENT_BINARY_DIR}/_hearth
            DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/site-functions)
endif()

include(debian.cmake)
