/* Adds, changes and removes profiles. */
#include "server/store/internal.h"
#include "server/store/loose_objects.h"
#include "server/store/store.h"

#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>
#include <time.h>

static struct object_key key_of(const char *id)
{
    struct object_key key;
    snprintf(key.text, sizeof key.text, "profiles/%.16s.hearth", id);
    return key;
}

static void put_labels(struct session *session, const char *id, const struct entry *entry)
{
    vec_each(label, &entry->labels)
        session_run(session,
                    label->value[0]
                        ? "INSERT INTO labels VALUES (?, ?, ?, ?) ON CONFLICT (profile, key) "
                          "DO UPDATE SET value = excluded.value, automatic = excluded.automatic"
                        : "DELETE FROM labels WHERE profile = ? AND key = ?",
                    VALUES(sql_text(id), sql_text(label->key), sql_text(label->value),
                           sql_int(label->is_automatic)));
}

static void insert(struct session *session, const struct entry *e, const char *digest)
{
    session_run(session,
                "INSERT INTO profiles (" ENTRY_COLUMNS ", digest) "
                "VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                VALUES(sql_text(e->id.text), sql_text(e->name), sql_text(e->notes),
                       sql_text(e->command), sql_text(e->host), sql_text(e->added_by),
                       sql_int(e->start_unix_ns), sql_int(e->duration_ns), sql_int(e->samples),
                       sql_int(e->bytes), sql_int(e->added), sql_int(e->memory_bytes),
                       sql_int(e->upload_bytes), sql_int(e->renewed), sql_int(e->from_ns),
                       sql_int(e->to_ns), sql_int(e->is_temporary), sql_int(e->is_masked),
                       sql_int(e->is_merge), sql_text(digest)));
    put_labels(session, e->id.text, e);
}

static bool find_duplicate(struct store *store, struct session *session,
                           const struct digest *digest, struct entry *entry)
{
    SCOPED(statement_end)
    struct statement duplicate =
        statement_begin(session, "SELECT id FROM profiles WHERE digest = ? AND added_by = ?",
                        VALUES(sql_text(digest->text), sql_text(entry->added_by)));
    bool found = store->is_persistent && statement_next(&duplicate);
    if (found)
        snprintf(entry->id.text, sizeof entry->id.text, "%s", statement_text(&duplicate, 0));
    return found;
}

bool store_renew_duplicate(struct store *store, const struct digest *digest, struct entry *entry,
                           bool *existed, struct error *err)
{
    SCOPED(session_end) struct session session = session_to_write(store->database);
    *existed = find_duplicate(store, &session, digest, entry);
    if (!*existed)
        return session_check(&session, err);
    session_run(&session, "UPDATE profiles SET renewed = ? WHERE id = ?",
                VALUES(sql_int(time(NULL)), sql_text(entry->id.text)));
    return session_commit(&session, err);
}

static bool publish(struct store *store, struct entry *entry, const struct digest *digest,
                    bool *existed, struct error *err)
{
    SCOPED(session_end) struct session session = session_to_write(store->database);
    *existed = find_duplicate(store, &session, digest, entry);
    if (*existed)
        return session_check(&session, err);
    insert(&session, entry, digest->text);
    session_keep_object(&session, key_of(entry->id.text).text);
    return session_commit(&session, err);
}

bool store_add(struct store *store, struct entry *entry, int hearth_fd, const struct digest *digest,
               bool *existed, struct error *err)
{
    struct stat file;
    struct short_id id;
    if (fstat(hearth_fd, &file) != 0)
        return error_errno(err, "cannot keep the profile");
    if (!short_id_make(&id, err))
        return false;
    entry->id = id;
    entry->bytes = file.st_size;
    entry->added = time(NULL);
    entry->is_temporary = !store->is_persistent;
    struct object_key key = key_of(id.text);
    if (entry->is_merge ? !store_put_derived_object(store, key.text, hearth_fd, entry->bytes, err)
                        : !store_put_object(store, key.text, hearth_fd, entry->bytes, err))
        return false;
    bool added = publish(store, entry, digest, existed, err);
    if (!added || *existed)
        store_discard_object(store, key.text);
    return added;
}

bool store_add_external(struct store *store, const struct entry *entry, struct error *err)
{
    SCOPED(session_end) struct session session = session_to_write(store->database);
    insert(&session, entry, "");
    return session_commit(&session, err);
}

bool store_refresh(struct store *store, const struct entry *e, struct error *err)
{
    SCOPED(session_end) struct session session = session_to_write(store->database);
    session_run(&session,
                "UPDATE profiles SET command = ?, host = ?, start_unix_ns = ?, duration_ns = ?, "
                "samples = ?, bytes = ?, memory_bytes = ? WHERE id = ?",
                VALUES(sql_text(e->command), sql_text(e->host), sql_int(e->start_unix_ns),
                       sql_int(e->duration_ns), sql_int(e->samples), sql_int(e->bytes),
                       sql_int(e->memory_bytes), sql_text(e->id.text)));
    return session_commit(&session, err);
}

bool store_list_stale_counts(struct store *store, short_id_list *ids, struct error *err)
{
    SCOPED(session_end) struct session session = session_to_read(store->database);
    SCOPED(statement_end)
    struct statement rows = statement_begin(
        &session, "SELECT id FROM profiles JOIN stale_counts ON profile = id ORDER BY number DESC",
        NULL);
    while (statement_next(&rows)) {
        struct short_id id;
        snprintf(id.text, sizeof id.text, "%s", statement_text(&rows, 0));
        if (!vec_push(ids, id))
            return error_no_memory(err);
    }
    return session_check(&session, err);
}

bool store_correct_count(struct store *store, const char *id, int64_t samples, struct error *err)
{
    SCOPED(session_end) struct session session = session_to_write(store->database);
    session_run(&session, "UPDATE profiles SET samples = ? WHERE id = ?",
                VALUES(sql_int(samples), sql_text(id)));
    session_run(&session, "DELETE FROM stale_counts WHERE profile = ?", VALUES(sql_text(id)));
    return session_commit(&session, err);
}

bool refuse_unknown_profile(struct error *err)
{
    return error_set(err, ENOENT,
                     "this server has no profile with that ID; see its list of profiles");
}

bool store_get(struct store *store, const char *id, struct entry *entry, struct error *err)
{
    SCOPED(session_end) struct session session = session_to_read(store->database);
    SCOPED(entry_page_free) struct entry_page page = { 0 };
    entries_read(&session, "WHERE id = ?", VALUES(sql_text(id)), &page.entries);
    if (!session_check(&session, err))
        return false;
    if (!page.entries.count)
        return refuse_unknown_profile(err);
    *entry = page.entries.items[--page.entries.count];
    return true;
}

int store_open_profile(struct store *store, const char *id, struct error *err)
{
    SCOPED(entry_free) struct entry listed = { 0 };
    SCOPED(entry_free) struct entry still_listed = { 0 };
    if (!store_get(store, id, &listed, err))
        return -1;
    int fd = objects_open(store->objects, key_of(listed.id.text).text, err);
    bool is_missing = fd < 0 && err->code == ENOENT;
    if (fd < 0 && err->code != EBUSY && store_get(store, id, &still_listed, err)) {
        err->code = is_missing ? ENODATA : EIO;
        error_append(err, "; restore it from a backup, or delete the profile");
    }
    return fd;
}

bool store_change(struct store *store, const char *id, const struct entry *changes,
                  struct error *err)
{
    SCOPED(session_end) struct session session = session_to_write(store->database);
    if (!session_run(&session,
                     "UPDATE profiles SET name = CASE WHEN ? = 1 THEN ? ELSE name END, "
                     "notes = CASE WHEN ? = 1 THEN ? ELSE notes END, revision = revision + 1 "
                     "WHERE id = ?",
                     VALUES(sql_int(changes->name != NULL), sql_text(changes->name),
                            sql_int(changes->notes != NULL), sql_text(changes->notes),
                            sql_text(id))))
        return session_check(&session, err) && refuse_unknown_profile(err);
    /* The update has locked the row, so no other change can come between it and this check. */
    int64_t revision = session_number(&session, "SELECT revision - 1 FROM profiles WHERE id = ?",
                                      VALUES(sql_text(id)));
    if (changes->revision && changes->revision != revision)
        return session_check(&session, err) &&
               error_set(err, EALREADY,
                         "the profile is at revision %lld, not %lld, so nothing was changed; read "
                         "it again, and repeat the edit",
                         (long long)revision, (long long)changes->revision);
    put_labels(&session, id, changes);
    if (session_number(&session, "SELECT count(*) FROM labels WHERE profile = ?",
                       VALUES(sql_text(id))) > MAX_ENTRY_LABELS)
        return error_set(err, EINVAL, "a profile takes at most %d labels; remove some",
                         MAX_ENTRY_LABELS);
    return session_commit(&session, err);
}

static bool unlist(struct store *store, const char *id, const struct list_query *only_if,
                   struct error *err)
{
    SCOPED(session_end) struct session session = session_to_write(store->database);
    int64_t bytes =
        session_number(&session, "SELECT bytes FROM profiles WHERE id = ?", VALUES(sql_text(id)));
    if ((only_if && !query_selects(&session, only_if, id)) ||
        !session_run(&session, "DELETE FROM profiles WHERE id = ?", VALUES(sql_text(id))))
        return session_check(&session, err) && refuse_unknown_profile(err);
    session_drop_object(&session, key_of(id).text, bytes, 0);
    return session_commit(&session, err);
}

bool store_remove_if(struct store *store, const char *id, const struct list_query *query,
                     struct error *err)
{
    if (!unlist(store, id, query, err))
        return false;
    store_discard_object(store, key_of(id).text);
    return true;
}
