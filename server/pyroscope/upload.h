/* An upload in Pyroscope's protocol, as docs/reference/pyroscope.md describes it. These fail with
 * EINVAL for one that can never be accepted. */
#pragma once

#include "core/history/segment.h"
#include "core/query/select/params.h"
#include "server/net/form.h"

/* Start with the client's address, and a `profile_fd` of -1. It borrows the strings of the
 * parameters. */
struct pyroscope_upload {
    const char *units, *aggregation, *spy;
    const char *name, *client;
    struct period period; /* a bound that was not given is 0 */
    uint32_t sample_rate;

    /* The parts of a form */
    int profile_fd; /* an empty file, which the caller opens */
    bool has_profile;
    struct buffer type_config, contexts;
};

void pyroscope_upload_free(struct pyroscope_upload *upload);
/* Ignores unknown parameters, since each SDK adds some of its own. */
bool pyroscope_take_params(struct pyroscope_upload *upload, struct params *params,
                           struct error *err) MUST_CHECK;
form_fn pyroscope_take_part; /* its context is the upload */

/* Changes the converted profile to say what the upload means, and returns its labels and period. */
bool pyroscope_interpret(struct pyroscope_upload *upload, struct profile *profile,
                         struct label_pairs *labels, struct period *period, struct error *err)
    MUST_CHECK;
