set(CPACK_GENERATOR DEB)
set(CPACK_VERBATIM_VARIABLES ON)
# Installing by component leaves install_manifest.txt alone, which `sudo cmake --install` gave to
# root and which the user needs for uninstalling.
set(CPACK_INSTALL_CMAKE_PROJECTS ${PROJECT_BINARY_DIR} hearth hearth /)
# With Makefiles CPack would first build every target, the tests too. This does not run Ninja.
set(CPACK_CMAKE_GENERATOR Ninja)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The hearth authors" CACHE STRING "The package's maintainer: Name <address>")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "sampling profiler with flamegraphs in the browser")
set(CPACK_PACKAGE_DESCRIPTION
"hearth records a program, gets whole, named stacks from it with no rebuild,
and shows flamegraphs, a timeline, source and assembly while it runs.
A profile is one small file that opens anywhere.")
set(CPACK_PRE_BUILD_SCRIPTS ${CMAKE_CURRENT_LIST_DIR}/debian_layout.cmake)

set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# dpkg-shlibdeps does not see what dlopen loads.
set(CPACK_DEBIAN_PACKAGE_DEPENDS "libcurl3-gnutls (>= 7.66) | libcurl4 (>= 7.66)")
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "ca-certificates, libbpf1, libdebuginfod1, libpfm4, libpq5")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "libc6-dbg, xdg-utils")

# dpkg-shlibdeps knows only this machine's libraries.
if(NOT CMAKE_CROSSCOMPILING)
    include(CPack)
endif()
