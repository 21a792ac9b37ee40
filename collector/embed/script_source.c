#include "collector/embed/script_source.h"

#include "collector/embed/source_file.h"
#include "core/base/io.h"

#include <stdio.h>
#include <string.h>

struct script_span {
    string_id file;
    struct line_span lines;
    uint64_t heat;
};

struct reading {
    struct source_file file;
    bool is_readable;
};

struct script_embedding {
    struct builder *builder;
    VEC(struct script_span) spans;
    VEC(struct reading) readings;
    struct map span_by_key, reading_by_file;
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
    map_free(&embedding->embedded.present);
}

static bool widen_span(struct script_embedding *embedding, const struct frame *frame, uint64_t heat)
{
    uint64_t key = pair_key(frame->file, frame->declaration_line);
    uint32_t index = map_get(&embedding->span_by_key, key);
    if (index == MAP_ABSENT) {
        struct script_span span = { frame->file, { frame->declaration_line, frame->line } };
        index = (uint32_t)embedding->spans.count;
        if (!vec_push(&embedding->spans, span) || !map_put(&embedding->span_by_key, key, index))
            return false;
    }
    struct script_span *span = &embedding->spans.items[index];
    span->lines.first_line = MIN(span->lines.first_line, frame->line);
    span->lines.last_line = MAX(span->lines.last_line, frame->line);
    span->heat += heat;
    return true;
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
    if (!suffixes)
        return false;
    if (path[0] == '/')
        return source_file_read(file, origin->view, path, suffixes);
    const char *folders = (const char *)origin->folders.data;
    for (size_t at = 0; !origin->folders.failed && at < origin->folders.size;
         at += strlen(folders + at) + 1) {
        char whole[PATH_MAX];
        if ((size_t)snprintf(whole, sizeof whole, "%s/%s", folders + at, path) < sizeof whole &&
            source_file_read(file, origin->view, whole, suffixes))
            return true;
    }
    return false;
}

/* Returns NULL if the file cannot be read. */
static const struct source_file *file_of(struct script_embedding *embedding,
                                         const struct script_origin *origin, string_id path)
{
    uint32_t index = map_get(&embedding->reading_by_file, path);
    if (index == MAP_ABSENT) {
        index = (uint32_t)embedding->readings.count;
        if (!vec_push(&embedding->readings, (struct reading){ 0 }) ||
            !map_put(&embedding->reading_by_file, path, index)) {
            embedding->builder->failed = true;
            return NULL;
        }
        struct reading *reading = &vec_last(&embedding->readings);
        reading->is_readable =
            read_script(&reading->file, origin, profile_string(embedding->builder->profile, path));
    }
    const struct reading *reading = &embedding->readings.items[index];
    return reading->is_readable ? &reading->file : NULL;
}

static time_t unix_time_of(const struct profile *profile, int64_t monotonic)
{
    return (monotonic - profile_fact_number(profile, FACT_START_MONOTONIC_NS, 0) +
            profile_fact_number(profile, FACT_START_UNIX_NS, 0)) /
           NS_PER_SECOND;
}

void embed_script_source(struct builder *builder, const struct script_files *files,
                         const u64_vec *heat, uint64_t limit)
{
    struct profile *profile = builder->profile;
    SCOPED(script_embedding_free) struct script_embedding embedding = { builder };
    struct embedded_source *embedded = &embedding.embedded;
    builder->failed |= !find_spans(&embedding, heat) || !embedded_source_measure(embedded, profile);
    vec_each(span, &embedding.spans) {
        if (embedded->size >= limit || builder->failed)
            return;
        const struct script_origin *origin = script_files_origin(files, span->file);
        const struct source_file *file = origin ? file_of(&embedding, origin, span->file) : NULL;
        if (!file)
            continue;
        struct source_text row =
            source_file_excerpt(file, span->lines, limit - embedded->size, builder);
        row.file = span->file;
        /* A service keeps running the code that it loaded, whatever is deployed afterwards. */
        if (source_file_is_newer(file, unix_time_of(profile, origin->born)))
            row.flags = SOURCE_NEWER_THAN_BINARY;
        embedded->size += profile_string_size(profile, row.text);
        builder->failed |= row.text && !vec_push(&profile->sources, row);
    }
}
