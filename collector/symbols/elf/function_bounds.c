#include "collector/symbols/elf/function_bounds.h"

#include "core/base/map.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

enum { FORMAT_BITS = 0x0f, RELATION_BITS = 0x70 };

static uint64_t read_encoded(struct cursor *in, uint8_t encoding, uint8_t word_size)
{
    switch (encoding & FORMAT_BITS) {
    case DW_EH_PE_absptr:
        return cursor_uint(in, word_size);
    case DW_EH_PE_udata4:
        return cursor_u32(in);
    case DW_EH_PE_sdata4:
        return (uint64_t)(int64_t)(int32_t)cursor_u32(in);
    case DW_EH_PE_udata8:
    case DW_EH_PE_sdata8:
        return cursor_u64(in);
    default:
        in->overrun = true;
        return 0;
    }
}

static uint8_t address_encoding(const Dwarf_CIE *cie, uint8_t word_size)
{
    struct cursor in = cursor_over(cie->augmentation_data, cie->augmentation_data_size);
    for (const char *letter = cie->augmentation; *letter; letter++) {
        if (*letter == 'R')
            return cursor_u8(&in);
        if (*letter == 'L')
            cursor_u8(&in);
        else if (*letter == 'P')
            read_encoded(&in, cursor_u8(&in), word_size);
    }
    return DW_EH_PE_absptr;
}

/* Without section headers, the program header's table leads to .eh_frame. */
static Elf_Data *find_by_segment(const struct elf_file *file, uint64_t *address)
{
    GElf_Phdr header = { 0 };
    for (int i = 0; header.p_type != PT_GNU_EH_FRAME; i++)
        if (!gelf_getphdr(file->elf, i, &header))
            return NULL;
    uint8_t bytes[12];
    struct cursor in = cursor_over(bytes, elf_file_read(file, header.p_vaddr, bytes, sizeof bytes));
    uint8_t encoding = (uint8_t)(cursor_u32(&in) >> 8);
    *address = header.p_vaddr + in.pos;
    *address += read_encoded(&in, encoding, file->word_size);
    if (in.overrun || (encoding & RELATION_BITS) != DW_EH_PE_pcrel)
        return NULL;
    vec_each(segment, &file->segments) {
        uint64_t offset = *address - segment->address;
        if (offset < segment->file_size)
            return elf_getdata_rawchunk(file->elf, (int64_t)(segment->file_offset + offset),
                                        segment->file_size - offset, ELF_T_BYTE);
    }
    return NULL;
}

static int compare_bounds(const void *left, const void *right)
{
    return COMPARE(((const struct bounds *)left)->start, ((const struct bounds *)right)->start);
}

void function_bounds_load(function_bounds *all, const struct elf_file *file)
{
    GElf_Shdr header = { 0 };
    Elf_Scn *section = elf_file_section(file, ".eh_frame", &header);
    uint64_t base = section ? header.sh_addr : 0;
    Elf_Data *data = section ? elf_rawdata(section, NULL) : find_by_segment(file, &base);
    if (!data || !data->d_buf)
        return;
    const unsigned char *ident = (const unsigned char *)elf_getident(file->elf, NULL);
    SCOPED(map_free) struct map encodings = { 0 };
    Dwarf_CFI_Entry entry;
    for (Dwarf_Off offset = 0, next; dwarf_next_cfi(ident, data, true, offset, &next, &entry) == 0;
         offset = next) {
        if (dwarf_cfi_cie_p(&entry)) {
            if (!map_put(&encodings, offset, address_encoding(&entry.cie, file->word_size)))
                break;
            continue;
        }
        uint32_t encoding = map_get(&encodings, entry.fde.CIE_pointer);
        struct cursor in = cursor_over(entry.fde.start, (size_t)(entry.fde.end - entry.fde.start));
        uint64_t start = read_encoded(&in, (uint8_t)encoding, file->word_size);
        uint64_t size = read_encoded(&in, (uint8_t)encoding, file->word_size);
        if ((encoding & RELATION_BITS) == DW_EH_PE_pcrel)
            start += base + (uint64_t)(entry.fde.start - (const uint8_t *)data->d_buf);
        if (!in.overrun && size && !vec_push(all, (struct bounds){ start, start + size }))
            break;
    }
    vec_sort(all, compare_bounds);
}

const struct bounds *function_bounds_find(const function_bounds *all, uint64_t address)
{
    size_t above = vec_upper_bound(all, start, address);
    return above && address < all->items[above - 1].end ? &all->items[above - 1] : NULL;
}

uint64_t function_bounds_next(const function_bounds *all, uint64_t address)
{
    size_t above = vec_upper_bound(all, start, address);
    return above < all->count ? all->items[above].start : UINT64_MAX;
}
