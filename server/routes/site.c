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
