#include "collector/host/saved_kernel.h"

#include "collector/proc/file_view.h"
#include "collector/symbols/elf/elf_file.h"
#include "core/base/io.h"

#include <limits.h>
#include <stdio.h>

/* Old perf lets the last module run to the end of memory. */
enum { MAX_MODULE_SIZE = 128 << 20, MODULE_HEAD_SIZE = 4096 };

static void add_piece(struct jit_table *table, const struct mapping_record *mapping,
                      const char *name)
{
    uint64_t size = MIN(mapping->size, MIN((uint64_t)MAX_MODULE_SIZE, UINT64_MAX - mapping->start));
    jit_table_add(table, (struct jit_symbol){ mapping->start, size, 0,
                                              jit_table_text(table, name, strlen(name)) });
}

/* From a path such as /lib/modules/…/snd-pcm.ko.xz to the name in kallsyms, [snd_pcm]. */
static void add_module(struct saved_kernel *kernel, const struct mapping_record *mapping)
{
    char name[80];
    const char *file = path_basename(mapping->path);
    file += file[0] == '[';
    snprintf(name, sizeof name, "[%.*s]", (int)MIN(strcspn(file, ".]"), sizeof name - 3), file);
    for (char *dash = name; (dash = strchr(dash, '-'));)
        *dash = '_';
    add_piece(&kernel->modules, mapping, name);
}

void saved_kernel_add(struct saved_kernel *kernel, const struct record *record)
{
    const struct mapping_record *mapping = &record->mapping;
    size_t stem = strlen(KERNEL_PATH) - 1;
    if (record->kind == RECORD_KERNEL_SYMBOL) {
        add_piece(&kernel->generated, mapping, mapping->path);
    } else if (strncmp(mapping->path, KERNEL_PATH, stem) != 0 || !mapping->path[stem]) {
        add_module(kernel, mapping);
    } else if (!kernel->anchor[0]) {
        /* [kernel.kallsyms]_text, or in the oldest files [kernel.kallsyms._text] */
        const char *anchor = mapping->path + stem + 1;
        snprintf(kernel->anchor, sizeof kernel->anchor, "%.*s", (int)strcspn(anchor, "]"), anchor);
        kernel->anchor_address = mapping->file_offset;
        kernel->build_id = mapping->build_id;
    }
}

/* Returns 0 if the kallsyms lacks the anchor, or hides its addresses. */
static uint64_t find_anchor(const struct saved_kernel *kernel, struct buffer *kallsyms)
{
    char ending[sizeof kernel->anchor + 2];
    snprintf(ending, sizeof ending, " %s\n", kernel->anchor);
    const char *text = buffer_text(kallsyms), *line = strstr(text, ending);
    while (line && line > text && line[-1] != '\n')
        line--;
    return line ? strtoull(line, NULL, 16) : 0;
}

static struct build_id running_build_id(void)
{
    SCOPED(buffer_free) struct buffer notes = { 0 };
    if (!read_file(&notes, "/sys/kernel/notes"))
        return (struct build_id){ 0 };
    for (struct cursor in = cursor_over(notes.data, notes.size); cursor_left(&in);) {
        uint64_t name_size = cursor_u32(&in), size = cursor_u32(&in), type = cursor_u32(&in);
        const uint8_t *name = cursor_bytes(&in, (name_size + 3) & ~UINT64_C(3));
        const uint8_t *bytes = cursor_bytes(&in, (size + 3) & ~UINT64_C(3));
        if (bytes && type == NT_GNU_BUILD_ID && name_size == 4 && memcmp(name, "GNU", 4) == 0)
            return build_id_of_bytes(bytes, size);
    }
    return (struct build_id){ 0 };
}

/* This and the next return the anchor's address in the kallsyms that they read, or 0. */
static uint64_t read_cached(const struct saved_kernel *kernel, struct buffer *kallsyms,
                            const char *folder, const char *below)
{
    /* Before perf 4.8 the build ID named the file itself. */
    static const char *const names[] = { "/kallsyms", "" };
    char id[BUILD_ID_TEXT_SIZE], path[PATH_MAX];
    for (size_t i = 0; folder && kernel->build_id.size && i < COUNT_OF(names); i++) {
        snprintf(path, sizeof path, "%s%s/" KERNEL_PATH "/%s%s", folder, below,
                 build_id_text(&kernel->build_id, id), names[i]);
        SCOPED(close_fd) int fd = file_view_open(NULL, path);
        kallsyms->size = 0;
        if (fd >= 0 && read_all(fd, kallsyms))
            return find_anchor(kernel, kallsyms);
    }
    return 0;
}

/* Without a build ID, the recording must be from this boot: the same host, release and load
 * address. */
static uint64_t read_running(const struct saved_kernel *kernel, bool is_this_system,
                             struct buffer *kallsyms)
{
    struct build_id running = running_build_id();
    bool has_id = kernel->build_id.size;
    if (!(has_id ? build_id_equal(&running, &kernel->build_id) : is_this_system) ||
        !read_file(kallsyms, "/proc/kallsyms"))
        return 0;
    uint64_t anchor = find_anchor(kernel, kallsyms);
    return has_id || anchor == kernel->anchor_address ? anchor : 0;
}

static bool load_symbols(struct saved_kernel *kernel, const struct search_paths *paths,
                         bool is_this_system, struct kernel_symbols *symbols)
{
    SCOPED(buffer_free) struct buffer cached = { 0 }, running = { 0 };
    struct buffer *chosen = &cached;
    uint64_t anchor = read_cached(kernel, &cached, paths->perf_cache, "");
    if (!anchor)
        anchor = read_cached(kernel, &cached, paths->symfs, "/.debug");
    /* perf keeps the first kallsyms that it saw of a kernel, whose modules may have moved since. */
    uint64_t own = !anchor || kernel->modules.symbols.count
                       ? read_running(kernel, is_this_system, &running)
                       : 0;
    if (own && (!anchor || own == kernel->anchor_address)) {
        chosen = &running;
        anchor = own;
    }
    kernel->slide = anchor - kernel->anchor_address;
    return !anchor || kernel_symbols_parse(symbols, buffer_text(chosen), "");
}

void saved_kernel_load(struct saved_kernel *kernel, const struct search_paths *paths,
                       bool is_this_system, struct kernel_symbols *symbols, struct builder *builder)
{
    if (!kernel->anchor_address)
        builder_notice(builder, "kallsyms",
                       "Kernel frames have no names, because the recording does not say where the "
                       "kernel was loaded.",
                       "Record as root, with kernel.kptr_restrict at 0 or 1.");
    else if (!load_symbols(kernel, paths, is_this_system, symbols))
        builder->failed = true;
    else if (!symbols->symbols.count)
        builder_notice(builder, "kallsyms",
                       "Kernel frames have no names, because no kallsyms of the recording's kernel "
                       "can be read here.",
                       "Run `hearth import` as root where the recording was made, or unpack `perf "
                       "archive`'s file into ~/.debug.");
}

/* Modules are placed independently, so a kallsyms is valid only for one that it lists at the same
 * address. */
static struct kernel_place place_in_module(const struct kernel_symbols *symbols, const char *name,
                                           const struct jit_symbol *module, uint64_t address)
{
    struct kernel_place place = kernel_symbols_place(symbols, address);
    bool same = place.module && strcmp(place.module, name) == 0 &&
                address - place.offset - module->start < MODULE_HEAD_SIZE;
    /* No function has this offset, so the placeholder's location differs from all of theirs. */
    return same ? place : (struct kernel_place){ name, NULL, UINT32_MAX };
}

struct kernel_place saved_kernel_place(const struct saved_kernel *kernel,
                                       const struct kernel_symbols *symbols, uint64_t address)
{
    const struct jit_symbol *piece = jit_table_find(&kernel->generated, address, 0, 0);
    if (piece) {
        const char *name = jit_table_string(&kernel->generated, piece->name);
        /* Offsets must differ between functions, and must not be addresses. */
        return (struct kernel_place){ "[bpf]", name,
                                      pair_key(piece->name, (uint32_t)(address - piece->start)) };
    }
    struct kernel_place place = kernel_symbols_place(symbols, address + kernel->slide);
    if (place.module && strcmp(place.module, KERNEL_PATH) == 0)
        return place;
    piece = jit_table_find(&kernel->modules, address, 0, 0);
    return piece ? place_in_module(symbols, jit_table_string(&kernel->modules, piece->name), piece,
                                   address)
                 : (struct kernel_place){ 0 };
}

void saved_kernel_free(struct saved_kernel *kernel)
{
    jit_table_free(&kernel->modules);
    jit_table_free(&kernel->generated);
}
