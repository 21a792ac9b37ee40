#include "server/catalogue.h"

#include "core/base/io.h"
#include "core/formats/load.h"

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

bool catalogue_add_file(struct catalogue *catalogue, const char *path, struct error *err)
{
    SCOPED(profile_release) struct profile *profile = profile_load(path, err);
    if (!profile)
        return false;
    struct profile_id id = id_for(path, profile);
    if (find(catalogue, id.text))
        return true;
    struct served_profile *entry = malloc(sizeof *entry);
    char *name = strdup(strcmp(path, "-") == 0 ? "stdin" : path_basename(path));
    if (!entry || !name || !vec_push(&catalogue->entries, entry)) {
        free(entry);
        free(name);
        return error_no_memory(err);
    }
    *entry = (struct served_profile){ id, name, profile };
    pthread_rwlock_init(&entry->lock, NULL);
    profile = NULL;
    return true;
}

void catalogue_free(struct catalogue *catalogue)
{
    vec_each(entry, &catalogue->entries) {
        pthread_rwlock_destroy(&(*entry)->lock);
        profile_free((*entry)->profile);
        free((*entry)->name);
        free(*entry);
    }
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

struct served_profile *catalogue_read(const struct catalogue *catalogue, const char *id)
{
    struct served_profile *entry = find(catalogue, id);
    if (entry)
        pthread_rwlock_rdlock(&entry->lock);
    return entry;
}

void catalogue_done(struct served_profile **entry)
{
    if (*entry)
        pthread_rwlock_unlock(&(*entry)->lock);
    *entry = NULL;
}
