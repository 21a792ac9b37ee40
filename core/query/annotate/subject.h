/* Picks the one function that a request to annotate is about. */
#pragma once

#include "core/query/annotate/annotation.h"
#include "core/query/annotate/stack_sums.h"

/* Sets the annotation's `function` and `namesakes`, as annotation_build describes. */
bool choose_subject(struct annotation *annotation, const struct stack_sums *sums, const char *ref,
                    struct error *err) MUST_CHECK;
