#include "collector/symbols/elf/relocations.h"

static bool read_entry(struct relocation_walk *walk, GElf_Rela *entry)
{
    GElf_Rel plain;
    if (!walk->data)
        return false;
    if (walk->header.sh_type == SHT_RELA)
        return gelf_getrela(walk->data, walk->index++, entry) != NULL;
    if (!gelf_getrel(walk->data, walk->index++, &plain))
        return false;
    *entry = (GElf_Rela){ plain.r_offset, plain.r_info, 0 };
    return true;
}

static bool enter_next_section(struct relocation_walk *walk)
{
    const GElf_Shdr *header = &walk->header;
    walk->section = elf_nextscn(walk->file->elf, walk->section);
    bool wanted = gelf_getshdr(walk->section, &walk->header) && header->sh_flags & SHF_ALLOC &&
                  (header->sh_type == SHT_RELA || header->sh_type == SHT_REL);
    walk->data = wanted ? elf_getdata(walk->section, NULL) : NULL;
    walk->index = 0;
    return walk->section != NULL;
}

static const char *symbol_name(const struct relocation_walk *walk, uint64_t index)
{
    Elf *elf = walk->file->elf;
    Elf_Scn *table = index ? elf_getscn(elf, walk->header.sh_link) : NULL;
    GElf_Shdr header;
    GElf_Sym symbol;
    if (!gelf_getshdr(table, &header) ||
        !gelf_getsym(elf_getdata(table, NULL), (int)index, &symbol))
        return "";
    const char *name = elf_strptr(elf, header.sh_link, symbol.st_name);
    return name ? name : "";
}

static bool is_of_type(uint16_t machine, uint64_t type, unsigned x86_64, unsigned x86,
                       unsigned aarch64)
{
    return type == (machine == EM_X86_64 ? x86_64 : machine == EM_386 ? x86 : aarch64);
}

bool relocation_next(struct relocation_walk *walk, struct relocation *relocation)
{
    const struct elf_file *file = walk->file;
    GElf_Rela entry;
    while (!read_entry(walk, &entry))
        if (!enter_next_section(walk))
            return false;
    uint64_t type = GELF_R_TYPE(entry.r_info);
    *relocation =
        (struct relocation){ entry.r_offset, symbol_name(walk, GELF_R_SYM(entry.r_info)) };
    relocation->is_indirect =
        is_of_type(file->machine, type, R_X86_64_IRELATIVE, R_386_IRELATIVE, R_AARCH64_IRELATIVE);
    if (relocation->is_indirect ||
        is_of_type(file->machine, type, R_X86_64_RELATIVE, R_386_RELATIVE, R_AARCH64_RELATIVE))
        relocation->address = walk->header.sh_type == SHT_RELA
                                  ? (uint64_t)entry.r_addend
                                  : elf_file_number(file, entry.r_offset, file->word_size);
    return true;
}
