/* What the routes share. */
#pragma once

#include "server/access/access.h"
#include "server/access/access_log.h"
#include "server/base/work_queue.h"
#include "server/history/history.h"
#include "server/net/connections.h"
#include "server/net/listener.h"
#include "server/net/public_url.h"
#include "server/net/tls.h"
#include "server/profiles/catalogue.h"
#include "server/profiles/conversion.h"

#include <stdatomic.h>

/* A budget of bytes that requests reserve and release, from any thread. */
struct space {
    uint64_t limit_bytes;
    atomic_uint_fast64_t used_bytes;
};

/* Reserves nothing unless all of it fits. */
bool space_reserve(struct space *space, uint64_t bytes) MUST_CHECK;
void space_release(struct space *space, uint64_t bytes);

enum { STATUS_COUNT = 600, DURATION_BOUND_COUNT = 8 };

extern const double duration_bounds[DURATION_BOUND_COUNT]; /* in seconds, rising */

/* Counts of finished requests. Any thread may add to them. */
struct traffic {
    atomic_uint_fast64_t by_status[STATUS_COUNT];
    atomic_uint_fast64_t by_duration[DURATION_BOUND_COUNT + 1]; /* the last is beyond every bound */
    atomic_uint_fast64_t duration_us;
};

void traffic_add(struct traffic *traffic, unsigned status, int64_t duration_ns);

struct upload_space {
    uint64_t max_bytes; /* of one upload */
    struct space all;   /* for all uploads in progress */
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
    struct history *history;
    int64_t retention_seconds; /* 0 keeps profiles for ever */
    struct converter converter;
    int stop_fd; /* unless negative, a byte sent here ends the recording of the one profile */
    struct upload_space uploads;
    struct download_space downloads;
    struct access_log log;
    int64_t timeout_ns; /* for a client that stalls */

    /* server_start sets the rest. */
    struct connections *connections;
    struct work_queues queues;
    struct traffic traffic;
    atomic_bool is_closing;
};

struct base_url {
    char text[MAX_AUTHORITY + MAX_PREFIX + 32];
};

/* Returns the start of absolute links, with a final slash. That is the public URL, or else the Host
 * header's name for the server, or for a NULL header the server's local address. */
struct base_url site_base_url(const struct site *site, const char *host_header);
