#include "collector/unwind/arch.h"

#include <elf.h>

const struct arch arch_aarch64 = {
    .elf_machine = EM_AARCH64,
    .word_size = 8,
    .register_count = 33,
    .sp = 31,
    .fp = 29,
    .pc = 32,
    .return_address = 30,
    .preserved = UINT64_C(0x7ff) << 19,
    /* A signed return address keeps its signature above the 48 bits of user space. */
    .address_mask = (UINT64_C(1) << 48) - 1,
    .sample_index = { 0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  10, 11, 12, 13, 14, 15, 16,
                      17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31, 32 },
};
