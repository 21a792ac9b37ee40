/* Loads the BPF program into the kernel. libbpf is opened only for that, and only by a user who has
 * the rights, so hearth runs where it is not installed. */
#pragma once

#include "core/base/error.h"

/* These are descriptors, or -1. */
struct loaded_program {
    int program, exec_probe, exit_probe;
    int memory, outputs, processes, messages; /* the program's maps of these names */
};

/* On failure, the error is a clause that says why BPF cannot be used. Its code is EPERM if this
 * user lacks the rights, and ELIBACC if libbpf is not installed. Close the program in either case.
 */
bool program_load(struct loaded_program *loaded, struct error *err) MUST_CHECK;
void program_close(struct loaded_program *loaded);

/* Returns true if reading a program's memory from an interrupt can deadlock the kernel that uname
 * describes with these two texts. */
bool kernel_may_deadlock(const char *release, const char *version);
