#include "server/catalogue.h"

#include "core/base/io.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

static struct profile_id id_for(const char *path, const struct profile *profile)
{
    SCOPED(free_pointer) char *real = strcmp(path, "-") == 0 ? NULL : realpath(path, NULL);
    /* A pipe has no lasting path, so what it held stands in. */
    uint64_t hash = real ? hash_bytes(real, strlen(real))
                         : hash_mix((uint64_t)profile_fact_number(profile, FACT_START_UNIX_NS, 0),
                                    profile->ending_offset);
    struct profile_id id;
    snprintf(id.text, sizeof id.text, "%016" PRIx64, hash);
    return id;
}

static struct served_profile *find(const struct catalogue *catalogue, const char *id)
{
    vec_each(entry, &catalogue->entries)
        if (strcmp((*entry)->id.text, id) == 0)
            return *entry;
    return NULL;
}

static void entry_release(struct served_profile **entry)
{
    if (!*entry)
        return;
    growing_file_close((*entry)->growing);
    profile_free((*entry)->profile);
    free((*entry)->name);
    free(*entry);
}

/* A file that cannot be followed is served as it was. */
static void follow(struct served_profile *entry, const char *path)
{
    SCOPED(profile_release) struct profile *other = profile_new();
    if (!other || !(entry->growing = growing_file_open(path, other)))
        return;
    struct profile *followed = other;
    other = entry->profile;
    entry->profile = followed;
}

bool catalogue_add_file(struct catalogue *catalogue, const char *path, struct profile *profile,
                        struct error *err)
{
    bool piped = strcmp(path, "-") == 0;
    SCOPED(entry_release) struct served_profile *entry = malloc(sizeof *entry);
    if (!entry) {
        profile_free(profile);
        return error_no_memory(err);
    }
    /* A page that is always asking must not keep its profile from growing. */
    *entry = (struct served_profile){ .name = strdup(piped ? "stdin" : path_basename(path)),
                                      .profile = profile,
                                      .lock = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP,
                                      .following = PTHREAD_MUTEX_INITIALIZER };
    entry->id = id_for(path, entry->profile);
    if (find(catalogue, entry->id.text))
        return true;
    if (!piped && entry->profile->ending == PROFILE_UNFINISHED)
        follow(entry, path);
    if (!entry->name || !vec_push(&catalogue->entries, entry))
        return error_no_memory(err);
    entry = NULL;
    return true;
}

void catalogue_free(struct catalogue *catalogue)
{
    vec_each(entry, &catalogue->entries)
        entry_release(entry);
    vec_free(&catalogue->entries);
}

size_t catalogue_count(const struct catalogue *catalogue)
{
    return catalogue->entries.count;
}

const char *catalogue_id_at(const struct catalogue *catalogue, size_t index)
{
    return catalogue->entries.items[index]->id.text;
}

static void catch_up(struct served_profile *entry)
{
    pthread_mutex_lock(&entry->following);
    if (entry->growing && growing_file_has_news(entry->growing)) {
        pthread_rwlock_wrlock(&entry->lock);
        bool may_grow = growing_file_catch_up(entry->growing);
        pthread_rwlock_unlock(&entry->lock);
        if (!may_grow) {
            growing_file_close(entry->growing);
            entry->growing = NULL;
        }
    }
    pthread_mutex_unlock(&entry->following);
}

struct served_profile *catalogue_read(const struct catalogue *catalogue, const char *id)
{
    struct served_profile *entry = find(catalogue, id);
    if (!entry)
        return NULL;
    catch_up(entry);
    pthread_rwlock_rdlock(&entry->lock);
    return entry;
}

void catalogue_done(struct served_profile **entry)
{
    if (*entry)
        pthread_rwlock_unlock(&(*entry)->lock);
    *entry = NULL;
}
