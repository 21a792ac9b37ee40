/* Keeps the running kernel's symbols from one recording to the next, since the kernel takes a tenth
 * of a second to list them. A cached table lacks code that comes and goes, such as BPF's. */
#pragma once

#include "collector/symbols/kernel_symbols.h"

/* Returns a number that changes with each boot and each module that is loaded, and with whether
 * this user may see addresses. It is 0 if that cannot be known. `modules` is the text of
 * /proc/modules. */
uint64_t kernel_cache_key(int kallsyms_fd, const char *modules);
/* Fills an empty table, or leaves it empty and returns false. */
bool kernel_cache_load(struct kernel_symbols *table, uint64_t key);
void kernel_cache_store(const struct kernel_symbols *table, uint64_t key);
