/* libcurl, loaded when it is first needed: linked in, it and the libraries that it brings would
 * slow every start of hearth. */
#pragma once

#include "core/base/error.h"

#include <curl/curl.h>

/* clang-format off */
#define LIBCURL_FUNCTIONS(X) \
    X(global_init) X(easy_init) X(easy_setopt) X(easy_perform) X(easy_getinfo) X(easy_strerror) \
    X(easy_cleanup) X(slist_append) X(slist_free_all) X(url) X(url_set) X(url_get) \
    X(url_cleanup) X(easy_unescape) X(free) X(easy_reset) X(version_info)
/* clang-format on */

/* Each member is the function curl_NAME. */
struct libcurl {
#define DECLARE(name) __typeof__(curl_##name) *name;
    LIBCURL_FUNCTIONS(DECLARE)
#undef DECLARE
};

bool libcurl_open(struct libcurl *curl, struct error *err) MUST_CHECK;
