/* The Java SDK's samples have only the number of a context, and the form's part `labels` has the
 * labels of each context. */
#pragma once

#include "core/base/buffer.h"
#include "core/profile/builder.h"

/* Replaces each sample's context by its labels. The part may be gzipped or empty. */
bool apply_contexts(struct builder *builder, const struct buffer *part, struct error *err)
    MUST_CHECK;
