/* Reads a request's body of the type multipart/form-data. */
#pragma once

#include "core/base/error.h"

#include <stddef.h>

struct MHD_Connection;

/* A piece of one part. The pieces of a part come in order, and the first has the offset 0. */
struct form_piece {
    const char *name, *bytes;
    size_t size;
    uint64_t offset;
};

typedef bool form_fn(void *context, const struct form_piece *piece, struct error *err);

bool request_has_form(struct MHD_Connection *connection);
/* `body_fd` is a file with the whole body. Fails with EINVAL if it is no valid form. */
bool form_read(struct MHD_Connection *connection, int body_fd, form_fn *take, void *context,
               struct error *err) MUST_CHECK;
