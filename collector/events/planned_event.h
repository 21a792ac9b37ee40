/* An event with an attr that the kernel accepts from this user on this machine. */
#pragma once

#include "collector/events/names/event_spec.h"
#include "core/base/error.h"

#include <linux/perf_event.h>

struct planned_event {
    struct event_spec spec;      /* a shallow copy, whose parts the event list owns */
    struct perf_event_attr attr; /* of the first part */
    bool kernel_denied;          /* the kernel is excluded for lack of permission */
    bool uses_native_events;     /* the kernel refused the parts as generic events */
    bool has_copier;             /* BPF copies its stacks, in place of the kernel */
    int refusal;                 /* 0, or the errno with which the kernel refuses it */
};

typedef VEC(struct planned_event) planned_events;

/* Adds the spec's type, config and modifiers to `base`. Then drops whatever the kernel rejects and
 * the user did not ask for. */
struct planned_event event_plan(const struct event_spec *spec, struct perf_event_attr base);
/* Returns the attr of one of the event's parts. */
struct perf_event_attr event_part_attr(const struct planned_event *event, size_t part);
/* Sets the error to the cause of a refusal and its fix, and returns false. `verb` is "sample" or
 * "count". */
bool explain_refusal(const struct planned_event *event, const char *verb, struct error *err);
/* Stores the event's name. As in perf, :u is added if the kernel is excluded for lack of
 * permission. */
void event_counted_name(const struct planned_event *event, char name[EVENT_NAME_SIZE]);
