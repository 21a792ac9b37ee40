#include "collector/unwind/arch.h"

#include <elf.h>

/* The numbering of perf's samples. */
enum { AX, BX, CX, DX, SI, DI, BP, SP, IP, R8 = 16, R9, R10, R11, R12, R13, R14, R15 };

const struct arch arch_x86_64 = {
    .elf_machine = EM_X86_64,
    .word_size = 8,
    .register_count = 17,
    .sp = 7,
    .fp = 6,
    .pc = 16,
    .return_address = 16,
    .preserved = 1 << 3 | 1 << 6 | 0xf << 12,
    .address_mask = UINT64_MAX,
    .sample_index = { AX, DX, CX, BX, SI, DI, BP, SP, R8, R9, R10, R11, R12, R13, R14, R15, IP },
};

const struct arch arch_i386 = {
    .elf_machine = EM_386,
    .word_size = 4,
    .register_count = 9,
    .sp = 4,
    .fp = 5,
    .pc = 8,
    .return_address = 8,
    .preserved = 1 << 3 | 1 << 5 | 1 << 6 | 1 << 7,
    .address_mask = UINT32_MAX,
    .sample_index = { AX, CX, DX, BX, SP, BP, SI, DI, IP },
};
