#include "collector/symbols/dwarf_sections.h"

#include "core/base/shortage.h"

#include <gelf.h>
#include <string.h>
#include <sys/mman.h>
#include <zstd.h>

#ifdef HEARTH_HAVE_LIBDEFLATE
#include <libdeflate.h>
#else
#include <zlib.h>
#endif

enum {
    COMPRESSED_WITH_ZSTD = 2,
    HIGHEST_RATIO = 2048, /* twice what deflate can reach; a larger claim is corruption */
    HUGE_PAGE = 2 << 20,
};

static bool inflate_exactly(void *out, size_t size, const void *in, size_t in_size)
{
#ifdef HEARTH_HAVE_LIBDEFLATE
    struct libdeflate_decompressor *state = shortage_watch(libdeflate_alloc_decompressor());
    bool whole = state && libdeflate_zlib_decompress(state, in, in_size, out, size, NULL) ==
                              LIBDEFLATE_SUCCESS;
    libdeflate_free_decompressor(state);
    return whole;
#else
    uLongf got = size;
    return uncompress(out, &got, in, in_size) == Z_OK && got == size;
#endif
}

/* Zeros follow, which end a last string that corruption has left open. Huge pages save a fault for
 * each 4 KB, which would cost as much as the unpacking. */
static void *make_room(struct dwarf_sections *sections, size_t size)
{
    struct unpacked_section section = { .room = size + sizeof(uint64_t) };
    if (!vec_reserve(&sections->unpacked, sections->unpacked.count + 1))
        return NULL;
    bool is_large = size >= HUGE_PAGE / 2;
    if (is_large)
        section.room = (section.room / HUGE_PAGE + 1) * HUGE_PAGE;
    section.bytes =
        mmap(NULL, section.room, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (section.bytes == MAP_FAILED)
        return shortage_watch(NULL);
    if (is_large)
        madvise(section.bytes, section.room, MADV_HUGEPAGE);
    sections->unpacked.items[sections->unpacked.count++] = section;
    return section.bytes;
}

static bool unpack(struct dwarf_sections *sections, Elf_Scn *section)
{
    GElf_Chdr packing;
    size_t skipped = gelf_fsize(sections->elf, ELF_T_CHDR, 1, EV_CURRENT);
    /* libdw reads the one or the other, by its version. */
    Elf_Data *raw = elf_rawdata(section, NULL), *cooked = elf_getdata(section, NULL);
    if (!raw || !cooked || !gelf_getchdr(section, &packing) || raw->d_size < skipped ||
        packing.ch_size / HIGHEST_RATIO > raw->d_size)
        return false;
    const char *in = (const char *)raw->d_buf + skipped;
    size_t in_size = raw->d_size - skipped, size = packing.ch_size;
    void *out = make_room(sections, size);
    if (!out ||
        !(packing.ch_type == COMPRESSED_WITH_ZSTD ? ZSTD_decompress(out, size, in, in_size) == size
                                                  : inflate_exactly(out, size, in, in_size)))
        return false;
    raw->d_buf = cooked->d_buf = out;
    raw->d_size = cooked->d_size = size;
    raw->d_type = cooked->d_type = ELF_T_BYTE;
    return true;
}

/* What follows .debug_ or .zdebug_, or NULL. */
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
static bool prepare(struct dwarf_sections *sections)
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
        else if ((header.sh_flags & SHF_COMPRESSED) && !unpack(sections, section))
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
    if (sections->elf && prepare(sections) &&
        (sections->dwarf = dwarf_begin_elf(sections->elf, DWARF_C_READ, NULL)))
        return true;
    dwarf_sections_close(sections);
    return false;
}

void dwarf_sections_close(struct dwarf_sections *sections)
{
    dwarf_end(sections->dwarf);
    elf_end(sections->elf);
    vec_each(section, &sections->unpacked)
        munmap(section->bytes, section->room);
    vec_free(&sections->unpacked);
    *sections = (struct dwarf_sections){ 0 };
}
