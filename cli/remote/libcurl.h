/* The one copy of libcurl's functions that commands share. */
#pragma once

#include "core/base/libcurl.h"

/* Returns NULL on failure. */
const struct libcurl *libcurl_load(struct error *err);
