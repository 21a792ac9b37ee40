/* Where each function of a binary begins and ends according to its CFI, which survives stripping.
 * libdw returns the bounds of a row but not of the function around it, so they are parsed here. */
#pragma once

#include "collector/symbols/elf/elf_file.h"

struct bounds {
    uint64_t start, end;
};

/* Zero-initialised means empty. */
typedef VEC(struct bounds) function_bounds;

/* Reads .eh_frame. What is malformed or does not fit in memory is left out. */
void function_bounds_load(function_bounds *all, const struct elf_file *file);
const struct bounds *function_bounds_find(const function_bounds *all,
                                          uint64_t address); /* or NULL */
/* Returns the first start above the address, or UINT64_MAX. */
uint64_t function_bounds_next(const function_bounds *all, uint64_t address);
