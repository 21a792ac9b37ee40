/* The grammar of --time. docs/reference/selecting.md describes it. */
#pragma once

#include "core/base/error.h"
#include "core/profile/profile.h"

#define TIME_RANGE_OPEN_END (INT64_MAX / 2)

/* In nanoseconds from the profile's start: from <= time < to. */
struct time_range {
    int64_t from, to;
};

/* Checks what can be checked without a profile. `key` names the parameter in the error. */
bool time_range_check(const char *key, const char *text, struct error *err) MUST_CHECK;
/* A range that lies outside the recording is no error, and selects nothing. */
bool time_range_resolve(struct time_range *range, const char *key, const char *text,
                        const struct profile *profile, struct error *err) MUST_CHECK;

/* Parses RFC 3339, or Unix seconds. */
bool unix_time_parse(const char *text, int64_t *unix_ns) MUST_CHECK;

/* What a range needs of a history that is too long to be read whole. */
struct history_range {
    bool needs_all;      /* it can be resolved only once the samples are known */
    bool is_by_calendar; /* it means the same in any profile that covers it */
    int64_t from, to;    /* in Unix nanoseconds */
};

/* The history lasts from one Unix time to another, and its timestamps are Unix times too. A time of
 * day means the last one that is not after its end. */
bool history_range_resolve(struct history_range *range, const char *key, const char *text,
                           int64_t from, int64_t to, struct error *err) MUST_CHECK;

/* Returns the timestamp of the profile's time 0, on the clock that it was recorded with. */
int64_t profile_clock_origin(const struct profile *profile);
/* Returns the last time that a sample or a thread state covers. */
int64_t profile_last_time(const struct profile *profile);
