#include "core/formats/import/perf_script/perf_script.h"

#include "core/base/text.h"
#include "core/formats/import/importer.h"
#include "core/formats/import/parts.h"
#include "core/formats/import/perf_script/chain.h"
#include "core/formats/import/perf_script/layout.h"
#include "core/formats/import/stray_lines.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

/* What an event's samples have had so far. A sample that differs is damaged or truncated. */
struct event_shape {
    unsigned has;
    bool has_frames, has_modules, has_samples;
};

/* The sample whose lines are being read. */
struct pending {
    bool open, frame_is_inline;
    bool seems_ended;   /* by a blank line or the like, though more frames may come */
    bool double_spaced; /* a blank line came before its first frame */
    uint64_t offset;
    uint32_t event;
    struct sample sample;
};

struct reader {
    struct builder builder;
    struct text_reader text;
    struct layout layout;
    struct chain chain;
    struct pending pending;
    struct map event_by_name, process_by_pid;
    struct map unit_by_event;       /* from name to unit, where the header states one */
    VEC(struct event_shape) shapes; /* by event */
    struct preamble preamble;
    uint64_t first_rejoined_line;
    bool ends_unterminated;
};

static void reader_free(struct reader *r)
{
    builder_free(&r->builder);
    text_close(&r->text);
    chain_free(&r->chain);
    map_free(&r->event_by_name);
    map_free(&r->process_by_pid);
    map_free(&r->unit_by_event);
    vec_free(&r->shapes);
}

static bool in_open_chain(const struct reader *r)
{
    return r->pending.open && !r->pending.frame_is_inline && !r->pending.seems_ended;
}

static bool last_frame_has_module(const struct chain *chain)
{
    return chain->links.count && chain->known.items[vec_last(&chain->links).known].has_module;
}

static bool end_sample(struct reader *r, struct error *err)
{
    if (!r->pending.open)
        return true;
    struct event_shape *shape = &r->shapes.items[r->pending.event];
    shape->has_samples = true;
    shape->has_frames |= r->chain.links.count > 0;
    shape->has_modules |= last_frame_has_module(&r->chain);
    r->pending.open = false;
    r->pending.sample.stack = chain_take_stack(&r->chain);
    return import_sample(&r->builder, r->pending.event, &r->pending.sample, err);
}

/* The rows of hearth's --wall events are intervals, whose weights are their lengths. */
static bool has_intervals(const char *event)
{
    return strcmp(event, EVENT_WALL_TIME) == 0 || strcmp(event, EVENT_OFF_CPU) == 0;
}

const char *perf_script_implied_unit(const char *event)
{
    bool is_clock = starts_with(event, "cpu-clock") || starts_with(event, "task-clock") ||
                    starts_with(event, "offcpu-time");
    return is_clock || has_intervals(event) ? UNIT_NANOSECONDS : UNIT_COUNT;
}

/* Raises the event's decimals to those of the number, if needed. Returns false if a weight
 * overflows. */
static bool scale_weight(struct event *event, struct substring number, int64_t *weight)
{
    enum { MAX_DECIMALS = 18 };
    const char *point = memchr(number.text, '.', number.length), *end = number.text + number.length;
    size_t decimals = point ? (size_t)(end - point - 1) : 0;
    bool overflows = decimals > MAX_DECIMALS;
    *weight = 0;
    for (const char *at = number.text; at < end; at++)
        if (*at != '-' && *at != '.')
            overflows |= __builtin_mul_overflow(*weight, 10, weight) ||
                         __builtin_add_overflow(*weight, *at - '0', weight);
    for (; decimals < event->decimals; decimals++)
        overflows |= __builtin_mul_overflow(*weight, 10, weight);
    int64_t *old = event->samples.weight;
    for (; !overflows && event->decimals < decimals; event->decimals++)
        for (size_t row = 0; row < event->samples.rows; row++)
            overflows |= __builtin_mul_overflow(old[row], 10, &old[row]);
    if (!overflows && number.text[0] == '-')
        *weight = -*weight;
    return !overflows;
}

static struct substring trace_of(const struct sample_line *line)
{
    const char *start = skip_blanks(line->rest),
               *end = line->frame ? line->frame : start + strlen(start);
    while (end > start && is_blank(end[-1]))
        end--;
    bool may_be_tracepoint =
        line->has & HAS_EVENT && memchr(line->event.text, ':', line->event.length);
    return (struct substring){ start, may_be_tracepoint ? (size_t)(end - start) : 0 };
}

static bool find_event(struct reader *r, const struct sample_line *line, uint32_t *event,
                       struct error *err)
{
    string_id id = line->has & HAS_EVENT
                       ? builder_bytes(&r->builder, line->event.text, line->event.length)
                       : builder_string(&r->builder, "samples");
    *event = map_get(&r->event_by_name, id);
    if (*event != MAP_ABSENT)
        return true;
    const char *name = profile_string(r->builder.profile, id);
    uint32_t columns = (line->has & HAS_TIME ? SAMPLE_TIME : 0) |
                       (line->has & HAS_CPU ? SAMPLE_CPU : 0) |
                       (line->has & (HAS_COMM | HAS_TID) ? SAMPLE_THREAD : 0) |
                       (trace_of(line).length ? SAMPLE_FIELDS : 0);
    string_id stated = map_get(&r->unit_by_event, id);
    const char *unit = stated == MAP_ABSENT ? perf_script_implied_unit(name)
                                            : profile_string(r->builder.profile, stated);
    if (!(line->has & HAS_PERIOD))
        unit = UNIT_COUNT;
    if (has_intervals(name)) {
        import_note_uncounted(&r->builder, "interval");
        columns |= line->has & HAS_PERIOD && line->has & HAS_TIME ? SAMPLE_DURATION : 0;
    }
    if (!import_event(&r->builder, name, unit, columns, event, err))
        return false;
    if (!map_put(&r->event_by_name, id, *event) ||
        !vec_push(&r->shapes, (struct event_shape){ line->has }))
        return error_no_memory(err);
    return true;
}

static bool has_begun(const struct reader *r)
{
    return r->shapes.count;
}

/* An unparsable line is a title if it is above the data, and truncation if it is the unfinished
 * last line. Anywhere else it is an error. */
static bool skip_or_reject(struct reader *r, const char *expected, struct error *err)
{
    if (!has_begun(r)) {
        preamble_add(&r->preamble, r->text.number, r->text.line);
        return true;
    }
    if (!r->text.unterminated)
        return refuse_line(&r->text, expected, err);
    bool truncates_chain = in_open_chain(r);
    import_mark_truncated(r->builder.profile, truncates_chain ? r->pending.offset : r->text.offset);
    r->pending.open &= !truncates_chain;
    return true;
}

/* A thread's name may be empty, and may end in what looks like a tid. */
static bool has_same_fields(unsigned a, unsigned b)
{
    return !((a ^ b) & ~(unsigned)(HAS_COMM | HAS_TID));
}

static bool begin_sample(struct reader *r, const struct sample_line *line, struct error *err)
{
    uint32_t event;
    if (!end_sample(r, err))
        return false;
    bool lost_event =
        has_begun(r) && !(line->has & HAS_EVENT) && r->shapes.items[0].has & HAS_EVENT;
    if (!lost_event && !find_event(r, line, &event, err))
        return error_prefix(err, "line %" PRIu64, r->text.number);
    if (lost_event || !has_same_fields(line->has, r->shapes.items[event].has))
        return skip_or_reject(r, "a sample with the same fields as those above", err);
    struct sample sample = { .weight = 1, .time = line->time, .cpu = line->cpu };
    if (line->has & HAS_PERIOD &&
        !scale_weight(&r->builder.profile->events.items[event], line->period, &sample.weight))
        return refuse_line(&r->text, "a period that fits in 63 bits", err);
    sample.duration = import_time(MAX(sample.weight, 0));
    if (line->has & (HAS_COMM | HAS_TID)) {
        struct thread thread = { .tid = line->tid };
        thread.name = line->has & HAS_COMM
                          ? builder_bytes(&r->builder, line->comm.text, line->comm.length)
                          : 0;
        sample.thread = import_thread(&r->builder, &r->process_by_pid, line->pid, thread);
    }
    struct substring trace = trace_of(line);
    sample.fields = trace.length ? builder_bytes(&r->builder, trace.text, trace.length) : 0;
    r->pending = (struct pending){ .open = true,
                                   .frame_is_inline = line->frame,
                                   .offset = r->text.offset,
                                   .event = event,
                                   .sample = sample };
    r->chain.links.count = 0;
    if (line->frame)
        chain_add(&r->chain, line->frame, true);
    return true;
}

static bool add_frame(struct reader *r, struct error *err)
{
    if (!r->pending.open && !r->layout.is_bare)
        return skip_or_reject(r, "a sample's first line", err);
    if (!r->pending.open && !begin_sample(r, &(struct sample_line){ .rest = "" }, err))
        return false;
    /* What looked like a frame on the sample's line was a data address. */
    if (r->pending.frame_is_inline)
        r->chain.links.count = 0;
    if (r->pending.seems_ended && !r->chain.links.count)
        r->pending.double_spaced = true;
    else if (r->pending.seems_ended && !r->pending.double_spaced && !r->first_rejoined_line)
        r->first_rejoined_line = r->text.number;
    r->pending.frame_is_inline = r->pending.seems_ended = false;
    chain_add(&r->chain, r->text.line, false);
    if (!import_check_depth(r->chain.links.count, err))
        return error_prefix(err, "line %" PRIu64, r->text.number);
    return true;
}

static void read_comment(struct reader *r, const char *line)
{
    static const struct {
        const char *label, *key, *prefix;
    } facts[] = {
        { "# hostname : ", FACT_HOST, "" },
        { "# os release : ", FACT_KERNEL, "" },
        { "# arch : ", FACT_ARCH, "" },
        { "# cmdline : ", FACT_COMMAND, "" },
        { "# perf version : ", FACT_RECORDER, "perf " },
        { PERF_SCRIPT_ENTRY_LABEL, FACT_SAMPLE_IS, "" },
    };
    const char *event = after_prefix(line, PERF_SCRIPT_UNIT_LABEL);
    const char *colon = event ? strstr(event, " : ") : NULL;
    if (colon)
        r->builder.failed |=
            !map_put(&r->unit_by_event, builder_bytes(&r->builder, event, (size_t)(colon - event)),
                     builder_string(&r->builder, colon + strlen(" : ")));
    for (size_t i = 0; i < COUNT_OF(facts) && !has_begun(r); i++) {
        char text[4096];
        if (!starts_with(line, facts[i].label))
            continue;
        snprintf(text, sizeof text, "%s%s", facts[i].prefix, line + strlen(facts[i].label));
        builder_fact_text(&r->builder, facts[i].key, text);
    }
}

static bool read_record(struct reader *r, const struct sample_line *line, struct error *err)
{
    static const char lost[] = "PERF_RECORD_LOST lost ";
    if (starts_with(line->rest, lost)) {
        int64_t amount = strtoll(line->rest + strlen(lost), NULL, 10);
        builder_loss(&r->builder, (struct loss){ .amount = amount, .kind = LOSS_SAMPLES });
    }
    return end_sample(r, err);
}

static bool frame_follows(const struct reader *r)
{
    return r->text.used < r->text.text.size && r->text.text.data[r->text.used] == '\t';
}

/* With neither a time nor an event, a sample's line has a frame on it or under it. */
static bool begins_bare_sample(struct reader *r, const struct sample_line *line)
{
    if (line->frame)
        return true;
    if (has_begun(r))
        return !r->pending.open && line->has == r->shapes.items[0].has;
    return frame_follows(r);
}

/* Without a time, a title such as "Notes:" needs more to be a sample, and so does a frame whose
 * symbol has a colon. */
static bool begins_untimed_sample(const struct reader *r, const struct sample_line *line)
{
    const char *text = r->text.line;
    if (!layout_accepts(&r->layout, line))
        return false;
    if (!has_begun(r))
        return line->frame || line->has & (HAS_TID | HAS_CPU | HAS_PERIOD) || frame_follows(r);
    return !in_open_chain(r) || line->frame || !begins_with_address(text) || !ends_with(text, ")");
}

/* Reads a line that is not blank, not an indented frame, and not a sample with a time. */
static bool read_other_line(struct reader *r, const struct sample_line *sample, struct error *err)
{
    const char *line = r->text.line;
    struct source_line source;
    if (is_trailing_line(line)) {
        r->pending.seems_ended = true;
    } else if (is_perf_message(line)) {
        keep_perf_message(&r->builder, line);
    } else if (begins_untimed_sample(r, sample)) {
        return begin_sample(r, sample, err);
    } else if (r->pending.open && !r->pending.frame_is_inline && begins_with_address(line) &&
               (!r->pending.seems_ended || ends_with(line, ")"))) {
        return add_frame(r, err);
    } else if (r->pending.open && r->chain.links.count && parse_source_line(line, &source)) {
        chain_set_source(&r->chain, &source);
        r->pending.seems_ended = false;
    } else {
        return r->layout.is_bare && begins_bare_sample(r, sample)
                   ? begin_sample(r, sample, err)
                   : skip_or_reject(r, "a sample or a frame", err);
    }
    return true;
}

static bool read_line(struct reader *r, struct error *err)
{
    const char *line = r->text.line;
    if (line[0] == '\t' && begins_with_address(line))
        return add_frame(r, err);
    if (!line[0]) {
        r->pending.seems_ended |= !r->text.unterminated;
        return !r->layout.is_bare || r->pending.frame_is_inline || end_sample(r, err);
    }
    struct sample_line sample = parse_sample_line(line, !r->layout.lacks_tids);
    if (line[0] == '#' && !(sample.has & HAS_TIME && sample.has & (HAS_TID | HAS_EVENT))) {
        read_comment(r, line);
        return true;
    }
    if (sample.is_record)
        return read_record(r, &sample, err);
    return sample.has & HAS_TIME ? begin_sample(r, &sample, err) : read_other_line(r, &sample, err);
}

/* Whether the file's last line, which has no ending, is only the start of a line. */
static bool ends_in_part_of_line(const struct reader *r)
{
    const struct event_shape *shape = &r->shapes.items[r->pending.event];
    const struct chain *chain = &r->chain;
    if (!chain->links.count)
        return shape->has_samples ? shape->has_frames : r->shapes.items[0].has_frames;
    const struct chain_link *last = &vec_last(&chain->links);
    bool had_modules =
        shape->has_modules || chain->known.items[chain->links.items[0].known].has_module;
    return had_modules && !last_frame_has_module(chain) && !last->inlined;
}

/* A chain that lost its last lines has a root that was previously seen only as a callee. */
static bool ends_in_callee(const struct profile *profile, stack_id stack, size_t stacks_before)
{
    while (profile->stacks.items[stack].caller)
        stack = profile->stacks.items[stack].caller;
    for (size_t id = 1; stack >= stacks_before && id < stacks_before; id++)
        if (profile->stacks.items[id].location == profile->stacks.items[stack].location)
            return true;
    return false;
}

static void warn_at(struct reader *r, const char *kind, const char *before, uint64_t place,
                    const char *after)
{
    char text[256];
    snprintf(text, sizeof text, "%s %" PRIu64 "%s", before, place, after);
    builder_notice(&r->builder, kind, text, "");
}

static bool end_file(struct reader *r, struct error *err)
{
    struct profile *profile = r->builder.profile;
    bool is_open_chain = in_open_chain(r), was_truncated = r->text.source->truncated;
    bool ends_in_sample = r->pending.open && !r->pending.seems_ended && r->ends_unterminated &&
                          profile->ending == PROFILE_WHOLE;
    if ((ends_in_sample && (was_truncated || ends_in_part_of_line(r))) ||
        (is_open_chain && (was_truncated || (!r->chain.links.count && ends_in_part_of_line(r))))) {
        import_mark_truncated(profile, r->pending.offset);
        r->pending.open = is_open_chain = false;
    }
    size_t stacks_before = profile->stacks.count;
    if (!end_sample(r, err))
        return false;
    /* Truncation may leave the start of an event's name. */
    if (profile->events.count > 1 && !vec_last(&profile->events).samples.rows)
        profile->events.count--;
    if (is_open_chain && ends_in_callee(profile, r->pending.sample.stack, stacks_before))
        warn_at(r, IMPORT_WARNING "cut", "The file may be truncated: its last sample, at byte",
                r->pending.offset, ", seems to lack its callers.");
    if (r->first_rejoined_line)
        warn_at(r, IMPORT_WARNING "rejoined", "Frames after a blank line, first on line",
                r->first_rejoined_line, ", were taken as part of the sample above.");
    return true;
}

static bool read_perf_script(struct source *source, struct profile *profile, void *context,
                             struct error *err)
{
    (void)context;
    SCOPED(reader_free) struct reader r = { { profile }, .chain = { &r.builder } };
    r.layout = detect_layout(source->data.data, source->data.size);
    r.text.source = source;
    while (text_next_line(&r.text, err)) {
        r.ends_unterminated = r.text.unterminated;
        if (!read_line(&r, err) || !builder_check(&r.builder, err))
            return false;
    }
    if (r.text.failed || !end_file(&r, err))
        return false;
    if (!has_begun(&r) && r.preamble.count)
        return error_set(err, EBADMSG,
                         "line %" PRIu64
                         ": expected a sample, but found '%s'; run `perf script` without -F",
                         r.preamble.first_number, r.preamble.first);
    uint32_t event;
    if (!has_begun(&r) && !import_event(&r.builder, "samples", UNIT_COUNT, 0, &event, err))
        return false;
    preamble_report(&r.preamble, &r.builder);
    import_rebase_times(&r.builder);
    return builder_check(&r.builder, err);
}

static bool recognise_perf_script(const void *first_bytes, size_t size)
{
    return detect_layout(first_bytes, size).is_perf_script;
}

const struct importer perf_script_importer = { "perf script", recognise_perf_script,
                                               read_perf_script };
