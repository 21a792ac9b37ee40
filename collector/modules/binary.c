#include "collector/modules/binary.h"

#include "core/base/io.h"
#include "core/profile/naming.h"

void binary_free(struct binary *binary)
{
    if (!binary)
        return;
    binary_rules_free(&binary->rules);
    runtime_binary_free(&binary->runtime);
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

void binary_forget_names(struct binary *binary)
{
    if (!binary->module)
        return;
    binary->module = 0;
    map_free(&binary->site_by_key);
    vec_free(&binary->sites);
    map_free(&binary->location_by_offset);
    vec_each(symbol, &binary->symbols.table)
        symbol->frame = 0;
    vec_each(stub, &binary->symbols.plt.stubs)
        stub->frame = 0;
}

struct debug_info *binary_open_debug_info(const struct binary *binary, const struct host *host)
{
    const struct elf_file *file = binary_symbols_dwarf_file(&binary->symbols, "info");
    struct debug_search search = { host->paths, binary->first.view, binary->path };
    return file ? debug_info_new(file, &search) : NULL;
}

static void load(struct binary *binary, struct code_context *context)
{
    struct elf_file *file = &binary->symbols.file;
    binary->is_loaded = true;
    binary->opened = host_open_binary(context->host, &binary->first, file, context->builder);
    if (!file->elf)
        return;
    struct debug_search search = { context->host->paths, binary->first.view, binary->path };
    binary_symbols_load(&binary->symbols, &search, &binary->opened.build_id);
    binary->runtime = runtime_binary_load(&binary->symbols);
    binary_rules_load(&binary->rules, &binary->symbols, &binary->runtime, &context->rules);
    binary->debug_info = binary_open_debug_info(binary, context->host);
}

static void add_module(struct binary *binary, struct code_context *context)
{
    if (!binary->is_loaded)
        load(binary, context);
    struct builder *builder = context->builder;
    const struct binary_result *opened = &binary->opened;
    char id[BUILD_ID_TEXT_SIZE];
    struct module module = { .kind = MODULE_USER };
    module.name = builder_string(builder, path_basename(binary->path));
    module.path = builder_string(builder, binary->path);
    module.build_id = builder_string(builder, build_id_text(&opened->build_id, id));
    module.flags = binary->symbols.file.elf ? 0 : MODULE_FILE_OFFSETS;
    binary->module = builder_module(builder, module);
    if (opened->problem && binary_is_pe(binary))
        builder_notice(
            builder, "module",
            "Some precompiled code in .dll files has no names, because hearth reads only "
            "ELF and the program's runtime did not name it.",
            runtime_pe_advice());
    else if (opened->problem)
        notice_module_fault(builder, binary->module, opened->problem, opened->advice);
    if (binary->symbols.problem)
        notice_module_fault(builder, binary->module, binary->symbols.problem,
                            "Rebuild or reinstall it.");
}

static frame_id runtime_frame(struct binary *binary, struct builder *builder,
                              const struct runtime_function *function)
{
    struct frame frame = { .line = function->line, .declaration_line = function->declaration_line };
    frame.function = function_of_text(builder, binary->module, function->name, function->name);
    frame.file = builder_string(builder, function->file);
    return builder_frame(builder, frame);
}

static frame_id symbol_frame(struct binary *binary, struct builder *builder, uint64_t address)
{
    struct runtime_function function;
    if (runtime_binary_find(&binary->runtime, address, &function))
        return runtime_frame(binary, builder, &function);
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
    struct location place = { .address = address,
                              .module = binary->module,
                              .frame = symbol_frame(binary, builder, address) };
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
    if (!binary->module)
        add_module(binary, context);
    uint64_t address = file_offset;
    elf_file_address(&binary->symbols.file, file_offset, &address);
    location_id location = location_at(binary, context->builder, address);
    context->builder->failed |= !map_put(&binary->location_by_offset, file_offset, location);
    return location;
}

struct code_site binary_new_site(struct binary *binary, struct code_context *context,
                                 uint64_t file_offset, bool is_return_address)
{
    if (!binary->module)
        add_module(binary, context);
    uint64_t pc = file_offset - is_return_address;
    struct chosen_rule chosen = { &rule_none, pc };
    if (elf_file_address(&binary->symbols.file, pc, &pc))
        chosen = binary_rules_choose(&binary->rules, pc + is_return_address, is_return_address);
    struct code_site site = { .rule = chosen.rule,
                              .location = location_at(binary, context->builder, chosen.address),
                              .is_synthetic = chosen.is_synthetic,
                              .is_suspect = chosen.is_suspect };
    uint32_t index = (uint32_t)binary->sites.count;
    if (!vec_push(&binary->sites, site) ||
        !map_put(&binary->site_by_key, site_key(file_offset, is_return_address), index))
        context->builder->failed = true;
    return site;
}
