/* An event as the kernel is asked for it. event_parser.h makes these from names. */
#pragma once

#include "collector/records/trace_fields.h"
#include "core/base/buffer.h"
#include "core/base/vec.h"

enum { EVENT_NAME_SIZE = 256, PMU_NAME_SIZE = 64, CONFIG_WORDS = 3, MOST_PRECISE = 3 };

/* One PMU's share of an event. There are several for a hybrid CPU, which has a PMU for each type of
 * core, and for a unit of which the chip has several, such as the memory controller. */
struct event_part {
    uint32_t type;
    uint64_t config[CONFIG_WORDS];
    u32_vec cpus; /* where it counts; empty for anywhere */
    /* The PMU's own number for a generic event. Before Linux 6.6 that is the only way to name one
     * type of an Arm chip's cores. */
    bool has_native;
    uint32_t native_type;
    uint64_t native_config;
};

struct event_modifiers {
    bool user, kernel, hypervisor; /* with none, all three */
    bool host, guest;              /* with neither, the host */
    bool not_idle, pinned;
    bool most_precise; /* the highest level that the processor has */
    uint8_t precision;
};

/* Zero-initialised means empty. */
struct event_spec {
    char name[EVENT_NAME_SIZE];
    VEC(struct event_part) parts;
    struct event_modifiers modifiers;
    bool joins_group;           /* that of the event before it */
    bool whole_cpus_only;       /* it counts for a whole chip, and knows nothing of tasks */
    bool one_core_type;         /* on a machine that has others */
    uint64_t period, frequency; /* its own, or 0 */
    double scale;               /* from a count to the unit, or 0 */
    char unit[32];
    struct buffer format; /* a tracepoint's description of its fields */
};

struct event_list {
    struct event_spec *items;
    size_t count, capacity;
};

void event_spec_free(struct event_spec *spec);
void event_list_free(struct event_list *list);
/* Copies `cpus`, which may be NULL. False when memory runs out. */
bool event_add_part(struct event_spec *spec, uint32_t type, const uint64_t config[CONFIG_WORDS],
                    const u32_vec *cpus) MUST_CHECK;

bool event_is_clock(const struct event_spec *spec); /* it counts nanoseconds */
bool event_is_cycles(const struct event_spec *spec);
bool event_is_tracepoint(const struct event_spec *spec);
/* It needs one of the processor's counters, for which events may have to take turns. */
bool event_is_hardware(const struct event_spec *spec);
/* It happens only in the kernel, so that without the kernel it would read as zero. */
bool event_needs_kernel(const struct event_spec *spec);
/* Whether :u, :k or :h was given. */
bool event_has_levels(const struct event_spec *spec);
/* A tracepoint's, as the running kernel gives it. */
struct trace_format event_format(const struct event_spec *spec);
