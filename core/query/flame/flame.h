/* The part of a flamegraph that fits a screen. docs/api.md describes the parameters and reply. */
#pragma once

#include "core/base/sink.h"
#include "core/profile/profile.h"
#include "core/query/params.h"

/* Writes one JSON object. Fails with EINVAL for a bad parameter, before anything is written. */
bool flame_answer(const struct profile *profile, struct params *params, struct sink *out,
                  struct error *err) MUST_CHECK;
