/* The table of formats that hearth writes. Each is one file that fills in a struct exporter. */
#pragma once

#include "core/query/tree/call_tree.h"

struct export_job;

struct exporter {
    const char *name;
    /* Takes the parameters that only this format has. May be NULL. */
    bool (*take_options)(struct export_job *job, struct params *params, struct error *err);
    /* Refuses what the format cannot hold, or finishes the job's preparation. May be NULL. */
    bool (*prepare)(struct export_job *job, const struct profile *profile, struct error *err);
    /* Returns false when memory runs out. */
    bool (*write)(const struct export_job *job, struct sink *out);
    const char *suffix, *media_type;
    bool gzipped;
    bool packed;            /* compressed in its own way */
    bool joins_heap_events; /* its extract has those too, unless another event is named */
    bool needs_extract; /* in place of a tree, since it writes addresses or whole inline chains */
    enum call_detail detail; /* of the tree that `write` is given */
    unsigned grouping;
    bool in_time_order;
    bool carries_states;
    bool needs_samples; /* of running code, so that the events of --wall will not do */
    bool draws_widths;  /* so that it cannot hold negative weights */
};

extern const struct exporter folded_exporter, speedscope_exporter, firefox_exporter, pprof_exporter,
    svg_exporter, trace_exporter, llvm_exporter, hearth_exporter;

/* Ends in NULL. */
extern const struct exporter *const exporters[];
