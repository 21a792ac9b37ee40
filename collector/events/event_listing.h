/* How each source of event names tells what it has. */
#pragma once

enum event_kind {
    EVENT_HARDWARE,
    EVENT_SOFTWARE,
    EVENT_CACHE,
    EVENT_PMU,
    EVENT_VENDOR,
    EVENT_TRACEPOINT,
    EVENT_KINDS
};

/* The texts last only for the call. */
struct listed_event {
    enum event_kind kind;
    const char *name;
    const char *alias, *description; /* or NULL */
};

struct event_visitor {
    void (*visit)(void *context, const struct listed_event *event);
    void *context;
};
