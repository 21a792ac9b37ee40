/* The table of file formats. Each is one file that fills in a struct format. */
#pragma once

#include "core/formats/source.h"
#include "core/query/call_tree.h"

struct export_job;

struct format {
    const char *name;

    /* For a format that hearth reads. The profile is new. */
    bool (*recognise)(const void *first_bytes, size_t size);
    bool (*read)(struct source *source, struct profile *profile, struct error *err);

    /* For one that it writes. `write` gives false when memory runs out. */
    bool (*write)(const struct export_job *job, struct sink *out);
    const char *suffix, *media_type;
    bool gzipped;
    enum call_detail detail; /* of the tree that `write` is given */
    unsigned grouping;
    bool in_time_order;
    bool draws_widths; /* so that it cannot hold negative weights */
};

extern const struct format hearth_format, folded_format, speedscope_format, firefox_format;

/* Ends in NULL. */
extern const struct format *const formats[];
