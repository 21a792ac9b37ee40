cmake_minimum_required(VERSION 3.21)
project(hearth VERSION 0.1.0 DESCRIPTION "A sampling profiler for Linux" LANGUAGES C)

option(BUILD_TESTING "Build the unit tests" ON)
option(HEARTH_WERROR "Treat compiler warnings as errors" OFF)
set(HEARTH_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_C_STANDARD 17)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

add_compile_definitions(_GNU_SOURCE HEARTH_VERSION="${PROJECT_VERSION}")
add_compile_options(-Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wvla
                    -Wno-missing-field-initializers -fstack-protector-strong)
include_directories(${PROJECT_SOURCE_DIR})
if(HEARTH_WERROR)
    add_compile_options(-Werror)
endif()
if(HEARTH_SANITIZE)
    add_compile_options(-fsanitize=${HEARTH_SANITIZE} -fno-sanitize-recover=all)
    add_link_options(-fsanitize=${HEARTH_SANITIZE})
endif()

include(cmake/helpers.cmake)
find_package(Threads REQUIRED)

add_subdirectory(core)
add_subdirectory(collector)
add_subdirectory(web)
add_subdirectory(server)
add_subdirectory(cli)

if(BUILD_TESTING)
    enable_testing()
    add_subdirectory(tests)
endif()
