/* Some clients can send a token only as the password of HTTP's Basic scheme. */
#pragma once

#include "core/base/buffer.h"

/* For an Authorization header of that scheme, returns "Bearer PASSWORD", which is kept in `text`.
 * Returns any other header, or NULL, as it is. The user's name is ignored. */
const char *basic_as_bearer(const char *authorization, struct buffer *text);
