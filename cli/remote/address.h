/* What a URL names: a server, and perhaps a profile on it. */
#pragma once

#include "cli/base/url_text.h"
#include "core/base/error.h"

enum { LONGEST_BASE = 1024, LONGEST_KEY_IN_URL = 128, LONGEST_CLIENT_TOKEN = 512 };

enum address_kind {
    ADDRESS_OTHER,   /* a server's front page, or a file on any web server */
    ADDRESS_PROFILE, /* its page, or anything below it in the API */
    ADDRESS_SHARE,   /* a share link, or anything below one */
};

struct address {
    enum address_kind kind;
    /* All that comes before hearth's own part of the path, with no slash at the end. Two spellings
     * of one server give the same text. */
    char base[LONGEST_BASE];
    char key[LONGEST_KEY_IN_URL + 1];     /* the profile's ID, or the link's secret */
    char token[LONGEST_CLIENT_TOKEN + 1]; /* from #token=, or "" */
    bool is_secure, is_loopback;
    bool is_folder, has_query;
};

/* Takes only http and https. Fails with EINVAL for a bad URL. */
bool address_parse(struct address *address, const char *url, struct error *err) MUST_CHECK;
