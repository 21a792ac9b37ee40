#include "collector/symbols/elf/symbol_table.h"

/* Assemblers leave labels that mark data or are meant to be local, and mold labels its stubs. */
static bool is_marker(const char *name)
{
    const char *label = strrchr(name, '$');
    return name[0] == '\0' || name[0] == '$' || (name[0] == '.' && name[1] == 'L') ||
           (label && (strcmp(label, "$plt") == 0 || strcmp(label, "$pltgot") == 0));
}

/* Link-time optimization makes units of its own, which cut across the source files. */
static bool is_source_file(const char *unit)
{
    return unit[0] && strcmp(unit, "<artificial>") != 0 && strcmp(unit, "ld-temp.o") != 0 &&
           !strstr(unit, ".ltrans");
}

static bool add_symbols(symbol_table *table, Elf *elf, Elf_Scn *section, const GElf_Shdr *header)
{
    Elf_Data *data = elf_getdata(section, NULL);
    if (!data || !elf_strptr(elf, header->sh_link, 0))
        return false;
    GElf_Sym entry;
    GElf_Shdr section_header = { 0 };
    size_t section_index = 0;
    const char *unit = NULL;
    uint32_t units = 0;
    for (int i = 1; gelf_getsym(data, i, &entry); i++) {
        int type = GELF_ST_TYPE(entry.st_info);
        if (type == STT_FILE) {
            unit = elf_strptr(elf, header->sh_link, entry.st_name);
            unit = unit && is_source_file(unit) ? unit : NULL;
            units++;
        }
        if ((type != STT_FUNC && type != STT_GNU_IFUNC && type != STT_NOTYPE) ||
            entry.st_shndx == SHN_UNDEF || entry.st_shndx >= SHN_LORESERVE)
            continue;
        if (entry.st_shndx != section_index &&
            !gelf_getshdr(elf_getscn(elf, entry.st_shndx), &section_header))
            return false;
        section_index = entry.st_shndx;
        const char *name = elf_strptr(elf, header->sh_link, entry.st_name);
        if (!name)
            return false;
        if (is_marker(name) || !(section_header.sh_flags & SHF_EXECINSTR) ||
            entry.st_value - section_header.sh_addr >= section_header.sh_size)
            continue;
        uint64_t max_size = section_header.sh_size - (entry.st_value - section_header.sh_addr);
        struct symbol symbol = {
            .start = entry.st_value,
            .end = entry.st_value + (entry.st_size ? MIN(entry.st_size, max_size) : max_size),
            .name = name,
            .binding = GELF_ST_BIND(entry.st_info),
            .sized = entry.st_size > 0,
            .is_resolver = type == STT_GNU_IFUNC,
            .complete = header->sh_type == SHT_SYMTAB,
        };
        /* The linker also makes hidden functions local. */
        symbol.is_static =
            symbol.binding == STB_LOCAL && GELF_ST_VISIBILITY(entry.st_other) == STV_DEFAULT;
        if (symbol.is_static && unit) {
            symbol.unit = unit;
            symbol.unit_number = units;
        }
        if (!vec_push(table, symbol))
            return false;
    }
    return true;
}

bool symbol_table_add(symbol_table *table, const struct elf_file *file)
{
    size_t before = table->count;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
        GElf_Shdr header;
        if (!gelf_getshdr(section, &header) ||
            ((header.sh_type == SHT_SYMTAB || header.sh_type == SHT_DYNSYM) &&
             !add_symbols(table, file->elf, section, &header))) {
            table->count = before;
            return false;
        }
    }
    return true;
}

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
    enum { MAX_CHAIN_LENGTH = 4096 };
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
    for (uint64_t i = last; last >= first && i < last + MAX_CHAIN_LENGTH; i++)
        if (elf_file_number(file, buckets + (bucket_count + i - first) * 4, 4) & 1)
            return i + 1;
    return 0;
}

void symbol_table_add_exported(symbol_table *table, const struct elf_file *file)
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
        struct symbol symbol = { .start = entry.st_value,
                                 .end = entry.st_value + entry.st_size,
                                 .name = cursor_string(&in),
                                 .binding = GELF_ST_BIND(entry.st_info),
                                 .sized = true };
        if ((type == STT_FUNC || type == STT_GNU_IFUNC) && entry.st_shndx != SHN_UNDEF &&
            entry.st_size && symbol.name[0] && !vec_push(table, symbol))
            return;
    }
}

/* malloc before __libc_malloc, and free before cfree. */
static int compare_symbols(const void *left, const void *right)
{
    const struct symbol *a = left, *b = right;
    if (a->start != b->start)
        return COMPARE(a->start, b->start);
    int order = COMPARE(b->sized, a->sized);
    order = order ? order : COMPARE(strspn(a->name, "_"), strspn(b->name, "_"));
    order = order ? order : COMPARE(a->binding == STB_LOCAL, b->binding == STB_LOCAL);
    order = order ? order : COMPARE(strlen(a->name), strlen(b->name));
    order = order ? order : strcmp(a->name, b->name);
    order = order ? order : COMPARE(b->unit_number, a->unit_number);
    return order ? order : COMPARE(b->complete, a->complete);
}

bool symbol_table_sort_keeping(symbol_table *table, symbol_table *aliases)
{
    bool ok = true;
    vec_sort(table, compare_symbols);
    size_t kept = 0;
    vec_each(symbol, table) {
        struct symbol *previous = kept ? &table->items[kept - 1] : NULL;
        bool is_alias = previous && previous->start == symbol->start;
        bool is_inner_label =
            previous && previous->sized && !symbol->sized && symbol->start < previous->end;
        if (is_alias && aliases && strcmp(previous->name, symbol->name) != 0)
            ok = ok && vec_push(aliases, *symbol);
        if (is_alias || is_inner_label)
            continue;
        if (previous && !previous->sized)
            previous->end = MIN(previous->end, symbol->start);
        table->items[kept++] = *symbol;
    }
    table->count = kept;
    return ok;
}

void symbol_table_sort(symbol_table *table)
{
    symbol_table_sort_keeping(table, NULL);
}

void symbol_table_merge(symbol_table *table, const symbol_table *more)
{
    vec_each(symbol, more)
        if (!vec_push(table, *symbol))
            break;
    symbol_table_sort(table);
}

struct symbol *symbol_table_find(const symbol_table *table, uint64_t address)
{
    enum { NESTING = 4 }; /* a function may have other entry points inside it */
    size_t above = vec_upper_bound(table, start, address);
    for (size_t back = 1; back <= MIN(above, NESTING); back++)
        if (address < table->items[above - back].end)
            return &table->items[above - back];
    return NULL;
}
