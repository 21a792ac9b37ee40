/* Adds, changes and removes profiles. A file is listed in `loose_files` before it is written and
 * when it is deleted, so after a crash each profile's file is complete and no orphan remains. */
#include "core/base/text.h"
#include "server/store/internal.h"
#include "server/store/store.h"

#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>
#include <time.h>

/* If this fails, the next start does it. */
static void discard_file(struct store *store, const char *id)
{
    if (!files_remove(&store->files, id))
        return;
    SCOPED(session_end) struct session session = session_to_write(store->database);
    session_run(&session, "DELETE FROM loose_files WHERE id = ?", VALUES(sql_text(id)));
    session_script(&session, "COMMIT");
}

static bool select_ids(struct store *store, const char *sql, short_id_list *ids, struct error *err)
{
    SCOPED(session_end) struct session session = session_to_read(store->database);
    SCOPED(statement_end) struct statement rows = statement_begin(&session, sql, NULL);
    while (statement_next(&rows)) {
        struct short_id id;
        snprintf(id.text, sizeof id.text, "%s", statement_text(&rows, 0));
        if (!vec_push(ids, id))
            return error_no_memory(err);
    }
    return session_check(&session, err);
}

bool clear_loose_files(struct store *store, struct error *err)
{
    SCOPED(vec_release) short_id_list loose = { 0 };
    if (!select_ids(store, "SELECT id FROM loose_files", &loose, err))
        return false;
    vec_each(id, &loose)
        discard_file(store, id->text);
    return true;
}

static int64_t bytes_in_use(struct session *session)
{
    return session_number(session,
                          "SELECT (SELECT ifnull(sum(bytes), 0) FROM profiles) + "
                          "(SELECT ifnull(sum(bytes), 0) FROM loose_files)",
                          NULL);
}

static bool check_quota(const struct store *store, struct session *session, uint64_t bytes,
                        struct error *err)
{
    uint64_t used = store->quota_bytes ? (uint64_t)bytes_in_use(session) : 0;
    if (!store->quota_bytes || used + bytes <= store->quota_bytes)
        return session_check(session, err);
    return error_set(err, EDQUOT,
                     "the store holds %s of its quota of %s bytes, and this profile has %s; delete "
                     "some profiles, or raise --quota",
                     count_text((int64_t)used).text, count_text((int64_t)store->quota_bytes).text,
                     count_text((int64_t)bytes).text);
}

bool store_check_quota(struct store *store, uint64_t upload_bytes, struct error *err)
{
    if (!store->quota_bytes)
        return true;
    SCOPED(session_end) struct session session = session_to_read(store->database);
    bool may_be_duplicate =
        store->is_persistent &&
        session_number(&session, "SELECT 1 FROM profiles WHERE ? IN (upload_bytes, bytes)",
                       VALUES(sql_int((int64_t)upload_bytes)));
    return may_be_duplicate || check_quota(store, &session, upload_bytes, err);
}

static bool reserve(struct store *store, const struct entry *entry, struct error *err)
{
    SCOPED(session_end) struct session session = session_to_write(store->database);
    if (!check_quota(store, &session, (uint64_t)entry->bytes, err))
        return false;
    session_run(&session, "INSERT INTO loose_files VALUES (?, ?)",
                VALUES(sql_text(entry->id.text), sql_int(entry->bytes)));
    return session_commit(&session, err);
}

static void put_labels(struct session *session, const char *id, const struct entry *entry)
{
    vec_each(label, &entry->labels)
        session_run(session,
                    label->value[0] ? "INSERT OR REPLACE INTO labels VALUES (?, ?, ?)"
                                    : "DELETE FROM labels WHERE profile = ? AND key = ?",
                    VALUES(sql_text(id), sql_text(label->key), sql_text(label->value)));
}

static void insert(struct session *session, const struct entry *e, const char *digest)
{
    session_run(session,
                "INSERT INTO profiles (" ENTRY_COLUMNS ", digest) "
                "VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                VALUES(sql_text(e->id.text), sql_text(e->name), sql_text(e->notes),
                       sql_text(e->command), sql_text(e->host), sql_text(e->added_by),
                       sql_int(e->start_unix_ns), sql_int(e->duration_ns), sql_int(e->samples),
                       sql_int(e->bytes), sql_int(e->added), sql_int(e->memory_bytes),
                       sql_int(e->upload_bytes), sql_int(e->renewed), sql_int(e->is_temporary),
                       sql_int(e->is_masked), sql_text(digest)));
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
    session_run(&session, "DELETE FROM loose_files WHERE id = ?", VALUES(sql_text(entry->id.text)));
    return session_commit(&session, err);
}

static bool is_loose(struct store *store, const char *id)
{
    SCOPED(session_end) struct session session = session_to_read(store->database);
    return session_number(&session, "SELECT 1 FROM loose_files WHERE id = ?", VALUES(sql_text(id)));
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
    if (!reserve(store, entry, err))
        return false;
    bool added = files_put(&store->files, id, hearth_fd, entry->bytes, err) &&
                 publish(store, entry, digest, existed, err);
    /* A commit that reported a failure may yet have been made. */
    if (added ? *existed : is_loose(store, id.text))
        discard_file(store, id.text);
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
    return select_ids(
        store, "SELECT id FROM profiles JOIN stale_counts ON profile = id ORDER BY number DESC",
        ids, err);
}

bool store_correct_count(struct store *store, const char *id, int64_t samples, struct error *err)
{
    SCOPED(session_end) struct session session = session_to_write(store->database);
    session_run(&session, "UPDATE profiles SET samples = ? WHERE id = ?",
                VALUES(sql_int(samples), sql_text(id)));
    session_run(&session, "DELETE FROM stale_counts WHERE profile = ?", VALUES(sql_text(id)));
    return session_commit(&session, err);
}

void entry_read(struct entry *entry, const struct statement *row)
{
    struct error *failure = &row->session->failure;
    char **texts[] = { &entry->name, &entry->notes, &entry->command, &entry->host,
                       &entry->added_by };
    int64_t *numbers[] = { &entry->start_unix_ns, &entry->duration_ns, &entry->samples,
                           &entry->bytes,         &entry->added,       &entry->memory_bytes,
                           &entry->upload_bytes,  &entry->renewed };
    int column = 0;
    snprintf(entry->id.text, sizeof entry->id.text, "%s", statement_text(row, column++));
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        if (!entry_set(texts[i], statement_text(row, column++), failure))
            return;
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        *numbers[i] = statement_int(row, column++);
    entry->is_temporary = statement_int(row, column++);
    entry->is_masked = statement_int(row, column++);
    entry->added_order = statement_int(row, column++);
    entry->revision = statement_int(row, column);

    SCOPED(statement_end)
    struct statement labels = statement_begin(
        row->session, "SELECT key, value FROM labels WHERE profile = ? ORDER BY key",
        VALUES(sql_text(entry->id.text)));
    while (statement_next(&labels) &&
           entry_label(entry, statement_text(&labels, 0), statement_text(&labels, 1), failure))
        continue;
}

bool refuse_unknown_profile(struct error *err)
{
    return error_set(err, ENOENT,
                     "this server has no profile with that ID; see its list of profiles");
}

bool store_get(struct store *store, const char *id, struct entry *entry, struct error *err)
{
    SCOPED(session_end) struct session session = session_to_read(store->database);
    SCOPED(statement_end)
    struct statement row =
        statement_begin(&session, SELECT_ENTRIES " WHERE id = ?", VALUES(sql_text(id)));
    bool found = statement_next(&row);
    if (found)
        entry_read(entry, &row);
    return session_check(&session, err) && (found || refuse_unknown_profile(err));
}

int store_open_profile(struct store *store, const char *id, struct error *err)
{
    SCOPED(entry_free) struct entry listed = { 0 };
    SCOPED(entry_free) struct entry still_listed = { 0 };
    if (!store_get(store, id, &listed, err))
        return -1;
    int fd = files_open(&store->files, listed.id.text, err);
    if (fd < 0 && store_get(store, id, &still_listed, err)) {
        err->code = EIO;
        error_append(err, "; restore it from a backup, or delete the profile");
    }
    return fd;
}

bool store_change(struct store *store, const char *id, const struct entry *changes,
                  struct error *err)
{
    SCOPED(session_end) struct session session = session_to_write(store->database);
    if (!session_run(&session,
                     "UPDATE profiles SET name = CASE WHEN ? THEN ? ELSE name END, "
                     "notes = CASE WHEN ? THEN ? ELSE notes END, revision = revision + 1 "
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

static bool unlist(struct store *store, const char *id, struct error *err)
{
    SCOPED(session_end) struct session session = session_to_write(store->database);
    session_run(&session, "INSERT INTO loose_files SELECT id, bytes FROM profiles WHERE id = ?",
                VALUES(sql_text(id)));
    if (!session_run(&session, "DELETE FROM profiles WHERE id = ?", VALUES(sql_text(id))))
        return session_check(&session, err) && refuse_unknown_profile(err);
    return session_commit(&session, err);
}

bool store_remove(struct store *store, const char *id, struct error *err)
{
    if (!unlist(store, id, err))
        return false;
    discard_file(store, id);
    return true;
}

bool store_usage(struct store *store, struct store_usage *usage, struct error *err)
{
    SCOPED(session_end) struct session session = session_to_read(store->database);
    usage->profiles = session_number(&session, "SELECT count(*) FROM profiles", NULL);
    usage->bytes = bytes_in_use(&session);
    usage->quota_bytes = (int64_t)store->quota_bytes;
    return session_check(&session, err);
}
