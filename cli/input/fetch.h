/* Gets the profile that a URL names. Whoever made it is not trusted: no path in it is opened. */
#pragma once

#include "cli/remote/remote.h"
#include "core/profile/profile.h"

/* Sets *bytes, an empty buffer, to the downloaded file. Returns NULL on failure. */
struct profile *fetch_profile(const struct remote *remote, const char *url, struct buffer *bytes,
                              struct error *err);

/* Adds the name that the profile has on its server, or else the last part of the URL's path. */
void fetch_name(const struct remote *remote, struct buffer *name);
