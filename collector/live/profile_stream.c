#include "collector/live/profile_stream.h"

#include "collector/embed/embed.h"
#include "core/base/io.h"
#include "core/profile/losses.h"

#include <errno.h>

enum { MAX_NEW_STACKS = 1 << 21, CARRIED_TOTALS = 1024 };

bool profile_stream_open(struct profile_stream *stream, struct builder *builder, int fd,
                         struct error *err)
{
    *stream = (struct profile_stream){ builder, fd, file_writer_new(builder->profile) };
    return stream->writer || error_no_memory(err);
}

static bool fold_event(struct profile_stream *stream, uint32_t event, struct samples *samples)
{
    for (size_t row = 0; row < samples->rows; row++) {
        stack_id stack = samples->stack[row];
        uint32_t index = map_get(&stream->total_by_event_and_stack, pair_key(event, stack));
        if (index == MAP_ABSENT) {
            index = (uint32_t)stream->totals.count;
            if (!vec_push(&stream->totals, (struct stack_total){ event, stack }) ||
                !map_put(&stream->total_by_event_and_stack, pair_key(event, stack), index))
                return false;
        }
        stream->totals.items[index].weight += samples->weight[row];
        stream->totals.items[index].count += samples_count_at(samples, row);
        stream->counts.items[stack] += samples_count_at(samples, row);
    }
    samples->rows = 0;
    return true;
}

static bool fold_written(struct profile_stream *stream)
{
    struct profile *profile = stream->builder->profile;
    if (!vec_resize(&stream->counts, profile->stacks.count))
        return false;
    for (uint32_t event = 0; event < profile->events.count; event++)
        if (!fold_event(stream, event, &profile->events.items[event].samples))
            return false;
    vec_each(state, &profile->thread_states)
        stream->state_ns[MIN(state->kind, THREAD_UNKNOWN)] += state->duration;
    profile->thread_states.count = profile->wakeups.count = 0;
    profile->process_facts.count = profile->gauges.count = profile->frees.count = 0;
    file_writer_forget_timed_rows(stream->writer);
    return true;
}

static bool write_new(struct profile_stream *stream, bool last, struct error *err)
{
    stream->bytes.size = 0;
    if (!builder_check(stream->builder, err))
        return false;
    bool encoded = last ? file_writer_finish(stream->writer, &stream->bytes, err)
                        : file_writer_flush(stream->writer, &stream->bytes, err);
    if (!encoded)
        return false;
    if (!write_all(stream->fd, stream->bytes.data, stream->bytes.size))
        return error_errno(err, "cannot write the profile");
    stream->size += stream->bytes.size;
    return fold_written(stream) || error_no_memory(err);
}

bool profile_stream_flush(struct profile_stream *stream, struct error *err)
{
    return write_new(stream, false, err);
}

bool profile_stream_has_many_stacks(const struct profile_stream *stream)
{
    return stream->builder->profile->stacks.count > MAX_NEW_STACKS + stream->carried_stacks;
}

static void carry_total(struct profile_stream *stream, struct copier *copier,
                        struct stack_total total)
{
    total.stack = copy_id(copier, TABLE_STACKS, total.stack);
    stream->builder->failed |=
        !map_put(&stream->total_by_event_and_stack, pair_key(total.event, total.stack),
                 (uint32_t)stream->totals.count) ||
        !vec_push(&stream->totals, total);
}

/* Systematic sampling: light totals add up, and the one that completes a quantum takes them all. */
static void carry_totals(struct profile_stream *stream, struct copier *copier)
{
    SCOPED(vec_release) __auto_type old = stream->totals;
    stream->totals = (__typeof__(old)){ 0 };
    map_free(&stream->total_by_event_and_stack);
    for (uint32_t event = 0; event < stream->builder->profile->events.count; event++) {
        int64_t quantum = 1;
        vec_each(total, &old)
            quantum += total->event == event ? total->weight : 0;
        quantum = MAX(quantum / CARRIED_TOTALS, 1);
        struct stack_total light = { event };
        vec_each(total, &old) {
            if (total->event == event && total->weight >= quantum) {
                carry_total(stream, copier, *total);
            } else if (total->event == event) {
                light.stack = total->stack;
                light.weight += total->weight;
                light.count += total->count;
            }
            if (light.weight >= quantum) {
                carry_total(stream, copier, light);
                light = (struct stack_total){ event };
            }
        }
        if (light.weight || light.count)
            carry_total(stream, copier, light);
    }
}

/* Code is embedded and symbolized at the end only for locations that are in a stack, so each gets a
 * stack of its own. Its count gives it the same heat as before. */
static bool carry_counts(struct profile_stream *stream, const struct profile *old)
{
    struct builder *builder = stream->builder;
    SCOPED(vec_release) u64_vec own = stream->counts, by_location = { 0 };
    stream->counts = (u64_vec){ 0 };
    if (!vec_resize(&by_location, builder->profile->locations.count))
        return false;
    for (size_t id = 1; id < own.count; id++)
        by_location.items[old->stacks.items[id].location] += own.items[id] * OWN_SAMPLE_HEAT;
    for (size_t id = own.count; id-- > 1;) {
        struct stack stack = old->stacks.items[id];
        own.items[stack.caller] += own.items[id];
        by_location.items[old->stacks.items[stack.caller].location] += own.items[id];
    }
    for (location_id location = 1; location < by_location.count; location++) {
        if (!by_location.items[location])
            continue;
        stack_id stack = builder_stack(builder, 0, location);
        if (!vec_resize(&stream->counts, builder->profile->stacks.count))
            return false;
        stream->counts.items[stack] = MAX(by_location.items[location] / OWN_SAMPLE_HEAT, 1);
    }
    return true;
}

void profile_stream_carry_over(struct profile_stream *stream, struct copier *copier)
{
    file_writer_forget_stacks(stream->writer);
    carry_totals(stream, copier);
    if (!carry_counts(stream, copier->from))
        stream->builder->failed = true;
    stream->carried_stacks = stream->builder->profile->stacks.count;
}

bool profile_stream_finish(struct profile_stream *stream, struct error *err)
{
    if (!write_new(stream, true, err))
        return false;
    vec_each(event, &stream->builder->profile->events) {
        event->columns |= SAMPLE_COUNT;
        event->samples.capacity = 0; /* so that the new column is allocated */
    }
    vec_each(total, &stream->totals)
        builder_sample(stream->builder, total->event,
                       &(struct sample){ total->stack, total->weight,
                                         .count = (uint32_t)MIN(total->count, UINT32_MAX) });
    for (uint32_t kind = 0; kind < COUNT_OF(stream->state_ns); kind++) {
        struct thread_state total = { .duration = stream->state_ns[kind], .kind = kind };
        if (total.duration && !vec_push(&stream->builder->profile->thread_states, total))
            return error_no_memory(err);
    }
    profile_discount_foreign_losses(stream->builder->profile);
    return builder_check(stream->builder, err);
}

void profile_stream_close(struct profile_stream *stream)
{
    file_writer_free(stream->writer);
    buffer_free(&stream->bytes);
    vec_free(&stream->totals);
    map_free(&stream->total_by_event_and_stack);
    vec_free(&stream->counts);
    *stream = (struct profile_stream){ 0 };
}
