#include "server/store/outage.h"

#include "core/base/io.h"
#include "core/base/text.h"

#include <errno.h>

#define UNAVAILABLE " is unavailable"

static const int64_t PAUSE_NS = NS_PER_SECOND / 2;

bool outage_admit(struct outage *outage, int64_t timeout_ns, struct error *err)
{
    int64_t now = monotonic_ns();
    pthread_mutex_lock(&outage->lock);
    bool admitted = now >= outage->retry_ns;
    if (!admitted)
        *err = outage->cause;
    else if (outage->retry_ns)
        outage->retry_ns = now + timeout_ns;
    pthread_mutex_unlock(&outage->lock);
    return admitted;
}

void outage_begin(struct outage *outage, const struct error *cause)
{
    pthread_mutex_lock(&outage->lock);
    outage->retry_ns = monotonic_ns() + PAUSE_NS;
    outage->cause = *cause;
    pthread_mutex_unlock(&outage->lock);
}

void outage_end(struct outage *outage)
{
    pthread_mutex_lock(&outage->lock);
    outage->retry_ns = 0;
    pthread_mutex_unlock(&outage->lock);
}

bool refuse_unavailable(struct error *err, const char *service, const char *detail)
{
    error_set(err, EBUSY, "the store's %s" UNAVAILABLE ": %.*s", service,
              (int)strcspn(detail, "\n"), detail);
    make_printable(err->text);
    return false;
}

size_t length_without_detail(const char *text)
{
    const char *found = strstr(text, UNAVAILABLE ": ");
    return found ? (size_t)(found - text) + strlen(UNAVAILABLE) : strlen(text);
}
