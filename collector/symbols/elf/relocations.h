/* Iterates over a binary's dynamic relocations: what the dynamic linker puts in its slots. */
#pragma once

#include "collector/symbols/elf/elf_file.h"

struct relocation {
    uint64_t slot;
    const char *symbol; /* "" if it names none */
    uint64_t address;   /* without a symbol: in the same binary, or 0 */
    bool is_indirect;   /* the address is that of a resolver, whose result goes in the slot */
};

/* Start from { file }. */
struct relocation_walk {
    const struct elf_file *file;
    Elf_Scn *section;
    GElf_Shdr header;
    Elf_Data *data;
    int index;
};

/* Returns false after the last. */
bool relocation_next(struct relocation_walk *walk, struct relocation *relocation);
