/* What the commands that read a profile share: -i, and the flags that select samples. */
#pragma once

#include "cli/command.h"
#include "core/profile/profile.h"
#include "core/query/params.h"

extern const struct option_spec input_options[], selection_options[];

const char *input_path(const struct args *args);
/* Says so on stderr if the profile's file was unfinished or damaged. */
void warn_unless_whole(const char *path, const struct profile *profile);
/* Adds each given option of the table as a query parameter of the same name. */
bool params_from_options(struct params *params, const struct args *args,
                         const struct option_spec *table, struct error *err) MUST_CHECK;
