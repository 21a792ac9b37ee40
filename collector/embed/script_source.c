#include "collector/embed/script_source.h"

#include "collector/embed/source_file.h"
#include "core/base/io.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

/* All that a file declares on one line, which may be both its top-level code and a function. */
struct script_span {
    string_id file;
    struct line_span lines;
    struct line_span function; /* without top-level code; its last line is 0 if there is none */
    uint32_t id;
    string_id name; /* of that function */
    uint64_t heat;
};

struct reading {
    struct source_file file;
    bool is_readable, is_newer;
};

struct script_embedding {
    struct builder *builder;
    const struct script_files *files;
    VEC(struct script_span) spans;
    VEC(struct reading) readings;
    struct map span_by_key, reading_by_file;
    struct map sampled; /* by a span's id and a line */
    struct embedded_source embedded;
};

static void script_embedding_free(struct script_embedding *embedding)
{
    vec_each(reading, &embedding->readings)
        source_file_free(&reading->file);
    vec_free(&embedding->spans);
    vec_free(&embedding->readings);
    map_free(&embedding->span_by_key);
    map_free(&embedding->reading_by_file);
    map_free(&embedding->sampled);
    map_free(&embedding->embedded.present);
}

static void add_line(struct line_span *lines, uint32_t line)
{
    lines->first_line = lines->last_line ? MIN(lines->first_line, line) : line;
    lines->last_line = MAX(lines->last_line, line);
}

static bool widen_span(struct script_embedding *embedding, const struct frame *frame, uint64_t heat)
{
    uint64_t key = pair_key(frame->file, frame->declaration_line);
    uint32_t index = map_get(&embedding->span_by_key, key);
    if (index == MAP_ABSENT) {
        index = (uint32_t)embedding->spans.count;
        struct line_span none = { frame->declaration_line };
        struct script_span span = { frame->file, none, none, index };
        if (!vec_push(&embedding->spans, span) || !map_put(&embedding->span_by_key, key, index))
            return false;
    }
    struct script_span *span = &embedding->spans.items[index];
    add_line(&span->lines, frame->line);
    if (map_get(&embedding->files->top_level, frame->function) == MAP_ABSENT) {
        add_line(&span->function, frame->line);
        span->name = embedding->builder->profile->functions.items[frame->function].plain_name;
    }
    span->heat += heat;
    return map_put(&embedding->sampled, pair_key(index, frame->line), 0);
}

static int compare_spans(const void *left, const void *right)
{
    const struct script_span *a = left, *b = right;
    if (a->heat != b->heat)
        return COMPARE(b->heat, a->heat);
    return COMPARE(pair_key(a->file, a->lines.declaration_line),
                   pair_key(b->file, b->lines.declaration_line));
}

static bool find_spans(struct script_embedding *embedding, const u64_vec *heat)
{
    const struct profile *profile = embedding->builder->profile;
    for (location_id location = 1; location < heat->count; location++) {
        frame_id id = heat->items[location] ? profile->locations.items[location].frame : 0;
        for (; id; id = profile->frames.items[id].inlined_into) {
            const struct frame *frame = &profile->frames.items[id];
            if (frame->line && profile->functions.items[frame->function].flags & FUNCTION_SCRIPT &&
                !widen_span(embedding, frame, heat->items[location]))
                return false;
        }
    }
    vec_sort(&embedding->spans, compare_spans);
    return true;
}

static bool read_script(struct source_file *file, const struct script_origin *origin,
                        const char *path)
{
    const char *const *suffixes = origin->runtime->info->source_suffixes;
    if (!suffixes || !origin->view)
        return false;
    enum { NOBODY = 65534 };
    struct file_view view = *origin->view;
    if (origin->is_public_only)
        view = (struct file_view){ view.root, .uid = NOBODY, .gid = NOBODY };
    if (path[0] == '/')
        return source_file_read(file, &view, path, suffixes);
    const char *folders = (const char *)origin->folders.data;
    for (size_t at = 0; !origin->folders.failed && at < origin->folders.size;
         at += strlen(folders + at) + 1) {
        char whole[PATH_MAX];
        if ((size_t)snprintf(whole, sizeof whole, "%s/%s", folders + at, path) < sizeof whole &&
            source_file_read(file, &view, whole, suffixes))
            return true;
    }
    return false;
}

static time_t unix_time_of(const struct profile *profile, int64_t monotonic)
{
    return (monotonic - profile_fact_number(profile, FACT_START_MONOTONIC_NS, 0) +
            profile_fact_number(profile, FACT_START_UNIX_NS, 0)) /
           NS_PER_SECOND;
}

/* A profile has one text for each path, so everyone who named the path must find that text. */
static bool read_from_all(struct reading *reading, const script_origins *origins,
                          const struct profile *profile, const char *path)
{
    SCOPED(source_file_free) struct source_file other = { 0 };
    const struct buffer *text = &reading->file.text;
    vec_each(origin, origins) {
        struct source_file *file = origin == origins->items ? &reading->file : &other;
        if (!read_script(file, origin, path) || file->text.size != text->size ||
            memcmp(file->text.data, text->data, text->size) != 0)
            return false;
        /* A service keeps running the code that it loaded, whatever is deployed afterwards. */
        reading->is_newer |= source_file_is_newer(file, unix_time_of(profile, origin->born));
    }
    return origins->count > 0;
}

/* Returns NULL if the file cannot be read. */
static const struct reading *reading_of(struct script_embedding *embedding, string_id path)
{
    uint32_t index = map_get(&embedding->reading_by_file, path);
    if (index == MAP_ABSENT) {
        index = (uint32_t)embedding->readings.count;
        if (!vec_push(&embedding->readings, (struct reading){ 0 }) ||
            !map_put(&embedding->reading_by_file, path, index)) {
            embedding->builder->failed = true;
            return NULL;
        }
        const struct profile *profile = embedding->builder->profile;
        const script_origins *origins = script_files_origins(embedding->files, path);
        struct reading *reading = &vec_last(&embedding->readings);
        reading->is_readable =
            origins && read_from_all(reading, origins, profile, profile_string(profile, path));
    }
    const struct reading *reading = &embedding->readings.items[index];
    return reading->is_readable ? reading : NULL;
}

/* A runtime may present the code that initialises a class as a function with the class's name. */
static bool is_class_body(const struct source_file *file, struct line_span lines, const char *name)
{
    enum { MAX_BYTES_BEFORE = 64 << 10 };
    const char *dot = strrchr(name, '.');
    char head[256];
    size_t size = (size_t)snprintf(head, sizeof head, "class %s", dot ? dot + 1 : name);
    if (size >= sizeof head)
        return false;
    const u32_vec *starts = &file->line_starts;
    size_t first = starts->items[MIN(lines.first_line, starts->count - 1)];
    first = MIN(first, starts->items[MIN(lines.declaration_line, starts->count - 1)]);
    const uint8_t *at = file->text.data + first - MIN(first, (size_t)MAX_BYTES_BEFORE);
    const uint8_t *end = file->text.data + starts->items[MIN(lines.last_line, starts->count - 1)];
    while ((at = memmem(at, (size_t)(end - at), head, size))) {
        at += size;
        if (at == end || (!isalnum(*at) && *at != '_'))
            return true;
    }
    return false;
}

/* Top-level code is spread over its file, among constants that may be secret. So it brings only its
 * sampled lines, and empty ones keep those at their numbers. */
static struct source_text excerpt(struct script_embedding *embedding,
                                  const struct script_span *span, const struct source_file *file,
                                  uint64_t max_size)
{
    struct line_span whole = { 0 }, all = span->lines;
    const char *name = profile_string(embedding->builder->profile, span->name);
    if (span->function.last_line && !is_class_body(file, span->function, name)) {
        whole = line_span_with_context(span->function);
        add_line(&all, whole.first_line);
        add_line(&all, whole.last_line);
    }
    struct source_text row = { span->file, all.declaration_line, all.first_line };
    SCOPED(buffer_free) struct buffer text = { 0 };
    const u32_vec *starts = &file->line_starts;
    for (uint32_t line = all.first_line; line <= all.last_line && line < starts->count; line++) {
        const uint8_t *bytes = file->text.data + starts->items[line - 1];
        size_t size = starts->items[line] - starts->items[line - 1];
        bool is_shown = (line >= whole.first_line && line <= whole.last_line) ||
                        map_get(&embedding->sampled, pair_key(span->id, line)) != MAP_ABSENT;
        if (text.size + (is_shown ? size : 1) > max_size)
            return row;
        if (is_shown) {
            buffer_add(&text, bytes, size);
        } else {
            buffer_add_text(&text, "\n");
            row.flags = SOURCE_HAS_GAPS;
        }
    }
    embedding->builder->failed |= text.failed;
    if (text.size)
        row.text = builder_bytes(embedding->builder, text.data, text.size);
    return row;
}

void embed_script_source(struct builder *builder, const struct script_files *files,
                         const u64_vec *heat, uint64_t limit)
{
    struct profile *profile = builder->profile;
    SCOPED(script_embedding_free) struct script_embedding embedding = { builder, files };
    struct embedded_source *embedded = &embedding.embedded;
    builder->failed |= !find_spans(&embedding, heat) || !embedded_source_measure(embedded, profile);
    vec_each(span, &embedding.spans) {
        if (embedded->size >= limit || builder->failed)
            return;
        const struct reading *reading = reading_of(&embedding, span->file);
        if (!reading)
            continue;
        struct source_text row = excerpt(&embedding, span, &reading->file, limit - embedded->size);
        row.flags |= reading->is_newer ? SOURCE_NEWER_THAN_BINARY : 0;
        embedded->size += profile_string_size(profile, row.text);
        builder->failed |= row.text && !vec_push(&profile->sources, row);
    }
}
