#include "collector/symbols/symbol_table.h"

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
    GElf_Shdr home = { 0 };
    size_t home_index = 0;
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
        if (entry.st_shndx != home_index && !gelf_getshdr(elf_getscn(elf, entry.st_shndx), &home))
            return false;
        home_index = entry.st_shndx;
        const char *name = elf_strptr(elf, header->sh_link, entry.st_name);
        if (!name)
            return false;
        if (is_marker(name) || !(home.sh_flags & SHF_EXECINSTR) ||
            entry.st_value - home.sh_addr >= home.sh_size)
            continue;
        uint64_t room = home.sh_size - (entry.st_value - home.sh_addr);
        struct symbol symbol = {
            .start = entry.st_value,
            .end = entry.st_value + (entry.st_size ? MIN(entry.st_size, room) : room),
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
    bool has_room = true;
    vec_sort(table, compare_symbols);
    size_t kept = 0;
    vec_each(symbol, table) {
        struct symbol *previous = kept ? &table->items[kept - 1] : NULL;
        bool is_alias = previous && previous->start == symbol->start;
        bool is_inner_label =
            previous && previous->sized && !symbol->sized && symbol->start < previous->end;
        if (is_alias && aliases && strcmp(previous->name, symbol->name) != 0)
            has_room = has_room && vec_push(aliases, *symbol);
        if (is_alias || is_inner_label)
            continue;
        if (previous && !previous->sized)
            previous->end = MIN(previous->end, symbol->start);
        table->items[kept++] = *symbol;
    }
    table->count = kept;
    return has_room;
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
