#include "collector/symbols/dynamic_symbols.h"

struct dynamic_tables {
    uint64_t symbols, strings, strings_size, hash, gnu_hash;
};

static Elf_Data *loaded_data(const struct elf_file *file, uint64_t address, uint64_t size,
                             Elf_Type type)
{
    vec_each(segment, &file->segments) {
        uint64_t offset = address - segment->address;
        if (size && offset < segment->file_size && size <= segment->file_size - offset)
            return elf_getdata_rawchunk(file->elf, (int64_t)(segment->file_offset + offset), size,
                                        type);
    }
    return NULL;
}

static struct dynamic_tables find_tables(const struct elf_file *file)
{
    struct dynamic_tables tables = { 0 };
    GElf_Phdr header = { 0 };
    for (int i = 0; header.p_type != PT_DYNAMIC; i++)
        if (!gelf_getphdr(file->elf, i, &header))
            return tables;
    Elf_Data *data = loaded_data(file, header.p_vaddr, header.p_filesz, ELF_T_DYN);
    GElf_Dyn entry;
    for (int i = 0; gelf_getdyn(data, i, &entry) && entry.d_tag != DT_NULL; i++) {
        /* glibc relocates these in memory, and musl does not. */
        uint64_t value = entry.d_un.d_val;
        uint64_t address = value >= file->load_bias ? value - file->load_bias : value;
        if (entry.d_tag == DT_SYMTAB)
            tables.symbols = address;
        else if (entry.d_tag == DT_STRTAB)
            tables.strings = address;
        else if (entry.d_tag == DT_STRSZ)
            tables.strings_size = value;
        else if (entry.d_tag == DT_HASH)
            tables.hash = address;
        else if (entry.d_tag == DT_GNU_HASH)
            tables.gnu_hash = address;
    }
    return tables;
}

/* The last symbol ends the chain that begins highest. */
static uint64_t count_by_gnu_hash(const struct elf_file *file, uint64_t table)
{
    enum { LONGEST_CHAIN = 4096 };
    uint64_t bucket_count = elf_file_number(file, table, 4);
    uint64_t first = elf_file_number(file, table + 4, 4), last = 0;
    uint64_t buckets = table + 16 + elf_file_number(file, table + 8, 4) * file->word_size;
    Elf_Data *data = loaded_data(file, buckets, bucket_count * 4, ELF_T_BYTE);
    if (!data)
        return 0;
    for (struct cursor in = cursor_over(data->d_buf, data->d_size); cursor_left(&in);) {
        uint64_t start = cursor_u32(&in);
        last = MAX(last, start);
    }
    for (uint64_t i = last; last >= first && i < last + LONGEST_CHAIN; i++)
        if (elf_file_number(file, buckets + (bucket_count + i - first) * 4, 4) & 1)
            return i + 1;
    return 0;
}

void dynamic_symbols_add(symbol_table *table, const struct elf_file *file)
{
    struct dynamic_tables tables = find_tables(file);
    uint64_t count = tables.hash       ? elf_file_number(file, tables.hash + 4, 4)
                     : tables.gnu_hash ? count_by_gnu_hash(file, tables.gnu_hash)
                                       : 0;
    Elf_Data *symbols = loaded_data(
        file, tables.symbols, count * gelf_fsize(file->elf, ELF_T_SYM, 1, EV_CURRENT), ELF_T_SYM);
    Elf_Data *strings = loaded_data(file, tables.strings, tables.strings_size, ELF_T_BYTE);
    GElf_Sym entry;
    for (int i = 1; strings && gelf_getsym(symbols, i, &entry); i++) {
        int type = GELF_ST_TYPE(entry.st_info);
        struct cursor in = cursor_over(strings->d_buf, strings->d_size);
        cursor_seek(&in, entry.st_name);
        struct symbol symbol = { entry.st_value, entry.st_value + entry.st_size, cursor_string(&in),
                                 .binding = GELF_ST_BIND(entry.st_info), .sized = true };
        if ((type == STT_FUNC || type == STT_GNU_IFUNC) && entry.st_shndx != SHN_UNDEF &&
            entry.st_size && symbol.name[0] && !vec_push(table, symbol))
            return;
    }
}
