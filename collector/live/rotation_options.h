/* What the caller of a rotating recorder chooses. */
#pragma once

#include "core/history/labels.h"

struct rotation_options {
    int64_t first_ns, every_ns; /* the length of the first segment, and that of the others */
    bool begins_empty;          /* at the start there is one more, which has only the events */
    /* A segment goes on until its inline frames and lines have been found. */
    bool waits_for_lines;
    uint64_t source_bytes; /* to embed in each; this needs `waits_for_lines` */
    /* Unless it is NULL, every sample gets these labels, and those of services/labeller.h. */
    const struct label_pairs *labels;
};
