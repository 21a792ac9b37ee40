#include "collector/symbols/elf/plt.h"

#include "collector/symbols/elf/relocations.h"
#include "core/base/buffer.h"

struct stub {
    uint64_t slot; /* 0 if the code is no stub */
    uint64_t size; /* at most */
};

static bool skip(struct cursor *code, const char *bytes, size_t operand_size)
{
    size_t size = strlen(bytes);
    if (cursor_left(code) < size || memcmp(code->data + code->pos, bytes, size) != 0)
        return false;
    cursor_bytes(code, size + operand_size);
    return true;
}

/* [endbr] [mov $index, as mold has it] [bnd] jmp *slot */
static struct stub decode_x86(struct cursor code, uint64_t section, bool is_64, uint64_t got)
{
    skip(&code, is_64 ? "\xf3\x0f\x1e\xfa" : "\xf3\x0f\x1e\xfb", 0);
    skip(&code, is_64 ? "\x41\xbb" : "\xb9", 4);
    skip(&code, "\xf2", 0);
    bool from_got = !is_64 && skip(&code, "\xff\xa3", 0);
    if (!from_got && !skip(&code, "\xff\x25", 0))
        return (struct stub){ 0 };
    uint64_t operand = (uint64_t)(int64_t)(int32_t)cursor_u32(&code);
    uint64_t slot =
        is_64 ? section + code.pos + operand : (uint32_t)((from_got ? got : 0) + operand);
    return (struct stub){ code.overrun ? 0 : slot, 16 };
}

/* [bti c] adrp x16, page; ldr x17, [x16, offset]; add; [autia1716] br x17 */
static struct stub decode_aarch64(struct cursor code, uint64_t section)
{
    size_t start = code.pos;
    skip(&code, "\x5f\x24\x03\xd5", 0);
    uint64_t page = (section + code.pos) & ~UINT64_C(0xfff);
    uint32_t adrp = cursor_u32(&code), ldr = cursor_u32(&code);
    if ((adrp & 0x9f00001f) != 0x90000010 || (ldr & 0xffc003ff) != 0xf9400211)
        return (struct stub){ 0 };
    int64_t pages = (adrp >> 5 & 0x7ffff) << 2 | (adrp >> 29 & 3);
    pages -= pages >> 20 << 21;
    uint64_t slot = page + (uint64_t)(pages * 4096) + (uint64_t)(ldr >> 10 & 0xfff) * 8;
    for (int i = 0; i < 3; i++)
        if (cursor_u32(&code) == 0xd61f0220)
            return (struct stub){ slot, code.pos - start };
    return (struct stub){ 0 };
}

static void decode_section(struct plt *plt, const struct elf_file *file, const char *name)
{
    GElf_Shdr header, got = { 0 };
    if (!elf_file_section(file, name, &header))
        return;
    if (!elf_file_section(file, ".got.plt", &got))
        elf_file_section(file, ".got", &got);
    bool is_arm = file->machine == EM_AARCH64;
    struct cursor code = elf_file_section_bytes(file, name);
    while (code.pos < code.size) {
        struct stub stub =
            is_arm ? decode_aarch64(code, header.sh_addr)
                   : decode_x86(code, header.sh_addr, file->machine == EM_X86_64, got.sh_addr);
        uint64_t start = header.sh_addr + code.pos;
        struct symbol symbol = { start, start + MIN(stub.size, cursor_left(&code)), .sized = true };
        if (stub.slot && (!vec_push(&plt->stubs, symbol) ||
                          !map_put(&plt->stub_by_slot, stub.slot, (uint32_t)plt->stubs.count - 1)))
            return;
        code.pos += !is_arm ? 8 : stub.slot ? stub.size : 4;
    }
}

static const char *target_name(const symbol_table *functions, const struct relocation *relocation)
{
    if (!relocation->is_indirect)
        return relocation->symbol;
    const struct symbol *resolver = symbol_table_find(functions, relocation->address);
    return resolver && resolver->start == relocation->address ? resolver->name : "";
}

static void name_stubs(struct plt *plt, const struct elf_file *file, const symbol_table *functions)
{
    SCOPED(buffer_free) struct buffer text = { 0 };
    struct relocation_walk walk = { file };
    for (struct relocation relocation; relocation_next(&walk, &relocation);) {
        uint32_t stub = map_get(&plt->stub_by_slot, relocation.slot);
        const char *name = stub < plt->stubs.count ? target_name(functions, &relocation) : "";
        if (!name[0])
            continue;
        text.size = 0;
        buffer_printf(&text, "%.*s@plt", (int)strcspn(name, "@"), name);
        uint32_t id = text.failed ? MAP_ABSENT : interner_add(&plt->names, text.data, text.size);
        if (id != MAP_ABSENT)
            plt->stubs.items[stub].name = plt->names.entries.items[id].bytes;
    }
}

/* The stubs of each section are in order, but the sections are not. */
static struct symbol *stub_at(const struct plt *plt, uint64_t address)
{
    struct symbol *found = NULL;
    vec_each(stub, &plt->stubs)
        if (stub->start <= address && address < stub->end)
            found = stub;
    return found;
}

struct symbol *plt_find(struct plt *plt, const struct elf_file *file, const symbol_table *functions,
                        uint64_t address)
{
    static const char *const sections[] = { ".plt", ".plt.sec", ".plt.got", ".iplt" };
    if (file->machine != EM_X86_64 && file->machine != EM_386 && file->machine != EM_AARCH64)
        return NULL;
    if (!plt->decoded && !file_changed(file->fd, &file->opened_as))
        for (size_t i = 0; i < COUNT_OF(sections); i++)
            decode_section(plt, file, sections[i]);
    if (!plt->decoded)
        vec_each(stub, &plt->stubs) {
            plt->start = plt->start ? MIN(plt->start, stub->start) : stub->start;
            plt->end = MAX(plt->end, stub->end);
        }
    plt->decoded = true;
    struct symbol *stub =
        address >= plt->start && address < plt->end ? stub_at(plt, address) : NULL;
    if (stub && !plt->named && !file_changed(file->fd, &file->opened_as))
        name_stubs(plt, file, functions);
    plt->named |= stub != NULL;
    return stub && stub->name ? stub : NULL;
}

void plt_free(struct plt *plt)
{
    vec_free(&plt->stubs);
    map_free(&plt->stub_by_slot);
    interner_free(&plt->names);
}
