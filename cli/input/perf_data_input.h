/* Joins the collector's perf.data reader to the loader. */
#pragma once

#include "cli/base/args.h"
#include "collector/embed/embed.h"
#include "core/formats/import/importer.h"

/* As perf_data_importer, but it also looks in perf's own cache of binaries. */
extern const struct importer perf_data_input;

/* Adds the code and source of sampled functions to a profile that was just read from perf.data, and
 * leaves any other alone. NULL limits mean the usual ones. The args give the search_options. */
bool perf_data_embed(struct profile *profile, const struct args *args,
                     const struct embed_limits *limits, struct error *err) MUST_CHECK;

/* Ctrl-C is how `perf record -o - | hearth …` is ended, and it reaches the whole pipeline. If the
 * path is such a pipe, this makes hearth outlive one Ctrl-C, until the result is released. */
bool perf_pipe_guard(const char *path);
void perf_pipe_release(const bool *guarded);
