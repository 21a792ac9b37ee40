/* Remembers that a service has stopped answering, so that queued requests fail at once instead of
 * each waiting for its own timeout. One at a time tries again. Any thread may call these. */
#pragma once

#include "core/base/error.h"

#include <pthread.h>

/* Zero-initialise it. */
struct outage {
    pthread_mutex_t lock;
    int64_t retry_ns; /* 0 while the service answers */
    struct error cause;
};

/* Fails with the cause, unless the caller should try, which takes it at most `timeout_ns`. */
bool outage_admit(struct outage *outage, int64_t timeout_ns, struct error *err) MUST_CHECK;
void outage_begin(struct outage *outage, const struct error *cause); /* after a timeout */
void outage_end(struct outage *outage); /* after any other outcome, good or bad */

/* Fails with EBUSY. The detail may name hosts and users, so it comes last, where
 * length_without_detail finds it. */
bool refuse_unavailable(struct error *err, const char *service, const char *detail);
size_t length_without_detail(const char *text);
