#include "collector/live/rotation.h"

#include "collector/embed/embed.h"
#include "collector/live/forgetting.h"
#include "collector/live/segment_copy.h"
#include "core/base/io.h"
#include "core/base/oom.h"

#include <string.h>

enum { LINES_WAIT_MS = 20, SPARE_NAME_BYTES = 2 << 20 };
/* After this long the ingest waits for the lines, which new samples could otherwise keep busy. */
static const int64_t max_overdue_ns = 10 * NS_PER_SECOND;
static const int64_t least_clock_step_ns = NS_PER_MS;

struct rotation {
    const struct rotation_options *options;
    struct rotation_parts parts;
    struct mailbox mailbox;
    int64_t start, due;  /* record times, of the current segment */
    int64_t unix_offset; /* from a record time to the time of day */
    size_t lasting_facts, carried_notices;
    size_t needed_name_bytes; /* after the first segment with the current names, or 0 */
    uint64_t failed_allocations;
};

/* A reading that was interrupted could pass for a step, so it is bracketed. Only a step changes the
 * offset, so that segments otherwise touch exactly. */
static void follow_wall_clock(struct rotation *rotation)
{
    int64_t before = monotonic_ns(), unix_ns = unix_ns_now(), after = monotonic_ns();
    if (rotation->unix_offset < unix_ns - after - least_clock_step_ns ||
        rotation->unix_offset > unix_ns - before + least_clock_step_ns)
        rotation->unix_offset = unix_ns - after;
}

static void post_segment(struct rotation *rotation, int64_t end)
{
    const struct rotation_parts *parts = &rotation->parts;
    follow_wall_clock(rotation);
    struct segment_request request = { .start = rotation->start - parts->origin,
                                       .duration = end - rotation->start,
                                       .start_monotonic_ns = rotation->start,
                                       .start_unix_ns = rotation->start + rotation->unix_offset,
                                       .old_notices = rotation->carried_notices,
                                       .labeller = parts->labeller };
    struct profile *segment =
        parts->builder->failed ? NULL : segment_copy(parts->builder->profile, &request);
    if (segment)
        mailbox_put(&rotation->mailbox, segment);
    else
        mailbox_close(&rotation->mailbox, MAILBOX_FAILED);
}

struct rotation *rotation_new(const struct rotation_options *options, struct rotation_parts parts)
{
    struct rotation *rotation = malloc(sizeof *rotation);
    if (!rotation)
        return NULL;
    struct profile *profile = parts.builder->profile;
    *rotation = (struct rotation){ .options = options,
                                   .parts = parts,
                                   .mailbox = MAILBOX_INIT,
                                   .start = parts.origin,
                                   .due = parts.origin + options->first_ns,
                                   .lasting_facts = profile->facts.count };
    vec_each(event, &profile->events)
        event->columns |= parts.labeller ? SAMPLE_LABELS : 0;
    if (options->begins_empty)
        post_segment(rotation, parts.origin);
    return rotation;
}

void rotation_free(struct rotation *rotation)
{
    if (rotation)
        profile_free(rotation->mailbox.profile);
    free(rotation);
}

struct mailbox *rotation_mailbox(struct rotation *rotation)
{
    return &rotation->mailbox;
}

static void end_segment(struct rotation *rotation, int64_t time)
{
    const struct rotation_parts *parts = &rotation->parts;
    ingest_end_segment(parts->ingest, (uint64_t)rotation->start, (uint64_t)time);
    unrecorded_notice_hidden(parts->unrecorded);
    if (oom_process_count() != rotation->failed_allocations)
        notice_out_of_memory(parts->builder);
    rotation->failed_allocations = oom_process_count();
    struct embed_request request = { .limits.source = rotation->options->source_bytes,
                                     .provider = ingest_module_provider(parts->ingest),
                                     .scripts = ingest_script_files(parts->ingest) };
    if (!parts->builder->failed)
        embed_code_and_source(parts->builder, &request);
    post_segment(rotation, time);
}

/* The others are added again to each segment that they are true of. */
static bool is_lasting_notice(const char *kind, enum forgetting scope)
{
    static const char *const passing[] = { "jit", "out_of_memory", (NOTICE_UNRECORDED "programs"),
                                           NOTICE_UNKNOWN_RUNTIME, NOTICE_UNREADABLE_RUNTIME };
    for (size_t i = 0; i < COUNT_OF(passing); i++)
        if (strcmp(kind, passing[i]) == 0)
            return false;
    return scope != FORGET_NAMES || strcmp(kind, "module") != 0;
}

static void carry_description(struct rotation *rotation, struct old_rows *old,
                              enum forgetting scope)
{
    const struct profile *profile = rotation->parts.builder->profile;
    copy_table(&old->copier, TABLE_EVENTS);
    for (size_t row = 0; row < rotation->lasting_facts; row++)
        copy_row(&old->copier, TABLE_FACTS, &old->profile->facts.items[row]);
    vec_each(notice, &old->profile->notices)
        if (is_lasting_notice(profile_string(profile, copy_string(&old->copier, notice->kind)),
                              scope))
            copy_row(&old->copier, TABLE_NOTICES, notice);
    rotation->carried_notices = profile->notices.count;
}

static void forget(struct rotation *rotation, enum forgetting scope)
{
    const struct rotation_parts *parts = &rotation->parts;
    SCOPED(old_rows_free) struct old_rows old = { 0 };
    if (parts->builder->failed || !old_rows_take(&old, parts->builder, scope))
        return;
    carry_description(rotation, &old, scope);
    unrecorded_carry_over(parts->unrecorded, &old.copier);
    if (parts->labeller)
        labeller_begin_segment(parts->labeller);
    ingest_carry_over(parts->ingest, scope, &old.copier);
}

static size_t name_bytes(const struct profile *p)
{
    return interner_memory(&p->strings) + p->functions.count * sizeof(struct function) +
           p->frames.count * sizeof(struct frame) + p->locations.count * sizeof(struct location);
}

static bool have_names_outgrown(struct rotation *rotation)
{
    size_t bytes = name_bytes(rotation->parts.builder->profile);
    if (!rotation->needed_name_bytes)
        rotation->needed_name_bytes = bytes;
    return bytes > 2 * rotation->needed_name_bytes + SPARE_NAME_BYTES;
}

static void wait_for_all_lines(struct ingest *ingest)
{
    while (!ingest_poll(ingest, LINES_WAIT_MS))
        continue;
}

void rotation_poll(struct rotation *rotation, int64_t time)
{
    const struct rotation_options *options = rotation->options;
    struct ingest *ingest = rotation->parts.ingest;
    if (time < rotation->due)
        return;
    bool has_lines = ingest_poll(ingest, LINES_WAIT_MS);
    if (!has_lines && options->waits_for_lines) {
        if (time - rotation->due < max_overdue_ns)
            return;
        wait_for_all_lines(ingest);
        has_lines = true;
    }
    end_segment(rotation, time);
    bool forgets_names = have_names_outgrown(rotation) && has_lines;
    forget(rotation, forgets_names ? FORGET_NAMES : FORGET_SEGMENT);
    if (forgets_names)
        rotation->needed_name_bytes = 0;
    if (has_lines)
        ingest_release_unused(ingest, options->source_bytes != 0);
    rotation->start = time;
    /* A late cut keeps to the schedule, unless that would leave a very short segment. */
    bool is_very_late = time - rotation->due > options->every_ns / 2;
    rotation->due = (is_very_late ? time : rotation->due) + options->every_ns;
}

void rotation_finish(struct rotation *rotation, int64_t time)
{
    struct ingest *ingest = rotation->parts.ingest;
    ingest_finish(ingest);
    if (!ingest_poll(ingest, LINES_WAIT_MS) && rotation->options->waits_for_lines)
        wait_for_all_lines(ingest);
    end_segment(rotation, time);
    mailbox_close(&rotation->mailbox, MAILBOX_CLOSED);
}
