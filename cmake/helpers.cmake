find_package(PkgConfig REQUIRED)

# Sets `variable` to the C files in and below the current folder.
macro(hearth_sources variable)
    file(GLOB_RECURSE ${variable} CONFIGURE_DEPENDS *.c)
endmacro()

# Links `target` with each pkg-config module that follows, or stops and says how to get it.
function(hearth_require target)
    foreach(module IN LISTS ARGN)
        string(MAKE_C_IDENTIFIER ${module} name)
        pkg_check_modules(${name} QUIET IMPORTED_TARGET GLOBAL ${module})
        if(NOT ${name}_FOUND)
            message(FATAL_ERROR "The development files of ${module} are missing. "
                                "`./dev build` installs them or names the packages.")
        endif()
        target_link_libraries(${target} PUBLIC PkgConfig::${name})
    endforeach()
endfunction()
