#include "core/formats/export/size_limit.h"

#include "core/base/text.h"
#include "core/query/views/time/timed_rows.h"

#include <errno.h>
#include <math.h>

#define NEVER INT64_MAX

enum { NS_TO_SECONDS_DECIMALS = 9 };

bool size_by_time_begin(struct size_by_time *size, const struct call_tree *tree,
                        const struct selection *selection, uint64_t limit)
{
    const int64_t *times = tree->event->samples.time;
    *size = (struct size_by_time){ .limit = limit, .fitting = SIZE_BINS };
    if (times) {
        size->from = selection->timed ? clamp_time(selection->from) : 0;
        int64_t last = size->from;
        vec_each(row, &tree->rows)
            last = MAX(last, clamp_time(times[*row]));
        vec_each(state, &tree->profile->thread_states)
            if (selection_allows_time(selection, state->time))
                last = MAX(last, clamp_time(state->time));
        /* A power of ten makes the suggested range a round number. */
        for (size->step = 1; (last - size->from) / size->step >= SIZE_BINS;)
            size->step *= 10;
    }
    return vec_resize(&size->bins, SIZE_BINS);
}

void size_by_time_free(struct size_by_time *size)
{
    vec_free(&size->bins);
}

bool size_by_time_add(struct size_by_time *size, int64_t time, uint64_t bytes)
{
    int64_t offset = MAX(clamp_time(time) - size->from, 0);
    size_t bin = size->step ? (size_t)MIN(offset / size->step, SIZE_BINS - 1) : 0;
    if (bin >= size->fitting)
        return false;
    size->bins.items[bin] += bytes;
    size->total += bytes;
    while (size->total > size->limit)
        size->total -= size->bins.items[--size->fitting];
    return bin < size->fitting;
}

static bool fill_with_never(i64_vec *times, size_t count)
{
    if (!vec_resize(times, count))
        return false;
    vec_each(time, times)
        *time = NEVER;
    return true;
}

static void keep_earlier(int64_t *first, int64_t time)
{
    *first = MIN(*first, time);
}

bool size_by_time_add_tables(struct size_by_time *size, const struct call_tree *tree,
                             struct table_bytes bytes)
{
    const struct profile *profile = tree->profile;
    const int64_t *times = tree->event->samples.time;
    /* When each is first needed. */
    SCOPED(vec_release) i64_vec nodes = { 0 }, frames = { 0 }, functions = { 0 };
    SCOPED(vec_release) u64_vec file_bytes = { 0 }; /* by function: of its longest */
    if (!fill_with_never(&nodes, tree->nodes.count) ||
        !fill_with_never(&frames, profile->frames.count) ||
        !fill_with_never(&functions, profile->functions.count) ||
        !vec_resize(&file_bytes, profile->functions.count))
        return false;
    vec_each(row, &tree->rows)
        keep_earlier(&nodes.items[call_tree_node_of_row(tree, *row)],
                     times ? clamp_time(times[*row]) : 0);
    for (size_t id = nodes.count; id-- > 1;) {
        const struct call_node *node = &tree->nodes.items[id];
        keep_earlier(&nodes.items[node->parent], nodes.items[id]);
        keep_earlier(&frames.items[node->frame], nodes.items[id]);
        size_by_time_add(size, nodes.items[id], bytes.node);
    }
    for (frame_id id = 0; id < frames.count; id++) {
        const struct frame *frame = &profile->frames.items[id];
        if (frames.items[id] == NEVER)
            continue;
        keep_earlier(&functions.items[frame->function], frames.items[id]);
        uint64_t *longest = &file_bytes.items[frame->function];
        *longest = MAX(*longest, profile_string_size(profile, frame->file));
        size_by_time_add(size, frames.items[id], bytes.frame);
    }
    for (function_id id = 0; id < functions.count; id++) {
        const char *name = profile_string(profile, profile->functions.items[id].name);
        if (functions.items[id] != NEVER)
            size_by_time_add(size, functions.items[id],
                             bytes.function + json_size_bound(name) + file_bytes.items[id]);
    }
    return true;
}

bool size_by_time_check(const struct size_by_time *size, const char *viewer, struct error *err)
{
    if (size->fitting == SIZE_BINS)
        return true;
    error_set(err, EINVAL, "this export could be larger than %s, the limit for %s; ",
              size_text(size->limit).text, viewer);
    int64_t to = size->from + (int64_t)size->fitting * size->step;
    if (size->total)
        error_append(err, "select a part that fits, such as --time %s,%s",
                     decimal_text(size->from, NS_TO_SECONDS_DECIMALS).text,
                     decimal_text(to, NS_TO_SECONDS_DECIMALS).text);
    else
        error_append(err, "select less, as with --focus or --no-recursion");
    error_append(err, ", or raise `hearth export --max-size`");
    return false;
}

bool check_deep_frames(uint64_t bytes, uint64_t limit, struct error *err)
{
    return bytes <= limit ||
           error_set(err, EINVAL,
                     "the frames below a depth of %s would take more than %s; fold them with "
                     "--no-recursion or --fold-recursion, or raise `hearth export --max-size`",
                     count_text(USUAL_STACK_DEPTH).text, size_text(limit).text);
}

bool stack_depths(const struct profile *profile, u32_vec *depths)
{
    if (!vec_resize(depths, profile->stacks.count))
        return false;
    for (stack_id id = 1; id < profile->stacks.count; id++)
        depths->items[id] = depths->items[profile->stacks.items[id].caller] + 1;
    return true;
}

uint64_t json_size_bound(const char *text)
{
    enum { QUOTES = 2, LONGEST_ESCAPE = 6 };
    uint64_t size = QUOTES;
    for (; *text; text++)
        size += *text >= ' ' && *text <= '~' && !strchr("\"\\", *text) ? 1 : LONGEST_ESCAPE;
    return size;
}

uint64_t json_number_size(double value)
{
    enum { DIGIT_AND_COMMA = 2, LONGEST = 24 };
    uint64_t size = DIGIT_AND_COMMA + (value < 0);
    for (double rest = fabs(value); rest >= 10 && size < LONGEST; size++)
        rest /= 10;
    return size;
}
