/* What the walk needs to know of a processor. Every architecture is compiled in, since a stack may
 * be unwound on another machine than the one it came from. Registers have their DWARF numbers. */
#pragma once

#include "core/base/macros.h"

enum { MAX_REGISTERS = 33 };

struct arch {
    uint16_t elf_machine;
    uint8_t word_size;
    uint8_t register_count;
    uint8_t sp, fp, pc;
    uint8_t return_address;              /* the link register, or the same as pc where calls push */
    uint64_t preserved;                  /* a bit for each register that survives a call */
    uint64_t address_mask;               /* clears what is not address from a return address */
    uint8_t sample_index[MAX_REGISTERS]; /* each register's number in perf's samples */
};

static inline bool arch_has_link_register(const struct arch *arch)
{
    return arch->return_address != arch->pc;
}

extern const struct arch arch_x86_64, arch_i386, arch_aarch64;

const struct arch *arch_native(void);
const struct arch *arch_for_machine(uint16_t elf_machine); /* or NULL */
/* For a sample of this PERF_SAMPLE_REGS_ABI on a `host` machine; NULL if it cannot be walked. */
const struct arch *arch_for_sample(const struct arch *host, uint64_t register_abi);
/* The registers to ask the kernel for. */
uint64_t arch_sample_mask(const struct arch *arch);
