/* What a request below a share link can reach.
 *
 * A link to a comparison has two addresses. /s/SECRET/ shows the new profile and compares it with
 * the base, and /s/SECRET-base/ does the opposite. A request never names a profile by its ID. */
#pragma once

#include "server/routes/exchange.h"

/* Sets the exchange's `share` and `is_swapped` from the path. Fails with ENOENT for a dead link. */
bool link_find(struct exchange *exchange, struct error *err) MUST_CHECK;

static inline bool is_shared(const struct exchange *exchange)
{
    return exchange->share.id.text[0];
}

/* Reads the redacted copy of the share's `profile` or `base`. The handle's entry is not redacted.
 */
bool link_read(struct exchange *exchange, const char *id, struct profile_handle *handle,
               struct error *err) MUST_CHECK;
/* Replaces the name of the link's profile if it would reveal what the link leaves out. */
bool link_redact_name(const struct exchange *exchange, struct entry *entry, struct error *err)
    MUST_CHECK;

/* The catalogue's entries for a link's profiles. Zero-initialise it. */
struct link_entries {
    struct entry profile, base; /* the base is empty for a link to one profile */
    int64_t deletion;           /* when retention deletes the first of them, or 0 for never */
};

bool link_entries_get(struct link_entries *entries, const struct site *site,
                      const struct share *share, struct error *err) MUST_CHECK;
void link_entries_free(struct link_entries *entries);
