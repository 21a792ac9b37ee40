/* LLVM's sample profile, as text. A function's samples are listed by line, counted from its first,
 * with the functions that were inlined into it nested below their calls. Stacks play no part. */
#include "core/base/text.h"
#include "core/formats/export/export.h"
#include "core/query/states/wall_events.h"

#include <ctype.h>
#include <errno.h>

enum { LINE_OFFSET_MASK = 0xffff };

/* A function, an inlined call or a line. It has no padding, since it is interned. */
struct place {
    uint32_t parent; /* an entry; entry 0 is the root */
    uint32_t offset, discriminator;
    string_id name; /* 0 for a line */
};

struct entry {
    struct place place;
    uint32_t depth, first_child, next_sibling;
    int64_t samples, head;
};

struct outline {
    const struct profile *profile;
    struct interner places; /* place n is entry n + 1 */
    VEC(struct entry) entries;
    u32_vec chain;
    int64_t unplaced;
};

static void outline_free(struct outline *o)
{
    interner_free(&o->places);
    vec_free(&o->entries);
    vec_free(&o->chain);
}

/* The format has no quoting. */
static bool can_be_written(const char *name)
{
    if (!name[0] || isdigit((unsigned char)name[0]) || strchr(" #[!", name[0]))
        return false;
    for (size_t length; *name; name += length)
        if (!(length = printable_length(name)))
            return false;
    return true;
}

static bool has_place(const struct profile *profile, const struct frame *frame)
{
    const struct function *function = &profile->functions.items[frame->function];
    return frame->declaration_line && !(function->flags & FUNCTION_UNNAMED) &&
           profile->modules.items[function->module].kind != MODULE_JIT &&
           can_be_written(profile_string(profile, function->linkage_name));
}

/* Clang packs three numbers into a DWARF discriminator, and looks samples up by the first: absent
 * if the low bit is set, else 5 bits, or 12 if the bit after those is set. */
static uint32_t base_discriminator(uint32_t packed)
{
    if (packed & 1)
        return 0;
    uint32_t low = packed >> 1 & 0x1f;
    return packed & 0x40 ? (packed >> 2 & 0xfe0) | low : low;
}

static struct place place_within(uint32_t parent, const struct frame *frame)
{
    return (struct place){ parent, (frame->line - frame->declaration_line) & LINE_OFFSET_MASK,
                           base_discriminator(frame->discriminator) };
}

/* Returns the entry, or 0 when memory runs out. */
static uint32_t count_at(struct outline *o, struct place place, int64_t samples)
{
    uint32_t index = interner_add(&o->places, &place, sizeof place) + 1;
    struct entry entry = { place, o->entries.items[place.parent].depth + 1 };
    if (!index || (index == o->entries.count && !vec_push(&o->entries, entry)))
        return 0;
    o->entries.items[index].samples += samples;
    return index;
}

/* Goes inward for as long as the frames have names and lines. */
static bool count_frame(struct outline *o, frame_id innermost, int64_t samples)
{
    const struct frame *frames = o->profile->frames.items;
    o->chain.count = 0;
    for (frame_id at = innermost; at; at = frames[at].inlined_into)
        if (!vec_push(&o->chain, at))
            return false;
    struct place place = { 0 };
    while (o->chain.count && has_place(o->profile, &frames[vec_last(&o->chain)])) {
        const struct frame *frame = &frames[o->chain.items[--o->chain.count]];
        place.name = o->profile->functions.items[frame->function].linkage_name;
        uint32_t entry = count_at(o, place, samples);
        if (!entry || !frame->line)
            return entry;
        place = place_within(entry, frame);
    }
    if (!place.parent) {
        o->unplaced += samples;
        return true;
    }
    /* A timer does not count calls. Time in the prologue is the nearest thing to that. */
    o->entries.items[place.parent].head += place.offset == 0 ? samples : 0;
    return count_at(o, place, samples);
}

static frame_id frame_of_row(const struct profile *profile, const struct samples *samples,
                             size_t row)
{
    return profile->locations.items[profile->stacks.items[samples->stack[row]].location].frame;
}

static bool count_samples(struct outline *o, const struct samples *samples)
{
    SCOPED(free_pointer) int64_t *by_frame = calloc(o->profile->frames.count, sizeof *by_frame);
    if (!by_frame || !vec_resize(&o->entries, 1))
        return false;
    bool is_counted = profile_counts_samples(o->profile);
    for (size_t row = 0; row < samples->rows; row++)
        by_frame[frame_of_row(o->profile, samples, row)] +=
            is_counted ? samples_count_at(samples, row) : MAX(samples->weight[row], 0);
    for (frame_id id = 0; id < o->profile->frames.count; id++)
        if (by_frame[id] && !count_frame(o, id, by_frame[id]))
            return false;
    return true;
}

/* The hottest function first, and in one its lines and then its inlined calls. */
static int compare_entries(const void *left, const void *right, void *entries)
{
    const struct entry *a = (const struct entry *)entries + *(const uint32_t *)left;
    const struct entry *b = (const struct entry *)entries + *(const uint32_t *)right;
    int order = COMPARE(a->place.parent, b->place.parent);
    order = order || a->place.parent ? order : COMPARE(b->samples, a->samples);
    order = order ? order : COMPARE(a->place.name != 0, b->place.name != 0);
    order = order ? order
                  : COMPARE(pair_key(a->place.offset, a->place.discriminator),
                            pair_key(b->place.offset, b->place.discriminator));
    return order ? order : COMPARE(a, b);
}

static bool link_entries(struct outline *o)
{
    struct entry *entries = o->entries.items;
    SCOPED(vec_release) u32_vec order = { 0 };
    for (uint32_t index = 1; index < o->entries.count; index++)
        if (!vec_push(&order, index))
            return false;
    if (order.count)
        qsort_r(order.items, order.count, sizeof *order.items, compare_entries, entries);
    while (order.count) {
        uint32_t index = order.items[--order.count];
        struct entry *parent = &entries[entries[index].place.parent];
        entries[index].next_sibling = parent->first_child;
        parent->first_child = index;
    }
    return true;
}

static void write_entry(const struct profile *profile, const struct entry *entry, struct sink *out)
{
    const struct place *place = &entry->place;
    for (uint32_t depth = 1; depth < entry->depth; depth++)
        sink_char(out, ' ');
    if (place->parent) {
        sink_text(out, decimal_text(place->offset, 0).text);
        sink_text(out, place->discriminator ? "." : "");
        sink_text(out, place->discriminator ? decimal_text(place->discriminator, 0).text : "");
        sink_text(out, ": ");
    }
    sink_text(out, profile_string(profile, place->name));
    sink_text(out, place->name ? ":" : "");
    sink_text(out, decimal_text(entry->samples, 0).text);
    sink_text(out, place->parent ? "" : ":");
    sink_text(out, place->parent ? "" : decimal_text(entry->head, 0).text);
    sink_char(out, '\n');
}

static bool write_llvm(const struct export_job *job, struct sink *out)
{
    SCOPED(outline_free) struct outline o = { job->extract };
    if (!count_samples(&o, &job->tree.event->samples) || !link_entries(&o))
        return false;
    const struct entry *entries = o.entries.items;
    for (uint32_t at = entries[0].first_child; at;) {
        write_entry(job->extract, &entries[at], out);
        uint32_t next = entries[at].first_child;
        for (; at && !next; at = entries[at].place.parent)
            next = entries[at].next_sibling;
        at = next;
    }
    if (o.unplaced) {
        sink_text(out, "# Samples left out, in code without debug info: ");
        sink_text(out, decimal_text(o.unplaced, 0).text);
        sink_char(out, '\n');
    }
    return true;
}

/* Clang refuses a file without a function. */
static bool refuse_without_lines(struct export_job *job, const struct profile *profile,
                                 struct error *err)
{
    (void)profile;
    SCOPED(outline_free) struct outline o = { job->extract };
    if (!count_samples(&o, &job->tree.event->samples))
        return error_no_memory(err);
    return o.entries.count > 1 ||
           error_set(err, EINVAL,
                     "no selected sample is in a function whose first line is known, which an llvm "
                     "profile counts from; record a build with -g, or with clang's "
                     "-gline-tables-only -fdebug-info-for-profiling");
}

const struct exporter llvm_exporter = {
    .name = "llvm",
    .prepare = refuse_without_lines,
    .write = write_llvm,
    .suffix = ".prof",
    .media_type = "text/plain; charset=utf-8",
    .needs_extract = true,
    .needs_samples = true,
};
