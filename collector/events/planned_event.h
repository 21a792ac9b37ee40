/* An event with the attr that the kernel has agreed to, for this user on this machine. */
#pragma once

#include "collector/events/event_spec.h"
#include "core/base/error.h"

#include <linux/perf_event.h>

struct planned_event {
    struct event_spec spec;      /* a shallow copy, whose parts the event list owns */
    struct perf_event_attr attr; /* of the first part */
    bool kernel_denied;          /* the kernel is left out for lack of rights, not by choice */
    bool uses_native_events;     /* the kernel refused the parts as generic events */
    int refusal;                 /* 0, or the errno with which the kernel refuses it */
};

typedef VEC(struct planned_event) planned_events;

/* Adds the spec's type, config and modifiers to `base`, and gives up what the kernel will not
 * grant and the user did not ask for. */
struct planned_event event_plan(const struct event_spec *spec, struct perf_event_attr base);
/* The attr of one of its parts. */
struct perf_event_attr event_part_attr(const struct planned_event *event, size_t part);
/* Gives false, with the cause of a refusal and its fix. `verb` is "sample" or "count". */
bool explain_refusal(const struct planned_event *event, const char *verb, struct error *err);
/* With :u added, as in perf, if a count lacks the kernel's share for lack of rights. */
void event_counted_name(const struct planned_event *event, char name[EVENT_NAME_SIZE]);
