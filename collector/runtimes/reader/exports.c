#include "collector/runtimes/reader/exports.h"

#include "core/base/io.h"
#include "core/base/oom.h"

#include <elf.h>
#include <string.h>

enum { MAX_SEGMENTS = 64, MAX_DYNAMIC_ENTRIES = 512, MAX_NAME_SIZE = 256, MAX_CHAIN = 4096 };

/* glibc relocates the addresses in the dynamic section, and musl does not. */
static uint64_t loaded_address(const struct loaded_symbols *file, uint64_t address)
{
    return address < file->bias ? address + file->bias : address;
}

static void read_dynamic_section(struct loaded_symbols *file, struct memory *memory,
                                 uint64_t address)
{
    Elf64_Dyn entry;
    for (size_t i = 0; i < MAX_DYNAMIC_ENTRIES; i++) {
        if (!memory_read(memory, address + i * sizeof entry, &entry, sizeof entry) || !entry.d_tag)
            return;
        uint64_t value = loaded_address(file, entry.d_un.d_ptr);
        if (entry.d_tag == DT_SYMTAB)
            file->symbols = value;
        else if (entry.d_tag == DT_STRTAB)
            file->strings = value;
        else if (entry.d_tag == DT_GNU_HASH)
            file->gnu_hash = value;
        else if (entry.d_tag == DT_HASH)
            file->sysv_hash = value;
    }
}

static bool read_headers(struct loaded_symbols *file, struct memory *memory, uint64_t start)
{
    Elf64_Ehdr header;
    if (!memory_read(memory, start, &header, sizeof header) ||
        memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_ident[EI_CLASS] != ELFCLASS64)
        return false;
    uint64_t dynamic = 0, code_start = UINT64_MAX, code_end = 0;
    for (size_t i = 0; i < MIN((size_t)header.e_phnum, (size_t)MAX_SEGMENTS); i++) {
        Elf64_Phdr segment;
        memory_read(memory, start + header.e_phoff + i * sizeof segment, &segment, sizeof segment);
        if (segment.p_type == PT_DYNAMIC)
            dynamic = segment.p_vaddr;
        if (segment.p_type == PT_LOAD && segment.p_offset == 0)
            file->bias = start - segment.p_vaddr;
        if (segment.p_type == PT_LOAD && segment.p_flags & PF_X) {
            code_start = MIN(code_start, segment.p_vaddr);
            code_end = MAX(code_end, segment.p_vaddr + segment.p_memsz);
        }
    }
    if (!dynamic || !code_end)
        return false;
    file->code_start = code_start + file->bias;
    file->code_end = code_end + file->bias;
    read_dynamic_section(file, memory, dynamic + file->bias);
    return file->symbols && file->strings && (file->gnu_hash || file->sysv_hash);
}

void exports_open(export_tables *tables, struct memory *memory)
{
    const struct runtime_process *process = memory->process;
    SCOPED(maps_free) struct maps maps = { 0 };
    if (!host_read_maps(process->host, process->pid, &maps) &&
        !host_read_maps(process->host, process->tid, &maps))
        return;
    vec_each(entry, &maps.entries) {
        const struct mapping_record *mapping = &entry->mapping;
        if (mapping->file_offset != 0 || mapping->path[0] != '/' || !entry->readable)
            continue;
        const char *name = path_basename(mapping->path);
        struct loaded_symbols file = { 0 };
        if ((tables->count > 0 && !runtime_has_module(process->runtime->info, name)) ||
            !read_headers(&file, memory, mapping->start))
            continue;
        file.name = oom_check(strndup(name, mapped_path_length(name)));
        if (file.name && !vec_push(tables, file))
            free(file.name);
    }
}

void exports_free(export_tables *tables)
{
    vec_each(file, tables)
        free(file->name);
    vec_free(tables);
}

static bool is_definition(const struct loaded_symbols *file, struct memory *memory, uint32_t index,
                          const char *name, Elf64_Sym *symbol)
{
    char text[MAX_NAME_SIZE];
    return memory_read(memory, file->symbols + index * sizeof *symbol, symbol, sizeof *symbol) &&
           symbol->st_shndx != SHN_UNDEF &&
           memory_text(memory, file->strings + symbol->st_name, text, sizeof text) &&
           strcmp(text, name) == 0;
}

static bool find_by_gnu_hash(const struct loaded_symbols *file, struct memory *memory,
                             const char *name, Elf64_Sym *symbol)
{
    struct {
        uint32_t buckets, first_symbol, bloom_words, bloom_shift;
    } header;
    if (!memory_read(memory, file->gnu_hash, &header, sizeof header) || !header.buckets)
        return false;
    uint32_t hash = (uint32_t)elf_gnu_hash(name);
    uint64_t buckets = file->gnu_hash + sizeof header + header.bloom_words * sizeof(uint64_t);
    uint64_t hashes = buckets + header.buckets * sizeof(uint32_t);
    uint32_t index = memory_u32(memory, buckets + hash % header.buckets * sizeof(uint32_t));
    for (size_t i = 0; index >= header.first_symbol && i < MAX_CHAIN; i++, index++) {
        /* The lowest bit marks the end of the bucket. */
        uint32_t other = memory_u32(memory, hashes + (index - header.first_symbol) * sizeof other);
        if ((other | 1) == (hash | 1) && is_definition(file, memory, index, name, symbol))
            return true;
        if (other & 1)
            break;
    }
    return false;
}

static bool find_by_sysv_hash(const struct loaded_symbols *file, struct memory *memory,
                              const char *name, Elf64_Sym *symbol)
{
    uint32_t count = memory_u32(memory, file->sysv_hash);
    if (!count)
        return false;
    uint64_t buckets = file->sysv_hash + 2 * sizeof count, links = buckets + count * sizeof count;
    uint32_t index = memory_u32(memory, buckets + elf_hash(name) % count * sizeof count);
    for (size_t i = 0; index && i < MAX_CHAIN; i++) {
        if (is_definition(file, memory, index, name, symbol))
            return true;
        index = memory_u32(memory, links + index * sizeof index);
    }
    return false;
}

struct exported_symbol exports_find(const export_tables *tables, struct memory *memory,
                                    const char *name)
{
    vec_each(file, tables) {
        Elf64_Sym symbol;
        if (file->gnu_hash ? find_by_gnu_hash(file, memory, name, &symbol)
                           : find_by_sysv_hash(file, memory, name, &symbol))
            return (struct exported_symbol){ symbol.st_value + file->bias, symbol.st_size, file };
    }
    return (struct exported_symbol){ 0 };
}
