/* The catalogue's tables, whose version is SQLite's user_version. */
#include "core/commands/credentials.h"
#include "server/store/internal.h"

#include <errno.h>
#include <stdio.h>

enum { APPLICATION_ID = 0x48525448 }; /* "HRTH" */

/* Step n takes version n to n + 1. A step that was released never changes. */
static const char *const migrations[] = {
    "CREATE TABLE profiles ("
    "  number INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, digest TEXT NOT NULL,"
    "  name TEXT NOT NULL, notes TEXT NOT NULL, command TEXT NOT NULL, host TEXT NOT NULL,"
    "  added_by TEXT NOT NULL, start_unix_ns INTEGER NOT NULL, duration_ns INTEGER NOT NULL,"
    "  samples INTEGER NOT NULL, bytes INTEGER NOT NULL, added INTEGER NOT NULL,"
    "  temporary INTEGER NOT NULL, memory_bytes INTEGER NOT NULL DEFAULT 0,"
    "  upload_bytes INTEGER NOT NULL DEFAULT 0);"
    "CREATE INDEX profiles_by_digest ON profiles (digest);"
    "CREATE INDEX profiles_by_added ON profiles (added);"
    "CREATE INDEX profiles_by_name ON profiles (name COLLATE NOCASE);"
    "CREATE INDEX profiles_by_start ON profiles (start_unix_ns);"
    "CREATE INDEX profiles_by_duration ON profiles (duration_ns);"
    "CREATE INDEX profiles_by_samples ON profiles (samples);"
    "CREATE INDEX profiles_by_bytes ON profiles (bytes);"
    "CREATE INDEX profiles_by_host ON profiles (host COLLATE NOCASE);"
    "CREATE INDEX profiles_by_command ON profiles (command COLLATE NOCASE);"

    "CREATE TABLE labels ("
    "  profile TEXT NOT NULL REFERENCES profiles (id) ON DELETE CASCADE,"
    "  key TEXT NOT NULL, value TEXT NOT NULL, PRIMARY KEY (profile, key)) WITHOUT ROWID;"
    "CREATE INDEX labels_by_value ON labels (key, value);"

    /* Files that are being added or removed, and that a crash would leave behind. */
    "CREATE TABLE loose_files (id TEXT PRIMARY KEY, bytes INTEGER NOT NULL);"

    "CREATE TABLE tokens ("
    "  name TEXT PRIMARY KEY, digest TEXT NOT NULL UNIQUE, privilege INTEGER NOT NULL,"
    "  created INTEGER NOT NULL);"

    "CREATE TABLE shares ("
    "  id TEXT PRIMARY KEY, digest TEXT NOT NULL UNIQUE,"
    "  profile TEXT NOT NULL REFERENCES profiles (id) ON DELETE CASCADE,"
    "  created_by TEXT NOT NULL, created INTEGER NOT NULL, expires INTEGER NOT NULL,"
    "  omissions INTEGER NOT NULL);"
    "CREATE INDEX shares_by_profile ON shares (profile);",

    /* When the same person last sent it again, and whether its file is free of credentials. */
    "ALTER TABLE profiles ADD COLUMN renewed INTEGER NOT NULL DEFAULT 0;"
    "ALTER TABLE profiles ADD COLUMN masked INTEGER NOT NULL DEFAULT 0;"
    "UPDATE profiles SET name = mask_credentials(name), notes = mask_credentials(notes),"
    "  command = mask_credentials(command);"
    "UPDATE labels SET value = mask_credentials(value);"
    /* Nobody asked for these links to show arguments, which is OMIT_ARGUMENTS. */
    "UPDATE shares SET omissions = omissions | 16;",

    /* A link may hold a comparison, and then ends with either of its profiles. */
    "ALTER TABLE shares ADD COLUMN base TEXT REFERENCES profiles (id) ON DELETE CASCADE;"
    "CREATE INDEX shares_by_base ON shares (base);",

    /* An edit can name the revision that it started from. */
    "ALTER TABLE profiles ADD COLUMN revision INTEGER NOT NULL DEFAULT 1;"
    /* Until now, `samples` was the sum over all events. Only the file has the right count. */
    "CREATE TABLE stale_counts (profile TEXT PRIMARY KEY REFERENCES profiles (id) ON DELETE "
    "CASCADE);"
    "INSERT INTO stale_counts SELECT id FROM profiles WHERE samples > 1;",
};

static void call_mask_credentials(sqlite3_context *call, int count, sqlite3_value **arguments)
{
    (void)count;
    const char *text = (const char *)sqlite3_value_text(arguments[0]);
    char *masked = text ? mask_credentials(text) : NULL;
    if (masked)
        sqlite3_result_text(call, masked, -1, free);
    else
        sqlite3_result_error_nomem(call);
}

static bool read_version(struct session *session, int64_t *version, struct error *err)
{
    *version = session_number(session, "PRAGMA user_version", NULL);
    bool is_ours = *version > 0
                       ? session_number(session, "PRAGMA application_id", NULL) == APPLICATION_ID
                       : session_number(session, "SELECT count(*) FROM sqlite_master", NULL) == 0;
    if (!session_check(session, err))
        return false;
    if (!is_ours || *version < 0)
        return error_set(err, EINVAL, "its catalogue is another program's; choose another folder");
    return *version <= (int64_t)COUNT_OF(migrations) ||
           error_set(err, EINVAL,
                     "it is of version %lld, and this hearth knows up to %zu; upgrade hearth",
                     (long long)*version, COUNT_OF(migrations));
}

bool schema_upgrade(struct database *database, struct error *err)
{
    SCOPED(session_end) struct session session = session_to_write(database);
    int64_t version;
    if (!read_version(&session, &version, err))
        return false;
    if (version == COUNT_OF(migrations))
        return true;
    if (sqlite3_create_function(session.connection, "mask_credentials", 1, SQLITE_UTF8, NULL,
                                call_mask_credentials, NULL, NULL) != SQLITE_OK)
        return error_no_memory(err);
    for (size_t step = (size_t)version; step < COUNT_OF(migrations); step++)
        session_script(&session, migrations[step]);
    char stamp[80];
    snprintf(stamp, sizeof stamp, "PRAGMA user_version = %zu; PRAGMA application_id = %d",
             COUNT_OF(migrations), APPLICATION_ID);
    session_script(&session, stamp);
    return session_commit(&session, err);
}
