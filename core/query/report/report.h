/* One page of the report table, searched and sorted. docs/api.md describes the parameters and
 * the reply. */
#pragma once

#include "core/base/sink.h"
#include "core/profile/profile.h"
#include "core/query/params.h"

/* Writes one JSON object. Fails with EINVAL for a bad parameter, before anything is written. */
bool report_answer(const struct profile *profile, struct params *params, struct sink *out,
                   struct error *err) MUST_CHECK;
/* The same as CSV, where the page is by default every row. */
bool report_answer_csv(const struct profile *profile, struct params *params, struct sink *out,
                       struct error *err) MUST_CHECK;
