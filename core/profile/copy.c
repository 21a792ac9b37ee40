#include "core/profile/copy.h"

bool copier_begin(struct copier *c)
{
    const struct profile *from = c->from;
    return vec_resize(&c->strings, from->strings.entries.count) &&
           vec_resize(&c->modules, from->modules.count) &&
           vec_resize(&c->functions, from->functions.count) &&
           vec_resize(&c->frames, from->frames.count) &&
           vec_resize(&c->locations, from->locations.count) &&
           vec_resize(&c->stacks, from->stacks.count) &&
           vec_resize(&c->processes, from->processes.count) &&
           vec_resize(&c->threads, from->threads.count);
}

void copier_free(struct copier *c)
{
    u32_vec *all[] = {
        &c->strings, &c->modules,   &c->functions, &c->frames,       &c->locations,
        &c->stacks,  &c->processes, &c->threads,   &c->chain_frames, &c->chain_stacks
    };
    for (size_t i = 0; i < COUNT_OF(all); i++)
        vec_free(all[i]);
}

string_id copy_string(struct copier *c, string_id id)
{
    if (id && !c->strings.items[id])
        c->strings.items[id] =
            builder_bytes(c->to, profile_string(c->from, id), profile_string_size(c->from, id));
    return c->strings.items[id];
}

module_id copy_module(struct copier *c, module_id id)
{
    if (id && !c->modules.items[id]) {
        struct module module = c->from->modules.items[id];
        module.name = copy_string(c, module.name);
        module.path = copy_string(c, module.path);
        module.build_id = copy_string(c, module.build_id);
        c->modules.items[id] = builder_module(c->to, module);
    }
    return c->modules.items[id];
}

function_id copy_function(struct copier *c, function_id id)
{
    if (id && !c->functions.items[id]) {
        struct function function = c->from->functions.items[id];
        function.module = copy_module(c, function.module);
        function.linkage_name = copy_string(c, function.linkage_name);
        function.name = copy_string(c, function.name);
        function.plain_name = copy_string(c, function.plain_name);
        function.defined_at = copy_string(c, function.defined_at);
        function.folded_with = copy_string(c, function.folded_with);
        c->functions.items[id] = builder_function(c->to, function);
    }
    return c->functions.items[id];
}

frame_id copy_frame_into(struct copier *c, frame_id id, frame_id inlined_into)
{
    struct frame frame = c->from->frames.items[id];
    frame.function = copy_function(c, frame.function);
    frame.file = copy_string(c, frame.file);
    frame.inlined_into = inlined_into;
    return builder_frame(c->to, frame);
}

static frame_id copy_frame(struct copier *c, frame_id id)
{
    frame_id at = id;
    for (; at && !c->frames.items[at]; at = c->from->frames.items[at].inlined_into)
        c->to->failed |= !vec_push(&c->chain_frames, at);
    frame_id copied = c->frames.items[at];
    while (c->chain_frames.count) {
        at = c->chain_frames.items[--c->chain_frames.count];
        c->frames.items[at] = copied = copy_frame_into(c, at, copied);
    }
    return copied;
}

location_id copy_location_as(struct copier *c, location_id id, frame_id frame)
{
    struct location location = c->from->locations.items[id];
    location.module = copy_module(c, location.module);
    location.frame = frame;
    for (uint32_t spare = frame;; location.generation = spare++) {
        location_id copied = builder_location(c->to, location);
        if (c->to->failed || c->to->profile->locations.items[copied].frame == frame)
            return copied;
    }
}

location_id copy_location(struct copier *c, location_id id)
{
    if (id && !c->locations.items[id])
        c->locations.items[id] =
            copy_location_as(c, id, copy_frame(c, c->from->locations.items[id].frame));
    return c->locations.items[id];
}

stack_id copy_stack(struct copier *c, stack_id id)
{
    const struct stack *stacks = c->from->stacks.items;
    stack_id at = id;
    for (; at && !c->stacks.items[at]; at = stacks[at].caller)
        c->to->failed |= !vec_push(&c->chain_stacks, at);
    stack_id copied = c->stacks.items[at];
    while (c->chain_stacks.count) {
        at = c->chain_stacks.items[--c->chain_stacks.count];
        copied = builder_stack(c->to, copied, copy_location(c, stacks[at].location));
        c->stacks.items[at] = copied;
    }
    return copied;
}

static uint32_t task_id(const struct copier *c, uint32_t id)
{
    uint32_t changed = c->task_ids ? map_get(c->task_ids, id) : MAP_ABSENT;
    return changed == MAP_ABSENT ? id : changed;
}

static process_id copy_process(struct copier *c, process_id id)
{
    if (id && !c->processes.items[id]) {
        struct process process = c->from->processes.items[id];
        c->processes.items[id] = builder_process(
            c->to, (struct process){ task_id(c, process.pid), copy_string(c, process.name) });
    }
    return c->processes.items[id];
}

thread_id copy_thread(struct copier *c, thread_id id)
{
    if (id && !c->threads.items[id]) {
        struct thread thread = c->from->threads.items[id];
        thread.process = copy_process(c, thread.process);
        thread.tid = task_id(c, thread.tid);
        thread.name = copy_string(c, thread.name);
        c->threads.items[id] = builder_thread(c->to, thread);
    }
    return c->threads.items[id];
}

static int64_t shifted(const struct copier *c, int64_t time)
{
    int64_t result;
    if (!__builtin_add_overflow(time, c->time_shift, &result))
        return result;
    return time < 0 ? INT64_MIN : INT64_MAX;
}

struct sample copy_sample(struct copier *c, const struct samples *samples, size_t row)
{
    struct sample sample = { .weight = samples->weight[row] };
    sample.count = samples_count_at(samples, row);
    sample.time = samples->time ? shifted(c, samples->time[row]) : 0;
    sample.duration = samples->duration ? samples->duration[row] : 0;
    sample.cpu = samples->cpu ? samples->cpu[row] : 0;
    sample.thread = samples->thread ? copy_thread(c, samples->thread[row]) : 0;
    sample.fields = samples->fields ? copy_string(c, samples->fields[row]) : 0;
    return sample;
}

void copy_loss(struct copier *c, struct loss loss)
{
    loss.time = shifted(c, loss.time);
    builder_loss(c->to, loss);
}

void copy_thread_state(struct copier *c, struct thread_state state)
{
    state.time = shifted(c, state.time);
    state.thread = copy_thread(c, state.thread);
    state.stack = copy_stack(c, state.stack);
    c->to->failed |= !vec_push(&c->to->profile->thread_states, state);
}

void copy_wakeup(struct copier *c, struct wakeup wakeup)
{
    wakeup.time = shifted(c, wakeup.time);
    wakeup.waker = copy_thread(c, wakeup.waker);
    wakeup.woken = copy_thread(c, wakeup.woken);
    c->to->failed |= !vec_push(&c->to->profile->wakeups, wakeup);
}

void copy_counter(struct copier *c, struct counter counter)
{
    counter.name = copy_string(c, counter.name);
    c->to->failed |= !vec_push(&c->to->profile->counters, counter);
}

void copy_code(struct copier *c, struct code code)
{
    code.module = copy_module(c, code.module);
    code.bytes = copy_string(c, code.bytes);
    c->to->failed |= !vec_push(&c->to->profile->code, code);
}

void copy_source(struct copier *c, struct source_text source)
{
    source.file = copy_string(c, source.file);
    source.text = copy_string(c, source.text);
    c->to->failed |= !vec_push(&c->to->profile->sources, source);
}

void copy_notice(struct copier *c, struct notice notice)
{
    builder_notice(c->to, profile_string(c->from, notice.kind),
                   profile_string(c->from, notice.text), profile_string(c->from, notice.remedy));
}

void copy_fact(struct copier *c, struct fact fact)
{
    fact.key = copy_string(c, fact.key);
    fact.text = copy_string(c, fact.text);
    c->to->failed |= !vec_push(&c->to->profile->facts, fact);
}
