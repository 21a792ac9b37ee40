#include "server/profiles/catalogue.h"

#include "core/base/io.h"
#include "core/formats/import/load.h"
#include "core/history/segment.h"
#include "core/query/states/wall_events.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

void catalogue_free(struct catalogue *catalogue)
{
    cache_free(&catalogue->cache);
    store_close(catalogue->store);
    vec_free(&catalogue->followed);
}

/* Events are not added up, since several may measure the same samples, as pprof's value types do.
 * This is the count that the profile's page opens with, or the CPU samples of a --wall profile. */
static int64_t count_samples(const struct profile *profile)
{
    const struct event *event = first_sampled_event(profile);
    if (!event || !profile_counts_samples(profile))
        return 0;
    int64_t count = 0;
    for (size_t row = 0; row < event->samples.rows; row++)
        count += samples_count_at(&event->samples, row);
    return count;
}

static bool describe(struct entry *entry, const struct profile *profile, struct error *err)
{
    entry->start_unix_ns = profile_fact_number(profile, FACT_START_UNIX_NS, 0);
    entry->duration_ns = profile_fact_number(profile, FACT_DURATION_NS, 0);
    struct period extent =
        period_within(profile_extent(profile), (struct period){ -LONGEST_UPLOAD, LONGEST_UPLOAD });
    entry->from_ns = extent.from;
    entry->to_ns = extent.to;
    entry->bytes = (int64_t)profile->ending_offset;
    entry->memory_bytes = (int64_t)profile_memory(profile);
    entry->samples = count_samples(profile);
    return entry_set(&entry->command, profile_fact_text(profile, FACT_COMMAND), err) &&
           entry_set(&entry->host, profile_fact_text(profile, FACT_HOST), err);
}

/* This is done here and not in `push`, so that uploads from the page get these labels too. A label
 * from the user wins. */
static bool label_from_facts(struct entry *entry, const struct profile *profile, struct error *err)
{
    static const char *const keys[] = { FACT_HOST, FACT_COMMAND, FACT_COMMIT };
    for (size_t i = 0; i < COUNT_OF(keys) && entry->labels.count < MAX_ENTRY_LABELS; i++) {
        const char *text = profile_fact_text(profile, keys[i]);
        size_t length = strnlen(text, MAX_ENTRY_LABEL_VALUE);
        while (length && (text[length] & 0xc0) == 0x80) /* within a character */
            length--;
        char value[MAX_ENTRY_LABEL_VALUE + 1];
        snprintf(value, sizeof value, "%.*s", (int)length, text);
        if (!length || entry_has_label(entry, keys[i]))
            continue;
        if (!entry_label(entry, keys[i], value, err))
            return false;
        vec_last(&entry->labels).is_automatic = true;
    }
    return true;
}

/* Updates the entry of a profile that is not in the store's files. The caller must hold its
 * `changing`. */
static bool note_change(struct catalogue *catalogue, struct open_profile *open, struct entry *entry,
                        struct error *err)
{
    cache_update_size(&catalogue->cache, open, true);
    return describe(entry, open->profile, err) && store_refresh(catalogue->store, entry, err);
}

static struct short_id id_for(const char *path, const struct profile *profile)
{
    SCOPED(free_pointer) char *real = strcmp(path, "-") == 0 ? NULL : realpath(path, NULL);
    /* A pipe has no stable path, so its contents are hashed instead. */
    uint64_t hash = real ? hash_bytes(real, strlen(real))
                         : hash_mix((uint64_t)profile_fact_number(profile, FACT_START_UNIX_NS, 0),
                                    profile->ending_offset);
    struct short_id id;
    snprintf(id.text, sizeof id.text, "%016" PRIx64, hash);
    return id;
}

/* A file that cannot be followed is served as it was. */
static void follow(struct open_profile *open, const char *path)
{
    SCOPED(profile_release) struct profile *other = profile_new();
    open->growing = other ? growing_file_open(path, other) : NULL;
    if (!open->growing)
        return;
    struct profile *followed = other;
    other = open->profile;
    open->profile = followed;
}

static bool list_file(struct catalogue *catalogue, struct open_profile *open, const char *path,
                      struct error *err)
{
    bool piped = strcmp(path, "-") == 0;
    if (!piped && open->profile->ending == PROFILE_UNFINISHED)
        follow(open, path);
    open->version = 1;
    memo_attach(open->profile, &catalogue->cache.memo);
    cache_update_size(&catalogue->cache, open, true);
    if (open->growing && !vec_push(&catalogue->followed, open->id))
        return error_no_memory(err);
    SCOPED(entry_free)
    struct entry entry = { open->id, .added = time(NULL), .is_temporary = piped };
    return entry_set(&entry.name, piped ? "stdin" : path_basename(path), err) &&
           describe(&entry, open->profile, err) && label_from_facts(&entry, open->profile, err) &&
           store_add_external(catalogue->store, &entry, err);
}

bool catalogue_add_file(struct catalogue *catalogue, const char *path, struct profile *profile,
                        struct short_id *id, struct error *err)
{
    SCOPED(profile_release) struct profile *given = profile;
    *id = id_for(path, given);
    struct open_profile *open = cache_acquire(&catalogue->cache, *id);
    if (!open)
        return error_no_memory(err);
    bool listed = open->profile != NULL;
    if (!listed) {
        open->profile = given;
        given = NULL;
        listed = list_file(catalogue, open, path, err);
    }
    cache_release(&catalogue->cache, open);
    return listed;
}

static struct profile *load(int fd, struct error *err)
{
    struct profile *profile = profile_load_fd(fd, NULL, err);
    if (!profile)
        err->code = err->code == ENOMEM ? ENOMEM : EIO; /* not the request's fault */
    return profile;
}

bool catalogue_add_upload(struct catalogue *catalogue, struct entry *entry, int hearth_fd,
                          const struct digest *digest, bool *existed, struct error *err)
{
    if (lseek(hearth_fd, 0, SEEK_SET) != 0)
        return error_errno(err, "cannot keep the profile");
    SCOPED(profile_release) struct profile *profile = load(hearth_fd, err);
    if (!profile)
        return error_prefix(err, "cannot keep the profile");
    entry->is_masked = !profile->had_credentials;
    return describe(entry, profile, err) && label_from_facts(entry, profile, err) &&
           store_add(catalogue->store, entry, hearth_fd, digest, existed, err);
}

bool catalogue_add_merge(struct catalogue *catalogue, struct entry *entry,
                         const struct profile *profile, int hearth_fd, const struct digest *digest,
                         struct error *err)
{
    bool existed;
    entry->is_merge = entry->is_masked = true;
    return describe(entry, profile, err) &&
           store_add(catalogue->store, entry, hearth_fd, digest, &existed, err);
}

bool catalogue_recount(struct catalogue *catalogue, const char *id, struct error *err)
{
    SCOPED(close_fd) int fd = store_open_profile(catalogue->store, id, err);
    if (fd < 0)
        return false;
    SCOPED(profile_release) struct profile *profile = load(fd, err);
    return profile && store_correct_count(catalogue->store, id, count_samples(profile), err);
}

/* Returns the cache key of a redacted copy. No request can name it, because it is not in the
 * store. */
static struct short_id copy_id(const char *id, uint32_t omissions)
{
    struct short_id copy;
    snprintf(copy.text, sizeof copy.text, "%016" PRIx64,
             hash_mix(hash_bytes(id, strlen(id)), omissions));
    return copy;
}

bool catalogue_remove(struct catalogue *catalogue, const char *id, const struct list_query *only_if,
                      struct error *err)
{
    if (!store_remove_if(catalogue->store, id, only_if, err))
        return false;
    cache_drop(&catalogue->cache, id);
    for (uint32_t omissions = 0; omissions <= OMIT_EVERYTHING; omissions++)
        cache_drop(&catalogue->cache, copy_id(id, omissions).text);
    return true;
}

static bool load_stored(struct catalogue *catalogue, struct open_profile *open,
                        const struct entry *entry, struct error *err)
{
    SCOPED(close_fd) int fd = store_open_profile(catalogue->store, entry->id.text, err);
    if (fd < 0)
        return false;
    open->profile = load(fd, err);
    if (!open->profile)
        return error_prefix(err, "the store's file of this profile");
    memo_attach(open->profile, &catalogue->cache.memo);
    cache_update_size(&catalogue->cache, open, false);
    return true;
}

static bool catch_up(struct catalogue *catalogue, struct open_profile *open, struct entry *entry,
                     struct error *err)
{
    if (!open->growing || !growing_file_has_changed(open->growing))
        return true;
    pthread_rwlock_wrlock(&open->lock);
    memo_attach(open->profile, &catalogue->cache.memo);
    bool may_grow = growing_file_catch_up(open->growing);
    open->version++;
    pthread_rwlock_unlock(&open->lock);
    if (!may_grow) {
        growing_file_close(open->growing);
        open->growing = NULL;
    }
    return note_change(catalogue, open, entry, err);
}

static bool acquire(struct catalogue *catalogue, const char *id, struct profile_handle *handle,
                    struct error *err)
{
    handle->catalogue = catalogue;
    if (!store_get(catalogue->store, id, &handle->entry, err))
        return false;
    handle->open = cache_acquire(&catalogue->cache, handle->entry.id);
    return handle->open || error_no_memory(err);
}

static void lock_for_reading(struct profile_handle *handle)
{
    pthread_rwlock_rdlock(&handle->open->lock);
    handle->profile = handle->open->profile;
}

bool catalogue_read(struct catalogue *catalogue, const char *id, struct profile_handle *handle,
                    struct error *err)
{
    if (!acquire(catalogue, id, handle, err))
        return false;
    struct open_profile *open = handle->open;
    pthread_mutex_lock(&open->changing);
    bool ready = open->profile ? catch_up(catalogue, open, &handle->entry, err)
                               : load_stored(catalogue, open, &handle->entry, err);
    pthread_mutex_unlock(&open->changing);
    if (ready)
        lock_for_reading(handle);
    return ready;
}

/* Returns the earlier profile, or NULL. The caller must hold `changing`. */
static struct profile *replace_profile(struct catalogue *catalogue, struct open_profile *open,
                                       struct profile *profile, uint64_t version)
{
    pthread_rwlock_wrlock(&open->lock);
    struct profile *earlier = open->profile;
    if (earlier)
        memo_attach(earlier, NULL);
    memo_attach(profile, &catalogue->cache.memo);
    open->profile = profile;
    open->version = version;
    pthread_rwlock_unlock(&open->lock);
    return earlier;
}

/* The caller must hold the copy's `changing`. A copy of a stored profile never goes out of date. */
static bool renew_copy(struct catalogue *catalogue, struct open_profile *copy, const char *id,
                       uint32_t omissions, struct error *err)
{
    SCOPED(profile_handle_close) struct profile_handle original = { 0 };
    if (copy->profile && !copy->version)
        return true;
    if (!catalogue_read(catalogue, id, &original, err))
        return false;
    uint64_t version = original.open->version;
    if (copy->profile && copy->version == version)
        return true;
    SCOPED(profile_release) struct profile *earlier = NULL;
    /* Whoever recorded with --no-source does not expect a link to show any. */
    if (profile_fact_number(original.profile, FACT_SOURCE_LIMIT_BYTES, -1) == 0 &&
        !original.profile->sources.count)
        omissions |= OMIT_SOURCE;
    omissions |= OMIT_KERNEL_POINTERS | OMIT_PRIVATE_LABELS;
    struct profile *fresh = profile_redact(original.profile, omissions, err);
    if (!fresh)
        return false;
    profile_handle_close(&original);
    earlier = replace_profile(catalogue, copy, fresh, version);
    cache_update_size(&catalogue->cache, copy, false);
    return true;
}

bool catalogue_read_redacted(struct catalogue *catalogue, const char *id, uint32_t omissions,
                             struct profile_handle *handle, struct error *err)
{
    handle->catalogue = catalogue;
    if (!store_get(catalogue->store, id, &handle->entry, err))
        return false;
    handle->open = cache_acquire(&catalogue->cache, copy_id(id, omissions));
    if (!handle->open)
        return error_no_memory(err);
    pthread_mutex_lock(&handle->open->changing);
    bool ready = renew_copy(catalogue, handle->open, id, omissions, err);
    pthread_mutex_unlock(&handle->open->changing);
    cache_touch(&catalogue->cache, handle->open); /* or a full cache would keep only the original */
    if (ready)
        lock_for_reading(handle);
    return ready;
}

void profile_handle_close(struct profile_handle *handle)
{
    if (handle->profile)
        pthread_rwlock_unlock(&handle->open->lock);
    if (handle->open)
        cache_release(&handle->catalogue->cache, handle->open);
    entry_free(&handle->entry);
    *handle = (struct profile_handle){ 0 };
}

bool catalogue_swap(struct catalogue *catalogue, const char *id, struct profile **profile,
                    struct error *err)
{
    SCOPED(profile_handle_close) struct profile_handle held = { 0 };
    if (!acquire(catalogue, id, &held, err))
        return false;
    pthread_mutex_lock(&held.open->changing);
    *profile = replace_profile(catalogue, held.open, *profile, held.open->version + 1);
    bool noted = note_change(catalogue, held.open, &held.entry, err);
    pthread_mutex_unlock(&held.open->changing);
    return noted;
}

bool catalogue_list(struct catalogue *catalogue, const struct list_query *query,
                    struct entry_page *page, struct error *err)
{
    vec_each(id, &catalogue->followed) {
        SCOPED(profile_handle_close) struct profile_handle caught_up = { 0 };
        if (!catalogue_read(catalogue, id->text, &caught_up, err) && err->code != ENOENT)
            return false;
    }
    *err = (struct error){ 0 };
    return store_list(catalogue->store, query, page, err);
}
