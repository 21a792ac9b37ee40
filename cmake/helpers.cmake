find_package(PkgConfig REQUIRED)

# Sets `variable` to the C files in and below the current folder.
macro(hearth_sources variable)
    file(GLOB_RECURSE ${variable} CONFIGURE_DEPENDS *.c)
endmacro()

# Finds a pkg-config module, such as zlib or libzstd>=1.4, and sets `variable` to the name of its
# results. If it is missing or too old, it stops and says how to get it.
function(hearth_find variable module)
    string(REGEX MATCH "^([^>]+)(>=(.+))?$" parts ${module})
    set(library ${CMAKE_MATCH_1})
    set(least "${CMAKE_MATCH_3}")
    string(MAKE_C_IDENTIFIER ${library} name)
    pkg_check_modules(${name} QUIET IMPORTED_TARGET GLOBAL ${library})
    if(NOT ${name}_FOUND)
        message(FATAL_ERROR "The development files of ${library} are missing. "
                            "`./dev build` installs them or names the packages.")
    endif()
    if(least AND ${name}_VERSION VERSION_LESS least)
        set(found ${${name}_VERSION})
        unset(${name}_FOUND CACHE) # so that the next run looks again
        message(FATAL_ERROR "hearth needs ${library} ${least} or later, and this system has ${found}. "
                            "Upgrade it, or put a newer one on PKG_CONFIG_PATH.")
    endif()
    set(${variable} ${name} PARENT_SCOPE)
endfunction()

# Links `target` with each module that follows.
function(hearth_require target)
    foreach(module IN LISTS ARGN)
        hearth_find(name ${module})
        target_link_libraries(${target} PUBLIC PkgConfig::${name})
    endforeach()
endfunction()
