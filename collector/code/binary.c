#include "collector/code/binary.h"

#include "collector/code/saved_binary.h"
#include "collector/symbols/naming.h"
#include "core/base/io.h"

void binary_free(struct binary *binary)
{
    if (!binary)
        return;
    binary_rules_free(&binary->rules);
    binary_symbols_free(&binary->symbols);
    map_free(&binary->site_by_key);
    vec_free(&binary->sites);
    map_free(&binary->location_by_offset);
    line_batch_free(&binary->unresolved);
    free(binary->path);
    free(binary);
}

bool binary_is_pe(const struct binary *binary)
{
    const char *extension = binary->symbols.file.elf ? NULL : strrchr(binary->path, '.');
    return extension && (strcmp(extension, ".dll") == 0 || strcmp(extension, ".exe") == 0);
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

static uint64_t go_text_start(const struct binary_symbols *symbols)
{
    vec_each(symbol, &symbols->table)
        if (strcmp(symbol->name, "runtime.text") == 0)
            return symbol->start;
    return 0;
}

static void begin_saved(struct binary *binary, struct code_context *context)
{
    enum { MOST_MISSING_LISTED = 10 };
    struct elf_file *file = &binary->symbols.file;
    enum saved_binary_result result =
        open_saved_binary(file, &binary->mapping, context->origin, context->paths);
    binary->build_id =
        file->elf ? file->build_id : origin_build_id(context->origin, &binary->mapping);
    binary->module = add_module(binary, context->builder);
    if (result != SAVED_ABSENT || context->missing_binaries++ < MOST_MISSING_LISTED)
        notice_saved_binary(context->builder, binary->module, result);
}

static void begin_live(struct binary *binary, struct code_context *context)
{
    struct elf_file *file = &binary->symbols.file;
    if (file->elf && file_changed(file->fd, &file->opened_as))
        elf_file_close(file);
    binary->module = add_module(binary, context->builder);
    if (binary_is_pe(binary))
        builder_notice(
            context->builder, "module",
            "Some precompiled code in .dll files has no names, because hearth reads only "
            "ELF and the program's runtime did not name it.",
            "For .NET, set DOTNET_PerfMapEnabled=1 and DOTNET_ReadyToRun=0 in the "
            "program's environment.");
    else if (!file->elf)
        notice_module_fault(
            context->builder, binary->module,
            "it is not ELF, or was deleted, replaced or unreadable when hearth went to open it",
            geteuid() ? "Keep it in place and readable during the recording, or record as root."
                      : "Keep it in place during the recording.");
}

static void load(struct binary *binary, struct code_context *context)
{
    struct elf_file *file = &binary->symbols.file;
    binary->is_loaded = true;
    (context->origin ? begin_saved : begin_live)(binary, context);
    if (!file->elf)
        return;
    struct debug_search search = { context->paths, binary->view, binary->path };
    binary_symbols_load(&binary->symbols, &search, &binary->build_id);
    if (!go_table_load(&binary->go, file, go_text_start(&binary->symbols)) &&
        !binary->symbols.fault && binary->symbols.table.count == 0)
        binary->symbols.fault = "its Go function table is corrupt, or older than Go 1.18";
    if (binary->symbols.fault)
        notice_module_fault(context->builder, binary->module, binary->symbols.fault,
                            "Rebuild or reinstall it.");
    binary_rules_load(&binary->rules, &binary->symbols, &binary->go, &context->rules);
    const struct elf_file *dwarf_file = binary_symbols_dwarf_file(&binary->symbols, "info");
    if (dwarf_file)
        binary->debug_info = debug_info_new(dwarf_file, &search);
}

static frame_id go_frame(struct binary *binary, struct builder *builder,
                         const struct go_place *place)
{
    struct frame frame = { function_of_text(builder, binary->module, place->function,
                                            place->function) };
    frame.file = builder_string(builder, place->file);
    frame.line = (uint32_t)MAX(place->line, 0);
    frame.declaration_line = (uint32_t)MAX(place->declaration_line, 0);
    return builder_frame(builder, frame);
}

static frame_id symbol_frame(struct binary *binary, struct builder *builder, uint64_t address)
{
    struct go_place place;
    if (go_table_find(&binary->go, address, &place))
        return go_frame(binary, builder, &place);
    struct found_function found = binary_symbols_find(&binary->symbols, address);
    if (!found.symbol)
        return frame_of_function(builder,
                                 function_without_name(builder, binary->module, found.start));
    if (!found.symbol->frame)
        found.symbol->frame =
            frame_of_function(builder, binary_symbols_function(&binary->symbols, builder,
                                                               binary->module, found.symbol));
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

location_id binary_new_location(struct binary *binary, struct code_context *context,
                                uint64_t file_offset)
{
    if (!binary->is_loaded)
        load(binary, context);
    uint64_t address = file_offset;
    elf_file_address(&binary->symbols.file, file_offset, &address);
    location_id location = location_at(binary, context->builder, address);
    context->builder->failed |= !map_put(&binary->location_by_offset, file_offset, location);
    return location;
}

struct code_site binary_new_site(struct binary *binary, struct code_context *context,
                                 uint64_t file_offset, bool is_return_address)
{
    if (!binary->is_loaded)
        load(binary, context);
    uint64_t pc = file_offset - is_return_address;
    struct chosen_rule chosen = { &rule_none, pc };
    if (elf_file_address(&binary->symbols.file, pc, &pc))
        chosen = binary_rules_choose(&binary->rules, pc + is_return_address, is_return_address);
    struct code_site site = { .rule = chosen.rule,
                              .location = location_at(binary, context->builder, chosen.address),
                              .is_planted = chosen.is_planted,
                              .is_doubtful = chosen.is_doubtful };
    uint32_t index = (uint32_t)binary->sites.count;
    if (!vec_push(&binary->sites, site) ||
        !map_put(&binary->site_by_key, site_key(file_offset, is_return_address), index))
        context->builder->failed = true;
    return site;
}
