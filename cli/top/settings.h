/* The options of `top`. */
#pragma once

#include "cli/record/settings.h"
#include "cli/table/layout.h"

extern const struct option_spec top_sampling_options[], top_options[];

/* Zero-initialise it. It points into the args. */
struct top_settings {
    struct record_settings recording;
    bool has_target;
    struct report_layout layout;
    struct selection selection;
    int64_t delay_ns;
    uint64_t entries; /* 0: not given */
    uint64_t max_stacks;
    char stack_method[32];
};

/* After a failure, status_of_bad_options returns the exit status. */
bool top_settings_parse(struct top_settings *settings, const struct args *args, struct error *err)
    MUST_CHECK;
void top_settings_free(struct top_settings *settings);
