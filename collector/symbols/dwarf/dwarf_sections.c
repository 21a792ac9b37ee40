#include "collector/symbols/dwarf/dwarf_sections.h"

#include "collector/cache/cache_folder.h"
#include "core/base/map.h"
#include "core/base/oom.h"

#include <gelf.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <zstd.h>

#ifdef HEARTH_HAVE_LIBDEFLATE
#include <libdeflate.h>
#else
#include <zlib.h>
#endif

enum {
    COMPRESSED_WITH_ZSTD = 2,
    MAX_RATIO = 2048, /* twice what deflate can reach; a larger claim is corruption */
    HUGE_PAGE = 2 << 20,
    MIN_CACHED_SIZE = 128 << 10,
};

static bool inflate_exactly(void *out, size_t size, const void *in, size_t in_size)
{
#ifdef HEARTH_HAVE_LIBDEFLATE
    struct libdeflate_decompressor *state = oom_check(libdeflate_alloc_decompressor());
    bool complete = state && libdeflate_zlib_decompress(state, in, in_size, out, size, NULL) ==
                                 LIBDEFLATE_SUCCESS;
    libdeflate_free_decompressor(state);
    return complete;
#else
    uLongf got = size;
    return uncompress(out, &got, in, in_size) == Z_OK && got == size;
#endif
}

/* The section is followed by zeros, which terminate a last string that corruption has left open.
 * Huge pages save a page fault for each 4 KB, which would cost as much as decompressing. */
static void *allocate_section(struct dwarf_sections *sections, size_t size)
{
    struct decompressed_section section = { .capacity = size + sizeof(uint64_t) };
    if (!vec_reserve(&sections->decompressed, sections->decompressed.count + 1))
        return NULL;
    bool is_large = size >= HUGE_PAGE / 2;
    if (is_large)
        section.capacity = (section.capacity / HUGE_PAGE + 1) * HUGE_PAGE;
    section.bytes =
        mmap(NULL, section.capacity, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (section.bytes == MAP_FAILED)
        return oom_check(NULL);
    if (is_large)
        madvise(section.bytes, section.capacity, MADV_HUGEPAGE);
    sections->decompressed.items[sections->decompressed.count++] = section;
    return section.bytes;
}

/* Only the system's files are cached, which every recording reads again. They are known by their
 * inodes, since any file can claim a build ID. Returns 0 for another. */
static uint64_t cache_key_of(int fd)
{
    struct stat file;
    if (fstat(fd, &file) != 0 || file.st_uid != 0 || !file.st_nlink || (file.st_mode & S_IXUSR) ||
        !(file.st_mode & S_IROTH))
        return 0;
    const uint64_t identity[] = { file.st_dev, file.st_ino, (uint64_t)file.st_size,
                                  (uint64_t)file.st_ctim.tv_sec, (uint64_t)file.st_ctim.tv_nsec };
    return hash_bytes(identity, sizeof identity);
}

/* From the cache, only the pages that are used cost anything. */
static void *take_cached(struct dwarf_sections *sections, const char *name, size_t size)
{
    SCOPED(cached_file_close) struct cached_file file = cache_get(name);
    if (file.size != size + sizeof(uint64_t) ||
        !vec_push(&sections->decompressed, (struct decompressed_section){ file.bytes, file.size }))
        return NULL;
    file.bytes = NULL;
    return vec_last(&sections->decompressed).bytes;
}

static bool decompress(struct dwarf_sections *sections, Elf_Scn *section, uint64_t cache_key)
{
    GElf_Chdr compression;
    size_t skipped = gelf_fsize(sections->elf, ELF_T_CHDR, 1, EV_CURRENT);
    /* Which of the two libdw reads depends on its version. */
    Elf_Data *raw = elf_rawdata(section, NULL), *translated = elf_getdata(section, NULL);
    if (!raw || !translated || !gelf_getchdr(section, &compression) || raw->d_size < skipped ||
        compression.ch_size / MAX_RATIO > raw->d_size)
        return false;
    const char *in = (const char *)raw->d_buf + skipped;
    size_t in_size = raw->d_size - skipped, size = compression.ch_size;
    char name[48];
    snprintf(name, sizeof name, "dwarf-%016" PRIx64 "-%zu", cache_key, elf_ndxscn(section));
    bool is_kept = cache_key && size >= MIN_CACHED_SIZE;
    void *out = is_kept ? take_cached(sections, name, size) : NULL;
    if (!out) {
        out = allocate_section(sections, size);
        if (!out || !(compression.ch_type == COMPRESSED_WITH_ZSTD
                          ? ZSTD_decompress(out, size, in, in_size) == size
                          : inflate_exactly(out, size, in, in_size)))
            return false;
        if (is_kept)
            cache_put(name, out, size + sizeof(uint64_t));
    }
    raw->d_buf = translated->d_buf = out;
    raw->d_size = translated->d_size = size;
    raw->d_type = translated->d_type = ELF_T_BYTE;
    return true;
}

/* Returns what follows .debug_ or .zdebug_, or NULL. */
static const char *dwarf_part(const char *name)
{
    if (!name || name[0] != '.')
        return NULL;
    name += name[1] == 'z' ? 2 : 1;
    return strncmp(name, "debug_", 6) == 0 ? name + 6 : NULL;
}

static bool is_needed(const char *part)
{
    static const char *const needed[] = { "info",     "abbrev",   "str",    "str_offsets",
                                          "line",     "line_str", "addr",   "ranges",
                                          "rnglists", "types",    "aranges" };
    for (size_t i = 0; i < COUNT_OF(needed); i++)
        if (strcmp(part, needed[i]) == 0)
            return true;
    return false;
}

/* Edits the headers in the private mapping, so that libdw sees plain sections and empty ones. */
static bool prepare(struct dwarf_sections *sections, uint64_t cache_key)
{
    size_t names;
    if (elf_getshdrstrndx(sections->elf, &names) != 0)
        return false;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(sections->elf, section));) {
        GElf_Shdr header;
        if (!gelf_getshdr(section, &header))
            return false;
        const char *part = dwarf_part(elf_strptr(sections->elf, names, header.sh_name));
        if (!part || header.sh_type == SHT_NOBITS)
            continue;
        if (!is_needed(part))
            header.sh_type = SHT_NOBITS;
        else if ((header.sh_flags & SHF_COMPRESSED) && !decompress(sections, section, cache_key))
            return false;
        header.sh_flags &= ~(GElf_Xword)SHF_COMPRESSED;
        if (!gelf_update_shdr(section, &header))
            return false;
    }
    return true;
}

bool dwarf_sections_open(struct dwarf_sections *sections, int fd)
{
    sections->elf = elf_begin(fd, ELF_C_READ_MMAP_PRIVATE, NULL);
    if (sections->elf && prepare(sections, cache_key_of(fd)))
        sections->dwarf = dwarf_begin_elf(sections->elf, DWARF_C_READ, NULL);
    if (sections->dwarf)
        return true;
    dwarf_sections_close(sections);
    return false;
}

void dwarf_sections_close(struct dwarf_sections *sections)
{
    dwarf_end(sections->dwarf);
    elf_end(sections->elf);
    vec_each(section, &sections->decompressed)
        munmap(section->bytes, section->capacity);
    vec_free(&sections->decompressed);
    *sections = (struct dwarf_sections){ 0 };
}
