/* What `push` and `record --push` were asked for, checked before any work is done. */
#pragma once

#include "cli/remote/remote.h"
#include "server/store/store.h"

/* A command lists remote_options too. */
extern const struct option_spec push_options[];

/* Zero-initialise it. It points into the args. */
struct push_plan {
    const struct args *args;
    struct remote remote;
    struct entry metadata;       /* the name, notes and labels that were given */
    struct buffer share_request; /* JSON; empty unless a share link is wanted */
};

/* Also asks the server whether the token may upload. Fails with EINVAL on wrong usage. */
bool push_plan_make(struct push_plan *plan, const struct args *args, struct error *err) MUST_CHECK;
void push_plan_free(struct push_plan *plan);

/* Writes the body that asks for a share link, if --share was given. With a `base_id`, the link is
 * to a comparison with that profile. */
bool share_request_write(struct buffer *request, const struct args *args, const char *base_id,
                         struct error *err) MUST_CHECK;
