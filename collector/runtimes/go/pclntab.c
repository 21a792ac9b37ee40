#include "collector/runtimes/go/pclntab.h"

static const uint32_t magic_go118 = 0xfffffff0, magic_go120 = 0xfffffff1;
enum { FLAG_TOP_FRAME = 1, FLAG_WRITES_SP = 2, INDEX_ENTRY_SIZE = 8 };

static struct cursor from_offset(struct cursor whole, uint64_t offset)
{
    cursor_seek(&whole, offset);
    return cursor_slice(&whole, cursor_left(&whole));
}

static bool parse_header(struct go_table *table, struct cursor whole, uint8_t word_size)
{
    struct cursor in = whole;
    uint32_t magic = cursor_u32(&in);
    if ((magic != magic_go118 && magic != magic_go120) || cursor_u16(&in) != 0)
        return false;
    struct go_table found = { .instruction_size = cursor_u8(&in),
                              .has_start_lines = magic == magic_go120 };
    if (cursor_u8(&in) != word_size)
        return false;
    found.function_count = cursor_uint(&in, word_size);
    cursor_uint(&in, word_size); /* the count of files */
    found.text_start = cursor_uint(&in, word_size);
    struct cursor *parts[] = { &found.names, &found.units, &found.files, &found.values,
                               &found.functions };
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        *parts[i] = from_offset(whole, cursor_uint(&in, word_size));
    if (in.overrun || found.function_count >= found.functions.size / INDEX_ENTRY_SIZE)
        return false;
    *table = found;
    return true;
}

/* An external linker merges the table of a position-independent program into other data. */
static bool find_header(struct go_table *table, const struct elf_file *file)
{
    if (parse_header(table, elf_file_section_bytes(file, ".gopclntab"), file->word_size) ||
        parse_header(table, elf_file_section_bytes(file, ".data.rel.ro.gopclntab"),
                     file->word_size))
        return true;
    struct cursor data = elf_file_section_bytes(file, ".data.rel.ro");
    for (size_t offset = 0; offset < data.size; offset += file->word_size)
        if (parse_header(table, from_offset(data, offset), file->word_size))
            return true;
    return false;
}

/* From Go 1.26 only the module's data has the start, after a pointer to the table, six slices and
 * three more words. In a position-independent program a relocation may supply it. */
static uint64_t text_start_of_module(const struct elf_file *file)
{
    enum { TEXT_WORD = 22 };
    GElf_Shdr module;
    if (!elf_file_section(file, ".go.module", &module))
        return 0;
    uint64_t slot = module.sh_addr + (uint64_t)TEXT_WORD * file->word_size;
    uint64_t start = elf_file_number(file, slot, file->word_size);
    Elf_Data *data = elf_getdata(elf_file_section(file, ".rela.dyn", NULL), NULL);
    GElf_Rela relocation;
    for (int i = 0; !start && data && gelf_getrela(data, i, &relocation); i++)
        if (relocation.r_offset == slot)
            start = (uint64_t)relocation.r_addend;
    return start;
}

bool go_table_load(struct go_table *table, const struct elf_file *file, uint64_t text_symbol)
{
    if (!find_header(table, file))
        return false;
    /* The header may leave the start to a relocation. Only Go's own linker puts Go code first. */
    GElf_Shdr text;
    if (text_symbol)
        table->text_start = text_symbol;
    else if (!table->text_start)
        table->text_start = text_start_of_module(file);
    if (!table->text_start && !elf_file_section(file, ".eh_frame", NULL) &&
        elf_file_section(file, ".text", &text))
        table->text_start = text.sh_addr;
    return table->text_start && table->function_count > 0;
}

static uint32_t u32_at(struct cursor part, uint64_t offset)
{
    cursor_seek(&part, offset);
    return cursor_u32(&part);
}

static const char *string_at(struct cursor part, uint64_t offset)
{
    cursor_seek(&part, offset);
    return cursor_string(&part);
}

/* A value table is a list of pairs: a change in the value, and the length of code that it applies
 * to. */
static int32_t value_at(const struct go_table *table, uint32_t offset, uint64_t distance)
{
    struct cursor in = from_offset(table->values, offset);
    uint32_t value = UINT32_MAX;
    for (uint64_t end = 0; offset && !in.overrun;) {
        uint32_t change = (uint32_t)cursor_varint(&in);
        if (change == 0 && end > 0)
            break;
        value += change >> 1 ^ -(change & 1);
        end += cursor_varint(&in) * table->instruction_size;
        if (distance < end && !in.overrun)
            return (int32_t)value;
    }
    return -1;
}

bool go_table_find(const struct go_table *table, uint64_t address, struct go_function *info)
{
    uint64_t offset = address - table->text_start, low = 0, high = table->function_count;
    if (high == 0 || offset < u32_at(table->functions, 0) ||
        offset >= u32_at(table->functions, high * INDEX_ENTRY_SIZE))
        return false;
    while (high - low > 1) {
        uint64_t middle = low + (high - low) / 2;
        if (u32_at(table->functions, middle * INDEX_ENTRY_SIZE) <= offset)
            low = middle;
        else
            high = middle;
    }
    struct cursor in =
        from_offset(table->functions, u32_at(table->functions, low * INDEX_ENTRY_SIZE + 4));
    uint64_t distance = offset - cursor_u32(&in);
    info->start = address - distance;
    info->end = table->text_start + u32_at(table->functions, high * INDEX_ENTRY_SIZE);
    info->name = string_at(table->names, cursor_u32(&in));
    cursor_u64(&in); /* the size of the arguments, and where deferred calls resume */
    info->frame_size = value_at(table, cursor_u32(&in), distance);
    int32_t file = value_at(table, cursor_u32(&in), distance);
    info->line = value_at(table, cursor_u32(&in), distance);
    cursor_u32(&in); /* the count of further value tables */
    uint64_t file_slot = (uint64_t)cursor_u32(&in) + (uint32_t)file;
    info->file = file < 0 ? "" : string_at(table->files, u32_at(table->units, file_slot * 4));
    info->declaration_line = table->has_start_lines ? (int32_t)cursor_u32(&in) : 0;
    cursor_u8(&in); /* the runtime's number for special functions */
    uint8_t flags = cursor_u8(&in);
    info->is_outermost = flags & FLAG_TOP_FRAME;
    info->switches_stacks = flags & FLAG_WRITES_SP;
    /* Past the end of a function's tables there is padding, or C code that the linker put
     * between. */
    return !in.overrun && info->name[0] && info->frame_size >= 0;
}
