/* The samples of V8's CPU profiler. Each weighs the time since the one before it. */
#pragma once

#include "core/formats/import/parts.h"

struct v8_tick {
    int64_t time; /* from the profile's start */
    uint32_t order;
    stack_id stack;
};

typedef VEC(struct v8_tick) v8_tick_list;

/* V8 writes microseconds. A time before the start is the start. */
int64_t v8_time(long double microseconds);

/* Adds the event `time`, which must be the profile's first, with these further columns. */
bool v8_add_time_event(struct builder *builder, uint32_t columns, struct error *err) MUST_CHECK;
/* Sorts the ticks, since V8's deltas can be negative, and adds them as samples from `start`. */
bool v8_add_ticks(struct builder *builder, v8_tick_list *ticks, int64_t start, thread_id thread,
                  struct error *err) MUST_CHECK;
/* Sets the weights and the first time, once all ticks are added. */
bool v8_finish_time_event(struct builder *builder, struct error *err) MUST_CHECK;
