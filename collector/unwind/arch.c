#include "collector/unwind/arch.h"

#include <linux/perf_event.h>

const struct arch *arch_native(void)
{
#if defined(__x86_64__)
    return &arch_x86_64;
#elif defined(__aarch64__)
    return &arch_aarch64;
#else
#error "hearth records on x86-64 and AArch64"
#endif
}

const struct arch *arch_for_machine(uint16_t elf_machine)
{
    const struct arch *all[] = { &arch_x86_64, &arch_i386, &arch_aarch64 };
    for (size_t i = 0; i < COUNT_OF(all); i++)
        if (all[i]->elf_machine == elf_machine)
            return all[i];
    return NULL;
}

const struct arch *arch_for_sample(const struct arch *host, uint64_t register_abi)
{
    if (register_abi == PERF_SAMPLE_REGS_ABI_64)
        return host;
    return register_abi == PERF_SAMPLE_REGS_ABI_32 && host == &arch_x86_64 ? &arch_i386 : NULL;
}

uint64_t arch_sample_mask(const struct arch *arch)
{
    uint64_t mask = 0;
    for (size_t i = 0; i < arch->register_count; i++)
        mask |= UINT64_C(1) << arch->sample_index[i];
    return mask;
}
