/* Gives an upload's events the names, units and kinds under which they add up with those of other
 * senders. */
#pragma once

#include "core/base/buffer.h"
#include "core/profile/builder.h"

/* What the numbers of folded stacks measure. */
struct folded_type;

const struct folded_type *folded_type_named(const char *suffix); /* or NULL */
/* Returns NULL on failure. */
const struct folded_type *folded_type_of_units(const char *units, const char *aggregation,
                                               struct error *err);

bool adapt_folded(struct builder *builder, const struct folded_type *type, uint32_t sample_rate,
                  struct error *err) MUST_CHECK;
/* `config` is the JSON of the form's sample_type_config, or is empty. */
bool adapt_pprof(struct builder *builder, const struct buffer *config, uint32_t sample_rate,
                 struct error *err) MUST_CHECK;

bool refuse_cumulative(struct error *err); /* returns false */
