/* `top --web`: the viewer, on a profile that is replaced at each refresh. */
#pragma once

#include "cli/serve/serving.h"
#include "cli/top/live.h"

/* Start from { SERVING_EMPTY }. */
struct top_web {
    struct serving serving;
    struct short_id id;
};

/* Gives up root if it came from sudo, starts the prepared server and prints the URL. */
bool top_web_start(struct top_web *web, const struct live *live, struct error *err) MUST_CHECK;
/* Fails if the profile has been removed through the API. */
bool top_web_update(struct top_web *web, const struct live *live, struct error *err) MUST_CHECK;
