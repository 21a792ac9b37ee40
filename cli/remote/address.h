/* What a URL names: a server, and perhaps a profile on it. */
#pragma once

#include "cli/base/url_text.h"
#include "core/base/error.h"

enum { MAX_BASE = 1024, MAX_KEY_IN_URL = 128, MAX_CLIENT_TOKEN = 512 };

enum address_kind {
    ADDRESS_OTHER,   /* a server's front page, or a file on any web server */
    ADDRESS_PROFILE, /* its page, or anything below it in the API */
    ADDRESS_SHARE,   /* a share link, or anything below one */
};

struct address {
    enum address_kind kind;
    /* Everything before hearth's own part of the path, without a final slash. It is normalised, so
     * two spellings of one server are equal. */
    char base[MAX_BASE];
    char key[MAX_KEY_IN_URL + 1];     /* the profile's ID, or the link's secret */
    char token[MAX_CLIENT_TOKEN + 1]; /* from #token=, or "" */
    bool is_secure, is_loopback;
    bool is_folder, has_query;
};

/* Takes only http and https. Fails with EINVAL for a bad URL. */
bool address_parse(struct address *address, const char *url, struct error *err) MUST_CHECK;
