/* The fields that `script` prints, as perf's -F names them. */
#pragma once

#include "cli/base/args.h"
#include "core/profile/profile.h"

enum script_field {
    FIELD_COMM = 1 << 0,
    FIELD_PID = 1 << 1,
    FIELD_TID = 1 << 2,
    FIELD_CPU = 1 << 3,
    FIELD_TIME = 1 << 4,
    FIELD_PERIOD = 1 << 5,
    FIELD_EVENT = 1 << 6,
    FIELD_TRACE = 1 << 7,
    FIELD_IP = 1 << 8,
    FIELD_SYM = 1 << 9,
    FIELD_SYMOFF = 1 << 10,
    FIELD_DSO = 1 << 11,
    FIELD_SRCLINE = 1 << 12,
    FIELD_LABELS = 1 << 13,
};

/* Chooses an event's default fields, changed by each -F in order. Fails if a field is unknown, or
 * is asked for and was not recorded. */
bool script_fields_choose(unsigned *fields, const struct args *args, const struct event *event,
                          bool has_stacks, struct error *err) MUST_CHECK;
