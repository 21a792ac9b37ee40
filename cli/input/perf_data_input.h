/* Joins the collector's perf.data reader to the loader. */
#pragma once

#include "cli/base/args.h"
#include "collector/embed/embed.h"
#include "core/formats/import/importer.h"

/* The importers that use local binaries, for load_options. The one for perf.data also looks in
 * perf's own cache. Their context is a `const struct search_paths *`. If that is NULL, as for an
 * upload, they open no file that the profile names. */
extern const struct importer *const collector_importers[];

/* Adds the code and source of sampled functions to a profile that one of them has just read, and
 * leaves any other alone. NULL limits mean the defaults. The search_options come from the args. */
bool perf_data_embed(struct profile *profile, const struct args *args,
                     const struct embed_limits *limits, struct error *err) MUST_CHECK;

/* Ctrl-C is how `perf record -o - | hearth …` is ended, and it reaches the whole pipeline. If the
 * path is such a pipe, this makes hearth survive one Ctrl-C, until the result is released. */
bool perf_pipe_guard(const char *path);
void perf_pipe_release(const bool *guarded);
