#include "cli/top/web.h"

#include "cli/base/account.h"
#include "core/query/extract/extract.h"

/* The server's threads may be reading when the live profile is freed, so they get their own. */
static struct profile *snapshot(const struct live *live, struct error *err)
{
    struct profile *copy = profile_extract(live->source.profile, &(struct selection){ 0 },
                                           (struct extract_options){ .all_events = true }, err);
    if (copy) {
        copy->ending = live->has_ended ? PROFILE_WHOLE : PROFILE_GROWING;
        copy->ending_offset = live->source.version; /* by which the viewer sees a change */
    }
    return copy;
}

bool top_web_start(struct top_web *web, const struct live *live, struct error *err)
{
    struct account caller;
    struct profile *profile = serving_open_store(&web->serving, err) ? snapshot(live, err) : NULL;
    return profile &&
           catalogue_add_file(&web->serving.site.catalogue, "top", profile, &web->id, err) &&
           (!account_of_sudo_caller(&caller) || account_become(&caller, err)) &&
           serving_start(&web->serving, stdout, err);
}

bool top_web_update(struct top_web *web, const struct live *live, struct error *err)
{
    SCOPED(profile_release) struct profile *spare = snapshot(live, err);
    return spare && catalogue_swap(&web->serving.site.catalogue, web->id.text, &spare, err);
}
