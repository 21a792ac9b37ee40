#include "core/formats/import/v8/ticks.h"

enum { NS_PER_US = 1000, TIME_EVENT = 0 };

int64_t v8_time(long double microseconds)
{
    return import_time(MAX(microseconds, 0) * NS_PER_US);
}

bool v8_add_time_event(struct builder *builder, uint32_t columns, struct error *err)
{
    uint32_t event;
    return import_event(builder, "time", "microseconds", SAMPLE_TIME | SAMPLE_DURATION | columns,
                        &event, err);
}

static int compare_ticks(const void *a, const void *b)
{
    const struct v8_tick *left = a, *right = b;
    return left->time != right->time ? COMPARE(left->time, right->time)
                                     : COMPARE(left->order, right->order);
}

bool v8_add_ticks(struct builder *builder, v8_tick_list *ticks, int64_t start, thread_id thread,
                  struct error *err)
{
    int64_t previous = 0;
    vec_sort(ticks, compare_ticks);
    vec_each(tick, ticks) {
        struct sample sample = { .stack = tick->stack,
                                 .time = start + previous,
                                 .duration = tick->time - previous,
                                 .thread = thread };
        if (!import_sample(builder, TIME_EVENT, &sample, err))
            return false;
        previous = tick->time;
    }
    return true;
}

bool v8_finish_time_event(struct builder *builder, struct error *err)
{
    struct event *event = &builder->profile->events.items[TIME_EVENT];
    SCOPED(vec_release) weight_list weights = { 0 };
    if (!vec_resize(&weights, event->samples.rows))
        return error_no_memory(err);
    for (size_t row = 0; row < weights.count; row++)
        weights.items[row] = (long double)event->samples.duration[row] / NS_PER_US;
    import_rebase_times(builder);
    return import_set_weights(event, &weights, err) && builder_check(builder, err);
}
