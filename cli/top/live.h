/* Keeps a window of the feed's samples, and publishes it at each refresh. */
#pragma once

#include "cli/screen/browse.h"
#include "cli/top/feed.h"
#include "cli/top/window.h"

struct arrivals {
    int64_t samples, weight, kernel_weight;
};

/* What came between two refreshes. */
struct interval {
    int64_t ns;
    VEC(struct arrivals) events;
};

/* Set `feed` to FEED_NONE, `delay_ns` and the window's limit, and zero the rest. */
struct live {
    struct feed feed;
    struct window window;
    int64_t delay_ns;
    struct screen_source source; /* its profile is the published one */
    bool has_ended;              /* and the last samples are published */

    struct profile *published;
    struct interval current, last;
    int64_t lost_samples;
    int64_t began, stepped_at, next_refresh;
    bool forgets; /* at the next step */
};

/* Publishes an empty profile. It sets the request's rotation. */
bool live_start(struct live *live, struct feed_request request, struct error *err) MUST_CHECK;
/* Call it several times a second. A new version frees the profile of the one before. */
bool live_advance(struct live *live, struct error *err) MUST_CHECK;
void live_free(struct live *live);

/* Returns the event's rate in the last interval. */
double live_samples_a_second(const struct live *live, size_t event);
double live_kernel_share(const struct live *live, size_t event);
