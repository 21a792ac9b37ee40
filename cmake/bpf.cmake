# Compiles the BPF program and embeds it in its loader, if clang and libbpf's headers are there. The
# library itself is loaded only when it is used.
function(hearth_add_bpf)
    set(folder ${PROJECT_SOURCE_DIR}/collector/sources/bpf)
    set(object ${CMAKE_CURRENT_BINARY_DIR}/copier.bpf.o)
    find_program(BPF_CLANG clang)
    pkg_check_modules(libbpf QUIET libbpf>=1.0)
    if(NOT HEARTH_BPF OR NOT BPF_CLANG OR NOT libbpf_FOUND
       OR NOT CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|aarch64)$")
        message(STATUS "BPF is off, or clang or libbpf 1.0 is missing, so stacks end at 64 KB")
        return()
    endif()

    # The BPF target has no system folders of its own, and needs those for the kernel's API headers.
    set(system_folders ${libbpf_INCLUDE_DIRS} ${CMAKE_C_IMPLICIT_INCLUDE_DIRECTORIES})
    list(TRANSFORM system_folders PREPEND -idirafter)
    string(TOUPPER ${CMAKE_SYSTEM_PROCESSOR} processor)
    file(GLOB headers CONFIGURE_DEPENDS ${folder}/program/*.h)
    add_custom_command(
        OUTPUT ${object}
        COMMAND ${BPF_CLANG} -target bpf -O2 -g -ffreestanding -nostdlibinc -Wall -Wextra
                $<$<BOOL:${HEARTH_WERROR}>:-Werror> -DTARGET_${processor} -I${PROJECT_SOURCE_DIR}
                ${system_folders} -ffile-prefix-map=${PROJECT_SOURCE_DIR}=.
                -fdebug-compilation-dir=. -c ${folder}/program/copier.bpf.c -o ${object}
        DEPENDS ${folder}/program/copier.bpf.c ${headers} ${folder}/protocol.h
                ${PROJECT_SOURCE_DIR}/collector/records/frame_chain.h
                ${PROJECT_SOURCE_DIR}/collector/records/process_reading.h
                ${PROJECT_SOURCE_DIR}/collector/records/stack_hints.h
        COMMAND_EXPAND_LISTS VERBATIM)
    # Link-time optimisation does not see symbols that only the assembler defines.
    set_source_files_properties(${folder}/loader.c PROPERTIES OBJECT_DEPENDS ${object}
                                COMPILE_OPTIONS -fno-lto)
    set_source_files_properties(${folder}/loader.c ${folder}/copier.c
                                ${folder}/kernel_types_cache.c PROPERTIES
                                COMPILE_DEFINITIONS HEARTH_BPF_OBJECT="${object}"
                                INCLUDE_DIRECTORIES "${libbpf_INCLUDE_DIRS}")
endfunction()
