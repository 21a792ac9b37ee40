#include "collector/code/binary.h"

#include "collector/symbols/naming.h"
#include "collector/unwind/cfi.h"
#include "core/base/io.h"

void binary_free(struct binary *binary)
{
    if (!binary)
        return;
    dwarf_cfi_end(binary->eh_frame);
    dwarf_end(binary->debug_frame_owner);
    binary_symbols_free(&binary->symbols);
    map_free(&binary->site_by_key);
    vec_free(&binary->sites);
    line_batch_free(&binary->unresolved);
    free(binary->path);
    free(binary);
}

static module_id add_module(const struct binary *binary, struct builder *builder)
{
    char id[BUILD_ID_TEXT_SIZE];
    struct module module = { .kind = MODULE_USER };
    module.name = builder_string(builder, path_basename(binary->path));
    module.path = builder_string(builder, binary->path);
    module.build_id = builder_string(builder, build_id_text(&binary->build_id, id));
    module.flags = binary->symbols.file.elf ? 0 : MODULE_FILE_OFFSETS;
    return builder_module(builder, module);
}

static void load(struct binary *binary, struct code_context *context)
{
    struct elf_file *file = &binary->symbols.file;
    if (file->elf && file_changed(file->fd, &file->opened_as))
        elf_file_close(file);
    binary->module = add_module(binary, context->builder);
    if (!file->elf) {
        notice_module_fault(context->builder, binary->module,
                            "it was deleted, replaced or unreadable when hearth went to open it",
                            "Keep it in place during the recording, or record as root.");
        return;
    }
    struct debug_search search = { context->paths, binary->view, binary->path };
    binary_symbols_load(&binary->symbols, &search, &binary->build_id);
    if (binary->symbols.fault)
        notice_module_fault(context->builder, binary->module, binary->symbols.fault,
                            "Rebuild or reinstall it.");
    binary->arch = arch_for_machine(file->machine);
    binary->eh_frame = dwarf_getcfi_elf(file->elf);
    const struct elf_file *dwarf_file = binary_symbols_dwarf_file(&binary->symbols, "info");
    if (dwarf_file)
        binary->debug_info = debug_info_new(dwarf_file, &search);
}

/* Opening it unpacks all of the file's DWARF, so it waits until .eh_frame has failed. */
static Dwarf_CFI *debug_frame(struct binary *binary)
{
    if (!binary->debug_frame_tried) {
        const struct elf_file *file = binary_symbols_dwarf_file(&binary->symbols, "frame");
        if (file)
            binary->debug_frame_owner = dwarf_begin_elf(file->elf, DWARF_C_READ, NULL);
        binary->debug_frame_tried = true;
    }
    return dwarf_getcfi(binary->debug_frame_owner);
}

static const struct rule *rule_at(struct binary *binary, struct code_context *context,
                                  uint64_t address)
{
    enum { ENTRY_CODE_SIZE = 96 };
    if (!binary->arch)
        return &rule_none;
    const struct rule *rule = cfi_rule(binary->eh_frame, address, binary->arch, &context->rules);
    if (!rule)
        rule = cfi_rule(debug_frame(binary), address, binary->arch, &context->rules);
    /* The dynamic loader's entry point has no CFI to say that it is the root. */
    if (!rule && address - binary->symbols.file.entry < ENTRY_CODE_SIZE)
        rule = &rule_root;
    return rule ? rule : &rule_none;
}

static frame_id symbol_frame(struct binary *binary, struct builder *builder, uint64_t address)
{
    struct found_function found = binary_symbols_find(&binary->symbols, address);
    if (!found.symbol)
        return frame_of_function(builder,
                                 function_without_name(builder, binary->module, found.start));
    if (!found.symbol->frame)
        found.symbol->frame = frame_of_function(
            builder, function_of_symbol(builder, binary->module, found.symbol->name));
    return found.symbol->frame;
}

static location_id location_at(struct binary *binary, struct builder *builder, uint64_t address)
{
    size_t known = builder->profile->locations.count;
    struct location place = { address, binary->module, 0, symbol_frame(binary, builder, address) };
    location_id location = builder_location(builder, place);
    if (binary->debug_info && location >= known) {
        binary->unresolved.module = binary->module;
        builder->failed |=
            !vec_push(&binary->unresolved.lookups, (struct line_lookup){ address, location });
    }
    return location;
}

struct code_site binary_new_site(struct binary *binary, struct code_context *context,
                                 uint64_t file_offset, bool is_return_address)
{
    if (!binary->module)
        load(binary, context);
    /* A return address may already belong to the next function, or the next line. */
    uint64_t address = file_offset - is_return_address;
    struct code_site site = { &rule_none, 0 };
    if (elf_file_address(&binary->symbols.file, address, &address))
        site.rule = rule_at(binary, context, address);
    site.location = location_at(binary, context->builder, address);
    uint32_t index = (uint32_t)binary->sites.count;
    if (!vec_push(&binary->sites, site) ||
        !map_put(&binary->site_by_key, site_key(file_offset, is_return_address), index))
        context->builder->failed = true;
    return site;
}
