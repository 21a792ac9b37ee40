#include "server/routes/links.h"

#include "core/commands/program_name.h"
#include "server/profiles/retention.h"

#include <errno.h>
#include <stdio.h>
#include <time.h>

#define BASE_SUFFIX "-base"

bool link_find(struct exchange *exchange, struct error *err)
{
    struct store *store = exchange->site->catalogue.store;
    const char *key = exchange->captures[0], *suffix = strchrnul(key, '-');
    char secret[MAX_CAPTURE + 1];
    snprintf(secret, sizeof secret, "%.*s", (int)(suffix - key), key);
    struct share share;
    if (strcmp(suffix, BASE_SUFFIX) != 0)
        return store_find_share(store, key, time(NULL), &exchange->share, err);
    if (!store_find_share(store, secret, time(NULL), &share, err))
        return false;
    if (!share.base.text[0])
        return error_set(err, ENOENT, "this link holds one profile, and has no base");
    exchange->share = share;
    exchange->share.profile = share.base;
    exchange->share.base = share.profile;
    exchange->is_swapped = true;
    return true;
}

bool link_read(struct exchange *exchange, const char *id, struct profile_handle *handle,
               struct error *err)
{
    if (catalogue_read_redacted(&exchange->site->catalogue, id, exchange->share.omissions, handle,
                                err))
        return true;
    return error_set(err, err->code, "the server cannot read this link's profile: %s",
                     strerror(err->code)); /* the cause may name its ID or its file */
}

/* A name often repeats the command line, and both sides of a comparison may have one name. */
static bool may_show_name(const struct share *share, const struct link_entries *entries)
{
    if (share->omissions & OMIT_COMMANDS)
        return false;
    if (!(share->omissions & OMIT_ARGUMENTS))
        return true;
    const char *name = entries->profile.name;
    return !repeats_arguments(name, entries->profile.command) &&
           !(share->base.text[0] && repeats_arguments(name, entries->base.command));
}

bool link_redact_name(const struct exchange *exchange, struct entry *entry, struct error *err)
{
    SCOPED(link_entries_free) struct link_entries entries = { 0 };
    if (!link_entries_get(&entries, exchange->site, &exchange->share, err))
        return false;
    if (may_show_name(&exchange->share, &entries))
        return entry_set(&entry->name, entries.profile.name, err);
    return entry_set(&entry->name,
                     exchange->is_swapped ? "Shared profile (base)" : "Shared profile", err);
}

bool link_entries_get(struct link_entries *entries, const struct site *site,
                      const struct share *share, struct error *err)
{
    if (!store_get(site->catalogue.store, share->profile.text, &entries->profile, err))
        return false;
    entries->deletion = retention_deadline(&entries->profile, site->retention_seconds);
    if (!share->base.text[0])
        return true;
    if (!store_get(site->catalogue.store, share->base.text, &entries->base, err))
        return error_prefix(err, "the base");
    int64_t of_base = retention_deadline(&entries->base, site->retention_seconds);
    if (of_base && (!entries->deletion || of_base < entries->deletion))
        entries->deletion = of_base;
    return true;
}

void link_entries_free(struct link_entries *entries)
{
    entry_free(&entries->profile);
    entry_free(&entries->base);
}
