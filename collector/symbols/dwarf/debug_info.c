#include "collector/symbols/dwarf/debug_info.h"

#include "collector/symbols/dwarf/die_names.h"
#include "collector/symbols/dwarf/dwarf_files.h"
#include "collector/symbols/dwarf/out_of_line.h"
#include "core/base/oom.h"
#include "core/names/cpp_names.h"
#include "core/names/demangle.h"

#include <dwarf.h>
#include <fcntl.h>

enum { CALL_DISCRIMINATOR = 0x2136 }; /* DW_AT_GNU_discriminator, which dwarf.h lacks */

/* The names of a scope's function, as ids in `names`. */
struct function_name {
    uint32_t linkage_name, name, declaration_line;
    uint32_t defined_at; /* or MAP_ABSENT */
};

/* What all addresses inside a function or an inlined call share, in the texts of one batch. */
struct scope_frames {
    bool is_split_part;
    struct source_frame function, call;
};

struct debug_info {
    int fd;
    struct stat opened_as;
    struct debug_search search;
    char *binary_path;
    bool opened;
    struct dwarf_files files;
    struct scope_index index;
    struct out_of_line copies;

    struct map function_by_entry;
    VEC(struct function_name) functions;
    struct interner names;
    struct buffer scratch;

    struct map frames_by_scope; /* for the current batch */
    VEC(struct scope_frames) frames;
};

struct debug_info *debug_info_new(const struct elf_file *file, const struct debug_search *search)
{
    struct debug_info *info = oom_check(calloc(1, sizeof *info));
    if (!info)
        return NULL;
    info->fd = fcntl(file->fd, F_DUPFD_CLOEXEC, 0);
    info->opened_as = file->opened_as;
    info->search = *search;
    info->search.binary_path = info->binary_path = oom_check(strdup(search->binary_path));
    if (info->fd >= 0 && info->binary_path)
        return info;
    debug_info_free(info);
    return NULL;
}

void debug_info_free(struct debug_info *info)
{
    if (!info)
        return;
    scope_index_free(&info->index);
    out_of_line_free(&info->copies);
    dwarf_files_close(&info->files);
    close_fd(&info->fd);
    free(info->binary_path);
    map_free(&info->function_by_entry);
    vec_free(&info->functions);
    interner_free(&info->names);
    buffer_free(&info->scratch);
    free(info);
}

static void open_dwarf(struct debug_info *info)
{
    info->opened = true;
    info->index.problem = dwarf_files_open(&info->files, info->fd, &info->search);
    info->index.dwarf = info->files.main.dwarf;
    info->index.fd = info->fd;
}

static uint32_t remember_scratch(struct debug_info *info)
{
    const char *text = buffer_text(&info->scratch);
    return info->scratch.failed ? MAP_ABSENT : interner_add(&info->names, text, info->scratch.size);
}

/* After LTO, the unit that declares a function may be in another language than the one that
 * contains its code. The units that dwz creates have no language. */
static int language_of(Dwarf_Die *die)
{
    Dwarf_Die declaration = die_declaration(*die), unit;
    int language = dwarf_srclang(dwarf_diecu(&declaration, &unit, NULL, NULL));
    return language > 0 ? language : dwarf_srclang(dwarf_diecu(die, &unit, NULL, NULL));
}

/* A C name is its own linkage name. In other languages, a function without one is distinguished
 * from its overloads, and one lambda from another, by the line that declares it. */
static struct function_name name_function(struct debug_info *info, Dwarf_Die *die,
                                          const struct scope *unit)
{
    struct function_name function = { .declaration_line = die_number(die, DW_AT_decl_line) };
    const char *linkage_name = die_linkage_name(die), *name = die_name(die);
    int language = language_of(die);
    bool is_cpp = language == DW_LANG_C_plus_plus || language == DW_LANG_C_plus_plus_03 ||
                  language == DW_LANG_C_plus_plus_11 || language == DW_LANG_C_plus_plus_14;
    bool is_scoped = is_cpp || language == DW_LANG_Rust;
    const char *symbol = is_cpp ? out_of_line_symbol(&info->copies, &info->index, unit, die) : NULL;
    if (!symbol && linkage_name && is_mangled(linkage_name))
        symbol = linkage_name;
    info->scratch.size = 0;
    if (!symbol && is_scoped)
        die_qualified_name(&info->scratch, die);
    else if (!symbol && name)
        buffer_add_text(&info->scratch, name);
    if (is_cpp)
        cpp_name_simplify(&info->scratch, 0);
    function.name = remember_scratch(info);
    if (symbol)
        buffer_add_text(&info->scratch, symbol);
    else if (is_scoped && !linkage_name && name && strcmp(name, buffer_text(&info->scratch)) != 0)
        buffer_printf(&info->scratch, ":%u", function.declaration_line);
    if (!symbol && is_cpp && strstr(buffer_text(&info->scratch), "{lambda}")) {
        uint32_t line = die_lambda_places(&info->scratch, die);
        function.declaration_line = function.declaration_line ? function.declaration_line : line;
    }
    function.linkage_name = remember_scratch(info);
    function.defined_at = MAP_ABSENT;
    info->scratch.size = 0;
    /* Rust's linkage names are unique. */
    if (function.linkage_name != MAP_ABSENT && language != DW_LANG_Rust &&
        out_of_line_definition(&info->copies, &info->index, die,
                               info->names.entries.items[function.linkage_name].bytes,
                               &info->scratch))
        function.defined_at = remember_scratch(info);
    return function;
}

static void describe_function(struct debug_info *info, struct line_batch *batch, Dwarf_Die *die,
                              const struct scope *unit, struct source_frame *frame)
{
    uint64_t key = (uintptr_t)die_declaration(*die).addr;
    uint32_t known = map_get(&info->function_by_entry, key);
    if (known == MAP_ABSENT) {
        struct function_name named = name_function(info, die, unit);
        known = (uint32_t)info->functions.count;
        if (info->scratch.failed || named.name == MAP_ABSENT || named.linkage_name == MAP_ABSENT ||
            !vec_push(&info->functions, named) || !map_put(&info->function_by_entry, key, known)) {
            batch->failed = true;
            return;
        }
    }
    const struct function_name *function = &info->functions.items[known];
    const struct interned *names = info->names.entries.items;
    frame->linkage_name = line_batch_string(batch, names[function->linkage_name].bytes);
    frame->name = line_batch_string(batch, names[function->name].bytes);
    frame->declaration_line = function->declaration_line;
    if (function->defined_at != MAP_ABSENT)
        frame->defined_at = line_batch_string(batch, names[function->defined_at].bytes) + 1;
}

static uint32_t source_path(struct debug_info *info, struct line_batch *batch, Dwarf_Die *unit,
                            const char *path)
{
    Dwarf_Attribute attribute;
    const char *folder = dwarf_formstring(dwarf_attr(unit, DW_AT_comp_dir, &attribute));
    if (!path || path[0] == '/' || !folder || folder[0] != '/')
        return line_batch_string(batch, path);
    info->scratch.size = 0;
    buffer_printf(&info->scratch, "%s/%s", folder, path + (strncmp(path, "./", 2) == 0 ? 2 : 0));
    return line_batch_string(batch, buffer_text(&info->scratch));
}

static struct source_frame position_at(struct debug_info *info, struct line_batch *batch,
                                       Dwarf_Die *unit, uint64_t address)
{
    Dwarf_Lines *table;
    size_t row_count;
    if (dwarf_getsrclines(unit, &table, &row_count) != 0 && dwarf_hasattr(unit, DW_AT_stmt_list))
        info->index.problem = CORRUPT_DWARF;
    Dwarf_Line *row = dwarf_getsrc_die(unit, address);
    int line = 0;
    struct source_frame frame = { 0 };
    dwarf_lineno(row, &line);
    dwarf_linediscriminator(row, &frame.discriminator);
    frame.line = (uint32_t)line;
    frame.file = source_path(info, batch, unit, dwarf_linesrc(row, NULL, NULL));
    frame.linkage_name = frame.name = line_batch_string(batch, NULL);
    return frame;
}

static struct source_frame position_of_call(struct debug_info *info, struct line_batch *batch,
                                            Dwarf_Die *unit, Dwarf_Die *call)
{
    Dwarf_Files *files = NULL;
    dwarf_getsrcfiles(unit, &files, NULL);
    const char *path = dwarf_filesrc(files, die_number(call, DW_AT_call_file), NULL, NULL);
    return (struct source_frame){ .file = source_path(info, batch, unit, path),
                                  .line = die_number(call, DW_AT_call_line),
                                  .discriminator = die_number(call, CALL_DISCRIMINATOR) };
}

/* GCC describes a function that it split in two as inlined into itself at its own first line. */
static bool is_split_part(Dwarf_Die *call, Dwarf_Die *caller)
{
    return die_declaration(*call).addr == die_declaration(*caller).addr &&
           die_number(call, DW_AT_call_line) == die_number(call, DW_AT_decl_line);
}

/* Naming a function may index more scopes, which moves them, so they are passed by value. */
static struct scope_frames frames_of(struct debug_info *info, struct line_batch *batch, uint32_t id,
                                     struct scope unit)
{
    uint32_t known = map_get(&info->frames_by_scope, id);
    if (known != MAP_ABSENT)
        return info->frames.items[known];
    struct scope scope = info->index.scopes.items[id];
    struct scope caller = info->index.scopes.items[scope.parent];
    bool is_inlined = caller.parent != NO_SCOPE;
    struct scope_frames frames = { is_inlined && is_split_part(&scope.die, &caller.die) };
    if (!frames.is_split_part)
        describe_function(info, batch, &scope.die, &unit, &frames.function);
    if (!frames.is_split_part && is_inlined)
        frames.call = position_of_call(info, batch, &unit.die, &scope.die);
    batch->failed |= !vec_push(&info->frames, frames) ||
                     !map_put(&info->frames_by_scope, id, (uint32_t)info->frames.count - 1);
    return frames;
}

static void resolve(struct debug_info *info, struct line_batch *batch, struct line_lookup *lookup)
{
    uint32_t scope = scope_index_find(&info->index, lookup->address), outermost = scope;
    if (scope == NO_SCOPE)
        return;
    while (info->index.scopes.items[outermost].parent != NO_SCOPE)
        outermost = info->index.scopes.items[outermost].parent;
    struct scope unit = info->index.scopes.items[outermost];

    lookup->first_frame = (uint32_t)batch->frames.count;
    struct source_frame frame = position_at(info, batch, &unit.die, lookup->address);
    if (scope == outermost)
        batch->failed |= !vec_push(&batch->frames, frame);
    for (; scope != outermost; scope = info->index.scopes.items[scope].parent) {
        struct scope_frames frames = frames_of(info, batch, scope, unit);
        if (frames.is_split_part)
            continue;
        frame.linkage_name = frames.function.linkage_name;
        frame.name = frames.function.name;
        frame.declaration_line = frames.function.declaration_line;
        frame.defined_at = frames.function.defined_at;
        batch->failed |= !vec_push(&batch->frames, frame);
        frame = frames.call;
    }
    lookup->frame_count = (uint32_t)batch->frames.count - lookup->first_frame;
}

void debug_info_resolve(struct debug_info *info, struct line_batch *batch,
                        const atomic_bool *cancelled)
{
    bool changed = file_changed(info->fd, &info->opened_as);
    if (!changed && !info->opened)
        open_dwarf(info);
    vec_each(lookup, &batch->lookups)
        if (!changed && info->index.dwarf && !(cancelled && *cancelled))
            resolve(info, batch, lookup);
    map_free(&info->frames_by_scope);
    vec_free(&info->frames);
    batch->problem = info->index.problem;
    if (changed || file_changed(info->fd, &info->opened_as)) {
        batch->lookups.count = 0;
        batch->problem = "it was overwritten before its DWARF could be read";
    }
}
