/* What the unwinder needs to know about a processor. Every architecture is compiled in, because a
 * stack may be unwound on a different machine from the one that it came from. Registers have their
 * DWARF numbers. */
#pragma once

#include "core/base/macros.h"

enum { MAX_REGISTERS = 33 };

struct arch {
    uint16_t elf_machine;
    uint8_t word_size;
    uint8_t register_count;
    uint8_t sp, fp, pc;
    uint8_t return_address; /* the link register, or the same as pc where calls push */
    uint64_t preserved;     /* a bit for each register that survives a call */
    uint64_t address_mask;  /* clears the bits of a return address that are not address */
    uint8_t sample_index[MAX_REGISTERS]; /* each register's number in perf's samples */
};

static inline bool arch_has_link_register(const struct arch *arch)
{
    return arch->return_address != arch->pc;
}

extern const struct arch arch_x86_64, arch_i386, arch_aarch64;

const struct arch *arch_native(void);
const struct arch *arch_for_machine(uint16_t elf_machine); /* or NULL */
/* Returns the architecture of a sample with this PERF_SAMPLE_REGS_ABI on a `host` machine, or NULL
 * if it cannot be unwound. */
const struct arch *arch_for_sample(const struct arch *host, uint64_t register_abi);
/* Returns the mask of the registers to request from the kernel. */
uint64_t arch_sample_mask(const struct arch *arch);
