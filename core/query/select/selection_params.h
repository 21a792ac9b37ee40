/* Makes a selection from the parameters that selectors.h lists, whether they came from flags or
 * from a URL. */
#pragma once

#include "core/query/select/selection.h"

/* Takes every selector's parameter. Call selection_resolve before the selection is used. */
bool selection_parse(struct selection *selection, struct params *params, struct error *err)
    MUST_CHECK;
/* Takes an export's `group`, as in thread@HASH. */
bool selection_parse_group(struct selection *selection, struct params *params, struct error *err)
    MUST_CHECK;
/* Places the time range in a profile. */
bool selection_resolve(struct selection *selection, const struct profile *profile,
                       struct error *err) MUST_CHECK;
/* Does both for a view that has taken its own parameters, and rejects any that are left. */
bool selection_take_rest(struct selection *selection, const struct profile *profile,
                         struct params *params, struct error *err) MUST_CHECK;

/* Reads an ID such as 120 or 120.2 into a zeroed filter, and moves *text past it. */
bool parse_process_id(const char **text, struct process_filter *filter) MUST_CHECK;
