#include "core/formats/export/size_limit.h"

#include "core/base/text.h"
#include "core/query/views/time/timed_rows.h"

#include <errno.h>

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
