/* How each part of the catalog lists its events. */
#pragma once

enum event_category {
    EVENT_HARDWARE,
    EVENT_SOFTWARE,
    EVENT_CACHE,
    EVENT_PMU,
    EVENT_VENDOR,
    EVENT_TRACEPOINT,
    EVENT_KINDS
};

/* The strings are valid only during the call. */
struct listed_event {
    enum event_category kind;
    const char *name;
    const char *alias, *description; /* or NULL */
};

struct event_visitor {
    void (*visit)(void *context, const struct listed_event *event);
    void *context;
};
