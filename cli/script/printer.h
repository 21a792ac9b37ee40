/* Prints samples in the layout of `perf script`. */
#pragma once

#include "cli/script/fields.h"
#include "core/base/sink.h"
#include "core/profile/code_index.h"

/* Set the first group of fields, and zero the rest. */
struct script_printer {
    const struct profile *profile;
    struct sink *out;
    bool no_inline, nanoseconds;
    int64_t origin; /* added to each time */
    uint64_t max_stack;
    int event_width;
    struct code_index code;

    struct buffer line;
    struct map frames_by_key;     /* a location's text is made once for each layout */
    struct map piece_by_function; /* the low bits of the address that its offsets count from */
    u64_vec frame_starts;
    struct buffer frames;
};

/* Without `with_stack`, the sample is one line. Returns false if memory runs out. */
bool script_print(struct script_printer *printer, const struct event *event, size_t row,
                  unsigned fields, bool with_stack) MUST_CHECK;
void script_printer_free(struct script_printer *printer);

struct script_event_name {
    char text[512];
};

/* Returns the name as one word, as readers of the layout expect. */
struct script_event_name script_event_name(const struct profile *profile,
                                           const struct event *event);
