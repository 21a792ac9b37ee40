#include "core/formats/import/parts.h"

#include "core/base/io.h"
#include "core/base/text.h"
#include "core/profile/event_names.h"

#include <ctype.h>
#include <errno.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>

#define UNNAMED_PROGRAM "[program]"

static enum module_kind kind_at_path(const char *path)
{
    static const struct {
        const char *pattern;
        enum module_kind kind;
    } kinds[] = {
        { "\\[vdso*", MODULE_USER },    { "\\[vsyscall]", MODULE_USER },
        { "\\[stack*", MODULE_USER },   { "\\[heap]", MODULE_USER },
        { "\\[anon*", MODULE_JIT },     { "\\[JIT*", MODULE_JIT },
        { "\\[*]*", MODULE_KERNEL },    { "*/vmlinux*", MODULE_KERNEL },
        { "*.ko", MODULE_KERNEL },      { "*.ko.[gxz]*", MODULE_KERNEL },
        { "*/perf-*.map", MODULE_JIT }, { "*/jitted-*.so", MODULE_JIT },
        { "//anon", MODULE_JIT },
    };
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (fnmatch(kinds[i].pattern, path, 0) == 0)
            return kinds[i].kind;
    return MODULE_USER;
}

struct module module_at_path(struct builder *builder, const char *path)
{
    if (strcmp(path, "[unknown]") == 0)
        return builder->profile->modules.items[0];
    struct module module = { .path = builder_string(builder, path), .kind = kind_at_path(path) };
    module.name = builder_string(builder, path[0] ? path_basename(path) : UNNAMED_PROGRAM);
    return module;
}

module_id import_module(struct builder *builder, const char *path)
{
    return builder_module(builder, module_at_path(builder, path));
}

location_id import_location(struct builder *builder, frame_id frame)
{
    const struct profile *profile = builder->profile;
    module_id module = profile->functions.items[profile->frames.items[frame].function].module;
    return builder_location(builder, (struct location){ 0, module, frame, frame });
}

location_id import_location_at_line(struct builder *builder, location_id location, int64_t line)
{
    const struct profile *profile = builder->profile;
    struct frame frame = profile->frames.items[profile->locations.items[location].frame];
    if (line <= 0 || !frame.file)
        return location;
    frame.line = (uint32_t)line;
    return import_location(builder, builder_frame(builder, frame));
}

function_id import_function(struct builder *builder, module_id module, const char *name,
                            const char *identity)
{
    struct function function = { module, .name = builder_string(builder, name) };
    function.linkage_name = identity ? builder_string(builder, identity) : function.name;
    return builder_function(builder, function);
}

location_id import_truncation(struct builder *builder)
{
    enum { REASON_NOT_GIVEN = 255 };
    stack_id root = builder_truncated_root(builder, (enum truncation)REASON_NOT_GIVEN);
    return builder->profile->stacks.items[root].location;
}

location_id import_named_location(struct builder *builder, module_id module, const char *name,
                                  const char *identity, struct frame place)
{
    if (!name[0] || strcmp(name, "[unknown]") == 0)
        return 0;
    if (strcmp(name, TRUNCATED_NAME) == 0)
        return import_truncation(builder);
    place.function = import_function(builder, module, name, identity);
    return import_location(builder, builder_frame(builder, place));
}

function_id import_unnamed_function(struct builder *builder, module_id module, uint64_t address)
{
    const struct module *holder = &builder->profile->modules.items[module];
    bool has_name = module && holder->path;
    char name[320];
    snprintf(name, sizeof name, "%.280s%s0x%" PRIx64,
             has_name ? profile_string(builder->profile, holder->name) : "", has_name ? "+" : "",
             address);
    string_id text = builder_string(builder, name);
    return builder_function(builder, (struct function){ module, text, text, FUNCTION_UNNAMED });
}

thread_id import_thread(struct builder *builder, struct map *process_by_pid, uint32_t pid,
                        struct thread thread)
{
    if (!thread.name) {
        char name[16];
        snprintf(name, sizeof name, ":%d", (int)(thread.tid ? thread.tid : pid));
        thread.name = builder_string(builder, name);
    }
    thread.process = map_get(process_by_pid, pid);
    if (thread.process == MAP_ABSENT) {
        string_id name = pid ? thread.name : builder_string(builder, UNNAMED_PROGRAM);
        thread.process = builder_process(builder, (struct process){ pid, name });
        builder->failed |= !map_put(process_by_pid, pid, thread.process);
    }
    if (thread.process && thread.tid == pid)
        builder->profile->processes.items[thread.process].name = thread.name;
    return builder_thread(builder, thread);
}

void import_name_process(struct builder *builder, thread_id thread, string_id name)
{
    process_id process = builder->profile->threads.items[thread].process;
    if (process && name)
        builder->profile->processes.items[process].name = name;
}

static bool refuse_more(const char *what, int limit, struct error *err)
{
    return error_set(err, EFBIG, "more than %s %s, which is the limit; make a smaller profile",
                     count_text(limit).text, what);
}

bool import_check_depth(size_t depth, struct error *err)
{
    return depth <= IMPORT_MAX_DEPTH || refuse_more("frames in a stack", IMPORT_MAX_DEPTH, err);
}

bool import_check_inlines(size_t depth, struct error *err)
{
    return depth <= IMPORT_MAX_INLINES ||
           refuse_more("frames at an address", IMPORT_MAX_INLINES, err);
}

bool import_check_rows(size_t rows, struct error *err)
{
    return rows <= IMPORT_MAX_ROWS || refuse_more("samples", IMPORT_MAX_ROWS, err);
}

bool import_check_stacks(const struct profile *profile, struct error *err)
{
    SCOPED(vec_release) u32_vec depths = { 0 };
    size_t total = 0;
    if (!vec_resize(&depths, profile->stacks.count))
        return error_no_memory(err);
    for (stack_id id = 1; id < profile->stacks.count; id++) {
        const struct stack *stack = &profile->stacks.items[id];
        frame_id frame = profile->locations.items[stack->location].frame;
        depths.items[id] = depths.items[stack->caller] + 1;
        for (; (frame = profile->frames.items[frame].inlined_into); total++)
            depths.items[id]++;
        if (!import_check_depth(depths.items[id], err))
            return false;
        if (total > IMPORT_MAX_ROWS)
            return error_set(err, EFBIG,
                             "its stacks hold more than %d inline frames, which is the limit; make "
                             "a smaller profile",
                             IMPORT_MAX_ROWS);
    }
    return true;
}

static bool refuse_total(struct error *err)
{
    return error_set(err, ERANGE,
                     "the weights add up to more than 63 bits hold; use a larger unit");
}

bool import_check_total(const struct event *event, struct error *err)
{
    int64_t total = 0;
    for (size_t row = 0; row < event->samples.rows; row++)
        if (__builtin_add_overflow(total, event->samples.weight[row], &total))
            return refuse_total(err);
    return true;
}

bool import_event(struct builder *builder, const char *name, const char *unit, uint32_t columns,
                  uint32_t *event, struct error *err)
{
    if (builder->profile->events.count == IMPORT_MAX_EVENTS)
        return refuse_more("events", IMPORT_MAX_EVENTS, err);
    struct event added = { builder_string(builder, name), .columns = columns };
    added.unit = builder_string(builder, unit);
    event_classify_by_name(builder->profile, &added);
    *event = builder_event(builder, added);
    return builder_check(builder, err);
}

bool import_sample(struct builder *builder, uint32_t event, const struct sample *sample,
                   struct error *err)
{
    if (!import_check_rows(builder->profile->events.items[event].samples.rows + 1, err))
        return false;
    builder_sample(builder, event, sample);
    return builder_check(builder, err);
}

void import_note_uncounted(struct builder *builder, const char *record)
{
    builder_fact_text(builder, FACT_SAMPLE_IS, record);
}

void import_mark_truncated(struct profile *profile, uint64_t offset)
{
    profile->ending = PROFILE_UNFINISHED;
    profile->ending_offset = offset;
}

void import_widen_to_samples(const struct profile *profile, int64_t *first, int64_t *last)
{
    vec_each(event, &profile->events) {
        const struct samples *samples = &event->samples;
        for (size_t row = 0; samples->time && row < samples->rows; row++) {
            *first = MIN(*first, samples->time[row]);
            *last =
                MAX(*last, samples->time[row] + (samples->duration ? samples->duration[row] : 0));
        }
    }
}

void import_shift_times(struct profile *profile, int64_t origin)
{
    vec_each(event, &profile->events)
        for (size_t row = 0; event->samples.time && row < event->samples.rows; row++)
            event->samples.time[row] -= origin;
}

void import_rebase_times(struct builder *builder)
{
    int64_t first = INT64_MAX, last = INT64_MIN;
    import_widen_to_samples(builder->profile, &first, &last);
    if (first > last)
        return;
    import_shift_times(builder->profile, first);
    builder_fact_number(builder, FACT_DURATION_NS, last - first);
    if (first > 0)
        builder_fact_number(builder, FACT_START_TIMESTAMP_NS, first);
}

int64_t import_time(long double ns)
{
    const long double max_size = 0x1p61L;
    return llrintl(ns > max_size ? max_size : ns < -max_size ? -max_size : ns);
}

bool parse_weight(const char *text, size_t length, long double *weight)
{
    enum { SAFE_DIGITS = 18, LONGEST = 400 };
    uint64_t whole = 0;
    size_t digits = 0;
    for (; digits < length && digits < SAFE_DIGITS && isdigit((unsigned char)text[digits]);
         digits++)
        whole = whole * 10 + (uint64_t)(text[digits] - '0');
    *weight = (long double)whole;
    if (digits == length)
        return length > 0;
    char *end;
    if (length > LONGEST || strspn(text, "0123456789.eE+-") < length)
        return false;
    *weight = strtold(text, &end);
    return end == text + length && fabsl(*weight) < 1e300L;
}

/* Whether the scale holds the weight exactly, or else to nine decimals and four digits. */
static bool is_fine_enough(long double weight, long double scale)
{
    long double scaled = fabsl(weight) * scale;
    return fabsl(scaled - rintl(scaled)) <= scaled * 1e-18L || (scale >= 1e9L && scaled >= 1e3L);
}

bool import_set_weights(struct event *event, const weight_list *weights, struct error *err)
{
    const long double finest = 1e18L, largest_sum = 9.2e18L;
    long double sum = 0, scale = 1;
    vec_each(weight, weights)
        sum += fabsl(*weight);
    if (sum > largest_sum)
        return refuse_total(err);
    vec_each(weight, weights)
        for (; scale < finest && sum * scale * 10 <= largest_sum && !is_fine_enough(*weight, scale);
             event->decimals++)
            scale *= 10;
    for (size_t row = 0; row < weights->count; row++)
        event->samples.weight[row] = llrintl(weights->items[row] * scale);
    return true;
}
