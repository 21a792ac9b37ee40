#include "collector/sources/perf/perf_facts.h"

#include "collector/permissions/perf_access.h"
#include "collector/records/event_kind.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

enum { NUMBERED_NAME_SIZE = EVENT_NAME_SIZE + 32 };

/* Events are chosen by name, so a repeated one is numbered. */
static string_id unique_name(struct builder *builder, const planned_events *events, size_t index)
{
    char name[NUMBERED_NAME_SIZE];
    const char *plain = events->items[index].spec.name;
    size_t uses = 1;
    for (size_t i = 0; i < index; i++)
        uses += strcmp(events->items[i].spec.name, plain) == 0;
    snprintf(name, sizeof name, "%s#%zu", plain, uses);
    return builder_string(builder, uses > 1 ? name : plain);
}

static void describe_events(struct builder *builder, const planned_events *events)
{
    for (size_t i = 0; i < events->count; i++) {
        const struct perf_event_attr *attr = &events->items[i].attr;
        struct event event = { .name = unique_name(builder, events, i),
                               .columns = SAMPLE_TIME | SAMPLE_THREAD | SAMPLE_CPU,
                               .frequency = attr->freq ? (uint32_t)attr->sample_freq : 0,
                               .period = attr->freq ? 0 : attr->sample_period };
        event.columns |= attr->sample_type & PERF_SAMPLE_RAW ? SAMPLE_FIELDS : 0;
        event.unit = builder_string(
            builder, event_is_clock(&events->items[i].spec) ? UNIT_NANOSECONDS : UNIT_COUNT);
        struct perf_event_attr counted = *attr; /* The plan leaves these two to the spec's parts. */
        counted.type = events->items[i].spec.parts.items[0].type;
        counted.config = events->items[i].spec.parts.items[0].config[0];
        event_classify_by_attr(builder->profile, &event, &counted);
        builder_event(builder, event);
    }
}

/* Adds no notice without root, where missing wake-ups are expected and FACT_WAKEUPS is enough. */
static void explain_missing_wakeups(struct builder *builder, const struct switch_plan *plan)
{
    if (plan->level != SCHED_LEVEL_WALL || plan->has_tracepoints || !may_trace())
        return;
    SCOPED(buffer_free) struct buffer text = { 0 };
    buffer_printf(&text,
                  "Wake-ups were not recorded, so a sleep lasts until its thread runs and I/O wait "
                  "shows as sleep: %s.",
                  plan->tracepoint_error.text);
    builder_notice(builder, "no_wakeups", buffer_text(&text), "");
}

static void describe_copier(struct builder *builder, const struct stack_copies *copies)
{
    bool is_bpf = stack_copies_are_all_bpf(copies);
    builder_fact_text(builder, FACT_STACK_COPIER, is_bpf ? "bpf" : "kernel");
    if (is_bpf)
        builder_fact_number(builder, FACT_CHAINS_AT_SAMPLE, 1);
    else
        builder_fact_text(builder, FACT_NO_BPF_REASON, copies->why_not_bpf.text);
}

void perf_facts_describe(struct builder *builder, const struct sampler *sampler)
{
    const struct sampling_plan *plan = &sampler->plan;
    describe_events(builder, &plan->events);
    bool kernel_sampled = false;
    vec_each(event, &plan->events)
        kernel_sampled |= !event->attr.exclude_kernel;
    builder_fact_number(builder, FACT_STACK_COPY_BYTES, plan->stack_bytes);
    describe_copier(builder, &sampler->copies);
    builder_fact_number(builder, FACT_KERNEL_SAMPLED, kernel_sampled);
    builder_fact_number(builder, FACT_PER_TASK, sampler->per_task);
    if (probe_access(ACCESS_WHOLE_CPUS) != 0)
        builder_fact_text(builder, FACT_RIGHTS_REMEDY, remedy_for_full_rights().text);
    explain_missing_wakeups(builder, &plan->switches);
}

static void add_counter(struct builder *builder, const struct planned_event *event,
                        struct reading reading)
{
    char name[EVENT_NAME_SIZE];
    event_counted_name(event, name);
    struct counter counter = { builder_string(builder, name), reading.value, reading.enabled_ns,
                               reading.running_ns };
    vec_each(earlier, &builder->profile->counters)
        if (earlier->name == counter.name)
            return;
    builder->failed |= !vec_push(&builder->profile->counters, counter);
}

void perf_facts_add_totals(struct builder *builder, const struct sampler *sampler,
                           enum target_kind kind)
{
    const struct sampling_plan *plan = &sampler->plan;
    const struct reading *counted = &sampler->readings.items[plan->counters.first_slot];
    uint64_t cpu_time = kind != TARGET_CPUS && plan->counters.events.count ? counted[0].value : 0;
    if (sampler->per_task)
        builder_fact_number(builder, FACT_TASKS, sampler->rings.tasks);
    if ((int64_t)cpu_time > profile_fact_number(builder->profile, FACT_CPU_TIME_NS, 0))
        builder_fact_number(builder, FACT_CPU_TIME_NS, (int64_t)cpu_time);
    for (size_t i = 0; i < plan->counters.events.count; i++)
        if (!plan->counters.events.items[i].refusal)
            add_counter(builder, &plan->counters.events.items[i], counted[i]);

    for (size_t i = 0; i < plan->events.count && !builder->failed; i++) {
        const struct planned_event *event = &plan->events.items[i];
        struct reading reading = sampler->readings.items[i];
        /* A task's event that is open on each CPU cannot distinguish time on another CPU from time
         * without a counter, but the task's clock can. */
        if (event_is_hardware(&event->spec) && !event->spec.one_core_type)
            reading.enabled_ns = MAX(reading.enabled_ns, cpu_time);
        if (!event_is_clock(&event->spec) && !sampler_counts_foreign(sampler, i) &&
            !sampler->may_sample_twice)
            add_counter(builder, event, reading);

        char key[sizeof FACT_LOST_OF + NUMBERED_NAME_SIZE];
        snprintf(key, sizeof key, FACT_LOST_OF "%s",
                 profile_string(builder->profile, builder->profile->events.items[i].name));
        if (plan->events.count > 1 && reading.lost)
            builder_fact_number(builder, key, (int64_t)reading.lost);
    }
}

void perf_facts_add_wait_stack_losses(struct builder *builder, const struct sampler *sampler,
                                      uint64_t dropped)
{
    char text[256];
    uint64_t lost = sampler->rings.lost[RING_WAIT_STACKS] +
                    sampler_unreported_loss(sampler, RING_WAIT_STACKS) + dropped;
    if (sampler->skipped_wait_stacks) {
        snprintf(text, sizeof text,
                 "Threads switched more than %" PRIu64
                 " times per second on a CPU, so only some of those waits have stacks. Their times "
                 "are all exact.",
                 sampler->wait_stack_rate);
        builder_notice(builder, "skipped_wait_stacks", text,
                       "--wait-freq max records every stack, but slows the program more.");
    }
    if (lost) {
        snprintf(text, sizeof text,
                 "The stacks of %" PRIu64 " waits were lost, since they came faster than the "
                 "recorder could read them. Their times are still exact.",
                 lost);
        builder_fact_number(builder, FACT_LOST_WAIT_STACKS, (int64_t)lost);
        builder_notice(builder, "lost_wait_stacks", text,
                       "A smaller stack copy, such as --call-graph dwarf,16384, lets the buffers "
                       "hold more of them.");
    }
}
