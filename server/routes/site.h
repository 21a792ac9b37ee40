/* What the routes share. */
#pragma once

#include "server/access/access.h"
#include "server/access/access_log.h"
#include "server/base/space.h"
#include "server/base/traffic.h"
#include "server/base/turns.h"
#include "server/net/connections.h"
#include "server/net/listener.h"
#include "server/net/public_url.h"
#include "server/net/tls.h"
#include "server/profiles/catalogue.h"
#include "server/profiles/conversion.h"

struct upload_space {
    uint64_t largest_bytes; /* of one upload */
    struct space all;       /* that are under way */
};

struct download_space {
    struct space all, of_links; /* a link's reply counts in both */
};

/* What is served, where and to whom. It must outlive the server. */
struct site {
    struct listener listener;
    struct public_url public_url;
    bool has_tls;
    struct tls tls;
    struct access *access;
    struct catalogue catalogue;
    int64_t retention_seconds; /* 0 keeps profiles for ever */
    struct converter converter;
    int stop_fd; /* unless negative, a byte sent here ends the recording of the one profile */
    struct upload_space uploads;
    struct download_space downloads;
    struct access_log log;
    int64_t patience_ns; /* with a client that stalls */

    /* The server's own. */
    struct connections *connections;
    struct turns turns;
    struct traffic traffic;
    atomic_bool is_closing;
};

struct base_url {
    char text[LONGEST_AUTHORITY + LONGEST_PREFIX + 32];
};

/* What absolute links begin with; it ends in a slash. That is the public URL, or else the server as
 * a request's Host header names it, or with NULL as this machine reaches it. */
struct base_url site_base_url(const struct site *site, const char *host_header);
