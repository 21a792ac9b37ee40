/* The table of formats that hearth writes. Each is one file that fills in a struct exporter. */
#pragma once

#include "core/query/call_tree.h"

struct export_job;

struct exporter {
    const char *name;
    /* Gives false when memory runs out. */
    bool (*write)(const struct export_job *job, struct sink *out);
    const char *suffix, *media_type;
    bool gzipped;
    enum call_detail detail; /* of the tree that `write` is given */
    unsigned grouping;
    bool in_time_order;
    bool draws_widths; /* so that it cannot hold negative weights */
};

extern const struct exporter folded_exporter, speedscope_exporter, firefox_exporter;

/* Ends in NULL. */
extern const struct exporter *const exporters[];
