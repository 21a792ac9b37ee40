#include "server/store/copy.h"

#include "core/base/buffer.h"
#include "server/store/copy_tables.h"
#include "server/store/internal.h"
#include "server/store/loose_objects.h"

#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

enum { SENDERS = 8, DAYS_TO_RESUME = 7, KEYS_A_STATEMENT = 500 };

struct copying {
    struct store *from, *to;
    struct store_copy *copy;
    table_list tables;
    char fingerprint[17];
    object_list objects, present; /* those of `to` are sorted */
    uint64_t total_bytes;

    pthread_mutex_t lock; /* guards the rest, and `copy` */
    size_t next;
    uint64_t done_bytes;
    struct error failure;
};

static void copying_free(struct copying *c)
{
    vec_free(&c->tables);
    vec_free(&c->objects);
    vec_free(&c->present);
}

static bool list_objects(struct store *store, object_list *list, struct error *err)
{
    for (const char *const *folder = object_folders; *folder; folder++)
        if (!objects_list(store->objects, *folder, list, err))
            return false;
    return true;
}

static bool survey_source(struct copying *c, struct error *err)
{
    if (!list_objects(c->from, &c->objects, err))
        return false;
    vec_each(object, &c->objects)
        c->total_bytes += (uint64_t)object->bytes;
    c->copy->objects = c->objects.count;
    SCOPED(session_end) struct session from = session_to_read(c->from->database);
    tables_list(&from, &c->tables);
    snprintf(c->fingerprint, sizeof c->fingerprint, "%016llx",
             (unsigned long long)tables_fingerprint(&from, &c->tables));
    return session_check(&from, err);
}

/* Copying again would bring back what has been deleted or revoked there since. */
static bool check_target(struct copying *c, struct session *to, struct error *err)
{
    c->copy->was_copied =
        session_number(to, "SELECT 1 FROM settings WHERE name = 'copy_of' AND value = ?",
                       VALUES(sql_text(c->fingerprint)));
    const char *table = c->copy->was_copied ? NULL : tables_first_in_use(to, &c->tables);
    if (table)
        return error_set(
            err, EEXIST,
            "the database is in use, since its table %s has rows; copy to an empty one", table);
    return session_check(to, err);
}

/* Runs START (?), (?)… END for the keys of all objects, and returns the number of changed rows. */
static size_t run_for_keys(struct copying *c, struct session *to, const char *start,
                           const char *end)
{
    size_t changed = 0;
    for (size_t first = 0; first < c->objects.count; first += KEYS_A_STATEMENT) {
        struct sql_value keys[KEYS_A_STATEMENT];
        SCOPED(buffer_free) struct buffer sql = { 0 };
        buffer_add_text(&sql, start);
        for (size_t i = 0; i < KEYS_A_STATEMENT && first + i < c->objects.count; i++) {
            keys[i] = sql_text(c->objects.items[first + i].key.text);
            buffer_add_text(&sql, i ? ", (?)" : " (?)");
        }
        buffer_add_text(&sql, end);
        changed += (size_t)session_run(to, session_sql(to, &sql), keys);
    }
    return changed;
}

/* The objects are loose until the tables arrive, so a copy that is given up leaves none behind. */
static bool announce(struct copying *c, struct error *err)
{
    char insert[128];
    snprintf(insert, sizeof insert, "INSERT INTO loose_objects SELECT key, 0, %lld, 0 FROM (VALUES",
             (long long)time(NULL) + DAYS_TO_RESUME * 86400LL);
    SCOPED(session_end) struct session to = session_to_maintain(c->to->database);
    if (!check_target(c, &to, err))
        return false;
    if (!c->copy->was_copied)
        run_for_keys(c, &to, insert,
                     ") AS given (key) ON CONFLICT (key) DO UPDATE SET due = excluded.due "
                     "WHERE loose_objects.abandoned = 0");
    return session_commit(&to, err);
}

static int compare_keys(const void *a, const void *b)
{
    return strcmp(((const struct listed_object *)a)->key.text,
                  ((const struct listed_object *)b)->key.text);
}

static bool is_present(const struct copying *c, const struct listed_object *object)
{
    if (!c->present.count)
        return false;
    const struct listed_object *found =
        bsearch(object, c->present.items, c->present.count, sizeof *object, compare_keys);
    return found && found->bytes == object->bytes;
}

static bool send_object(struct copying *c, const struct listed_object *object, struct error *err)
{
    SCOPED(close_fd) int fd = objects_open(c->from->objects, object->key.text, err);
    return fd >= 0 && objects_put(c->to->objects, object->key.text, fd, object->bytes, err);
}

static void *send_objects(void *context)
{
    struct copying *c = context;
    pthread_mutex_lock(&c->lock);
    while (!c->failure.code && c->next < c->objects.count) {
        const struct listed_object *object = &c->objects.items[c->next++];
        pthread_mutex_unlock(&c->lock);
        struct error err;
        bool is_missing = !is_present(c, object);
        bool has_failed = is_missing && !send_object(c, object, &err);
        pthread_mutex_lock(&c->lock);
        if (has_failed)
            c->failure = err;
        c->copy->objects_sent += is_missing;
        c->done_bytes += (uint64_t)object->bytes;
        if (c->copy->on_progress)
            c->copy->on_progress(c->copy->context, c->done_bytes, c->total_bytes);
    }
    pthread_mutex_unlock(&c->lock);
    return NULL;
}

static bool send_missing(struct copying *c, struct error *err)
{
    if (!list_objects(c->to, &c->present, err))
        return false;
    vec_sort(&c->present, compare_keys);
    pthread_t helpers[SENDERS - 1];
    size_t started = 0;
    while (started < COUNT_OF(helpers) &&
           pthread_create(&helpers[started], NULL, send_objects, c) == 0)
        started++;
    send_objects(c);
    while (started)
        pthread_join(helpers[--started], NULL);
    if (c->failure.code)
        *err = c->failure;
    return !c->failure.code;
}

static bool publish(struct copying *c, struct error *err)
{
    SCOPED(session_end) struct session from = session_to_read(c->from->database);
    SCOPED(session_end) struct session to = session_to_maintain(c->to->database);
    if (!check_target(c, &to, err))
        return false;
    if (c->copy->was_copied)
        return true;
    size_t kept = run_for_keys(
        c, &to, "DELETE FROM loose_objects WHERE abandoned = 0 AND key IN (VALUES", ")");
    if (kept != c->objects.count)
        return session_check(&to, err) &&
               error_set(err, EBUSY, "some objects were given up before the copy was done");
    tables_copy(&from, &to, &c->tables);
    session_run(&to,
                "INSERT INTO settings VALUES ('copy_of', ?) "
                "ON CONFLICT (name) DO UPDATE SET value = excluded.value",
                VALUES(sql_text(c->fingerprint)));
    session_script(&to, "ANALYZE profiles, labels");
    return session_check(&from, err) && session_commit(&to, err);
}

bool store_copy(struct store *from, struct store *to, struct store_copy *copy, struct error *err)
{
    SCOPED(copying_free) struct copying c = { from, to, copy };
    for (bool is_done = false; !is_done;)
        if (!store_sweep(to, time(NULL), &is_done, err))
            return false;
    if (!survey_source(&c, err) || !announce(&c, err))
        return false;
    return copy->was_copied || (send_missing(&c, err) && publish(&c, err));
}
