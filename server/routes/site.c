#include "server/routes/site.h"

#include <stdio.h>

struct base_url site_base_url(const struct site *site, const char *host_header)
{
    struct base_url base;
    const struct public_url *url = &site->public_url;
    const char *scheme = site->has_tls ? "https" : "http";
    if (url->origin[0])
        snprintf(base.text, sizeof base.text, "%s%s/", url->origin, url->prefix);
    else if (host_header && is_authority(host_header))
        snprintf(base.text, sizeof base.text, "%s://%s/", scheme, host_header);
    else
        snprintf(base.text, sizeof base.text, "%s://%s:%u/", scheme, site->listener.host,
                 site->listener.port);
    return base;
}

bool space_reserve(struct space *space, uint64_t bytes)
{
    for (uint_fast64_t used = space->used_bytes; bytes <= space->limit_bytes - used;)
        if (atomic_compare_exchange_weak(&space->used_bytes, &used, used + bytes))
            return true;
    return false;
}

void space_release(struct space *space, uint64_t bytes)
{
    space->used_bytes -= bytes;
}

const double duration_bounds[] = { 0.005, 0.025, 0.1, 0.25, 1, 2.5, 10, 60 };

void traffic_add(struct traffic *traffic, unsigned status, int64_t duration_ns)
{
    size_t bucket = 0;
    while (bucket < DURATION_BOUND_COUNT && (double)duration_ns / 1e9 > duration_bounds[bucket])
        bucket++;
    traffic->by_status[status % STATUS_COUNT]++;
    traffic->by_duration[bucket]++;
    traffic->duration_us += (uint64_t)duration_ns / 1000;
}
