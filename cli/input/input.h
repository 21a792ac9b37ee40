/* What the commands that read a profile share: -i, loading, and the flags that select samples. */
#pragma once

#include "cli/base/command.h"
#include "cli/input/symbol_options.h"
#include "core/formats/import/load.h"
#include "core/query/params.h"

/* A command that reads a profile lists search_options too. */
extern const struct option_spec input_options[], selection_options[];

/* The readers that core lacks, for load_options. Their context is a `const struct search_paths *`.
 * If that is NULL, as for an upload, they open no file that the profile names. */
extern const struct importer *const collector_importers[];

/* What -i names, or else the newer of profile.hearth and a perf.data that is not empty. */
const char *input_path(const struct args *args);

struct input_name {
    char text[256];
};
/* What to call a path in a list or a table: the file's own name, "stdin", or the end of a URL, less
 * its secrets. */
struct input_name input_name(const char *path);
/* Loads a file in any format, or fetches a URL, with progress on a terminal. A NULL path is
 * input_path. NULL on failure. */
struct profile *input_open(const struct args *args, const char *path, struct error *err);
/* Says on stderr if the file was unfinished or damaged, and what its importer warned of. */
void input_warn(const char *path, const struct profile *profile);
/* Both of those. */
struct profile *input_load(const struct args *args, const char *path, struct error *err);

/* Adds each given option of the table as a query parameter of the same name. */
bool params_from_options(struct params *params, const struct args *args,
                         const struct option_spec *table, struct error *err) MUST_CHECK;
