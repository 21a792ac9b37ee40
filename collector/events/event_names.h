/* From the name of an event, as perf spells it, to what the kernel is asked for. */
#pragma once

#include "core/base/error.h"

struct event_spec {
    char name[64];
    uint32_t type;
    uint64_t config;
    bool user_only, kernel_only; /* the :u and :k modifiers */
};

bool event_spec_parse(struct event_spec *spec, const char *text, struct error *err) MUST_CHECK;

/* Its periods are nanoseconds. */
bool event_is_clock(const struct event_spec *spec);
bool event_is_cycles(const struct event_spec *spec);
/* Turns the event into cpu-clock, keeping its modifiers. */
void event_use_cpu_clock(struct event_spec *spec);
