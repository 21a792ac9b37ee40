/* An event in the kernel's terms. event_parser.h makes these from names. */
#pragma once

#include "collector/records/trace_fields.h"
#include "core/base/buffer.h"
#include "core/base/vec.h"

enum { EVENT_NAME_SIZE = 256, PMU_NAME_SIZE = 64, CONFIG_WORDS = 3, MAX_PRECISION = 3 };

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
    bool user, kernel, hypervisor; /* if none is set, all three are counted */
    bool host, guest;              /* if neither is set, the host is counted */
    bool not_idle, pinned;
    bool max_precision; /* the highest level that the processor has */
    uint8_t precision;
};

/* A zeroed struct is empty. */
struct event_spec {
    char name[EVENT_NAME_SIZE];
    VEC(struct event_part) parts;
    struct event_modifiers modifiers;
    bool joins_group;           /* it is in the group of the event before it */
    bool whole_cpus_only;       /* it counts for a whole chip, and knows nothing of tasks */
    bool one_core_type;         /* it counts on only some of the machine's types of core */
    uint64_t period, frequency; /* the event's own rate, or 0 */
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
/* Copies `cpus`, which may be NULL. Returns false if memory runs out. */
bool event_add_part(struct event_spec *spec, uint32_t type, const uint64_t config[CONFIG_WORDS],
                    const u32_vec *cpus) MUST_CHECK;

bool event_is_clock(const struct event_spec *spec); /* it counts nanoseconds */
bool event_is_cycles(const struct event_spec *spec);
bool event_is_tracepoint(const struct event_spec *spec);
/* Returns true if the event needs a hardware counter, and so may be multiplexed. */
bool event_is_hardware(const struct event_spec *spec);
/* Returns true if the event happens only in the kernel, so that excluding the kernel would count
 * 0. */
bool event_needs_kernel(const struct event_spec *spec);
/* Returns true if :u, :k or :h was given. */
bool event_has_levels(const struct event_spec *spec);
/* Returns a tracepoint's format, as the running kernel describes it. */
struct trace_format event_format(const struct event_spec *spec);
