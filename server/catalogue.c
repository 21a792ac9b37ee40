#include "server/catalogue.h"

#include "core/base/io.h"
#include "core/formats/import/load.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/random.h>

static struct profile_id id_of_number(uint64_t number)
{
    struct profile_id id;
    snprintf(id.text, sizeof id.text, "%016" PRIx64, number);
    return id;
}

static struct profile_id id_for(const char *path, const struct profile *profile)
{
    SCOPED(free_pointer) char *real = strcmp(path, "-") == 0 ? NULL : realpath(path, NULL);
    /* A pipe has no lasting path, so what it held stands in. */
    uint64_t hash = real ? hash_bytes(real, strlen(real))
                         : hash_mix((uint64_t)profile_fact_number(profile, FACT_START_UNIX_NS, 0),
                                    profile->ending_offset);
    return id_of_number(hash);
}

/* The list's length if it is not there. Hold the catalogue's lock. */
static size_t find(const struct catalogue *catalogue, const char *id)
{
    size_t index = 0;
    while (index < catalogue->entries.count &&
           strcmp(catalogue->entries.items[index]->id.text, id) != 0)
        index++;
    return index;
}

static bool refuse_unknown(struct error *err)
{
    return error_set(err, ENOENT,
                     "this server has no profile with that ID; see its list of profiles");
}

static void entry_release(struct served_profile **entry)
{
    if (!*entry || --(*entry)->holders > 0)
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

/* Takes over the profile, even on failure. */
static struct served_profile *entry_new(const char *name, struct profile *profile)
{
    struct served_profile *entry = malloc(sizeof *entry);
    char *own_name = entry ? strdup(name) : NULL;
    if (!own_name) {
        free(entry);
        profile_free(profile);
        return NULL;
    }
    /* A page that is always asking must not keep its profile from growing. */
    *entry = (struct served_profile){ .name = own_name,
                                      .profile = profile,
                                      .lock = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP,
                                      .following = PTHREAD_MUTEX_INITIALIZER,
                                      .holders = 1 };
    return entry;
}

static bool list_unless_present(struct catalogue *catalogue, struct served_profile *entry,
                                struct error *err)
{
    pthread_mutex_lock(&catalogue->lock);
    bool is_new = find(catalogue, entry->id.text) == catalogue->entries.count;
    bool added = is_new && vec_push(&catalogue->entries, entry);
    entry->holders += added;
    pthread_mutex_unlock(&catalogue->lock);
    return added || !is_new || error_no_memory(err);
}

bool catalogue_add_file(struct catalogue *catalogue, const char *path, struct profile *profile,
                        struct profile_id *id, struct error *err)
{
    bool piped = strcmp(path, "-") == 0;
    SCOPED(entry_release)
    struct served_profile *entry = entry_new(piped ? "stdin" : path_basename(path), profile);
    if (!entry)
        return error_no_memory(err);
    *id = entry->id = id_for(path, entry->profile);
    entry->is_temporary = piped;
    if (!piped && entry->profile->ending == PROFILE_UNFINISHED)
        follow(entry, path);
    return list_unless_present(catalogue, entry, err);
}

bool catalogue_add_upload(struct catalogue *catalogue, const char *name, int hearth_fd,
                          struct profile_id *id, struct error *err)
{
    uint64_t number;
    if (getrandom(&number, sizeof number, 0) != sizeof number || lseek(hearth_fd, 0, SEEK_SET) != 0)
        return error_errno(err, "cannot keep the profile");
    struct profile *profile = profile_load_fd(hearth_fd, NULL, err);
    if (!profile)
        return error_prefix(err, "cannot keep the profile");
    SCOPED(entry_release) struct served_profile *entry = entry_new(name, profile);
    if (!entry)
        return error_no_memory(err);
    *id = entry->id = id_of_number(number);
    entry->is_temporary = true;
    return list_unless_present(catalogue, entry, err);
}

bool catalogue_remove(struct catalogue *catalogue, const char *id, struct error *err)
{
    SCOPED(entry_release) struct served_profile *entry = NULL;
    pthread_mutex_lock(&catalogue->lock);
    size_t index = find(catalogue, id);
    if (index < catalogue->entries.count) {
        entry = catalogue->entries.items[index];
        for (catalogue->entries.count--; index < catalogue->entries.count; index++)
            catalogue->entries.items[index] = catalogue->entries.items[index + 1];
    }
    pthread_mutex_unlock(&catalogue->lock);
    return entry || refuse_unknown(err);
}

void catalogue_free(struct catalogue *catalogue)
{
    vec_each(entry, &catalogue->entries)
        entry_release(entry);
    vec_free(&catalogue->entries);
}

bool catalogue_list(struct catalogue *catalogue, profile_ids *ids)
{
    bool listed = true;
    pthread_mutex_lock(&catalogue->lock);
    vec_each(entry, &catalogue->entries)
        listed = listed && vec_push(ids, (*entry)->id);
    pthread_mutex_unlock(&catalogue->lock);
    return listed;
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

struct served_profile *catalogue_read(struct catalogue *catalogue, const char *id,
                                      struct error *err)
{
    pthread_mutex_lock(&catalogue->lock);
    size_t index = find(catalogue, id);
    struct served_profile *entry =
        index < catalogue->entries.count ? catalogue->entries.items[index] : NULL;
    if (entry)
        entry->holders++;
    pthread_mutex_unlock(&catalogue->lock);
    if (!entry) {
        refuse_unknown(err);
        return NULL;
    }
    catch_up(entry);
    pthread_rwlock_rdlock(&entry->lock);
    return entry;
}

void catalogue_done(struct served_profile **entry)
{
    if (*entry)
        pthread_rwlock_unlock(&(*entry)->lock);
    entry_release(entry);
    *entry = NULL;
}
