/* The catalogue's tables. database.h describes the dialect. */
#include "server/store/internal.h"

const struct migration migrations[] = {
    { "CREATE TABLE profiles ("
      "  number INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, digest TEXT NOT NULL,"
      "  name TEXT NOT NULL, notes TEXT NOT NULL, command TEXT NOT NULL, host TEXT NOT NULL,"
      "  added_by TEXT NOT NULL, start_unix_ns INTEGER NOT NULL, duration_ns INTEGER NOT NULL,"
      "  samples INTEGER NOT NULL, bytes INTEGER NOT NULL, added INTEGER NOT NULL,"
      "  temporary INTEGER NOT NULL, memory_bytes INTEGER NOT NULL DEFAULT 0,"
      "  upload_bytes INTEGER NOT NULL DEFAULT 0);"
      "CREATE INDEX profiles_by_digest ON profiles (digest);"
      "CREATE INDEX profiles_by_added ON profiles (added);"
      "CREATE INDEX profiles_by_start ON profiles (start_unix_ns);"
      "CREATE INDEX profiles_by_duration ON profiles (duration_ns);"
      "CREATE INDEX profiles_by_samples ON profiles (samples);"
      "CREATE INDEX profiles_by_bytes ON profiles (bytes);"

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

      "CREATE INDEX profiles_by_name ON profiles (name COLLATE NOCASE);"
      "CREATE INDEX profiles_by_host ON profiles (host COLLATE NOCASE);"
      "CREATE INDEX profiles_by_command ON profiles (command COLLATE NOCASE);" },

    /* When the same person last sent it again, and whether its file is free of credentials. */
    { "ALTER TABLE profiles ADD COLUMN renewed INTEGER NOT NULL DEFAULT 0;"
      "ALTER TABLE profiles ADD COLUMN masked INTEGER NOT NULL DEFAULT 0;",

      "UPDATE profiles SET name = mask_credentials(name), notes = mask_credentials(notes),"
      "  command = mask_credentials(command);"
      "UPDATE labels SET value = mask_credentials(value);"
      /* Nobody asked for these links to show arguments, which is OMIT_ARGUMENTS. */
      "UPDATE shares SET omissions = omissions | 16;" },

    /* A link may hold a comparison, and then ends with either of its profiles. */
    { "ALTER TABLE shares ADD COLUMN base TEXT REFERENCES profiles (id) ON DELETE CASCADE;"
      "CREATE INDEX shares_by_base ON shares (base);" },

    /* An edit can name the revision that it started from. */
    { "ALTER TABLE profiles ADD COLUMN revision INTEGER NOT NULL DEFAULT 1;"
      /* Until now, `samples` was the sum over all events. Only the file has the right count. */
      "CREATE TABLE stale_counts (profile TEXT PRIMARY KEY REFERENCES profiles (id) ON DELETE "
      "CASCADE);"
      "INSERT INTO stale_counts SELECT id FROM profiles WHERE samples > 1;" },

    /* Any object may be loose, not only a profile's. */
    { "CREATE TABLE loose_objects ("
      "  key TEXT PRIMARY KEY, bytes INTEGER NOT NULL, due INTEGER NOT NULL,"
      "  abandoned INTEGER NOT NULL) WITHOUT ROWID;"
      "CREATE INDEX loose_objects_by_due ON loose_objects (due);"
      "INSERT INTO loose_objects SELECT 'profiles/' || id || '.hearth', bytes, 0, 1"
      "  FROM loose_files;"
      "DROP TABLE loose_files;"
      /* What replicas must agree on. */
      "CREATE TABLE settings (name TEXT PRIMARY KEY, value TEXT NOT NULL);"
      "CREATE TABLE owner_tokens (digest TEXT PRIMARY KEY, expires INTEGER NOT NULL);"
      /* The order in which links were made. */
      "ALTER TABLE shares ADD COLUMN number INTEGER NOT NULL DEFAULT 0;"
      "CREATE INDEX shares_by_number ON shares (number);",

      "UPDATE shares SET number = rowid;" },

    /* The history, which docs/internals/history.md describes. */
    { "ALTER TABLE profiles ADD COLUMN merged INTEGER NOT NULL DEFAULT 0;"
      "CREATE INDEX profiles_merged ON profiles (number) WHERE merged = 1;"

      "CREATE TABLE history_segments ("
      "  id TEXT PRIMARY KEY, name TEXT NOT NULL, from_ns INTEGER NOT NULL, to_ns INTEGER NOT NULL,"
      "  rolled_ns INTEGER NOT NULL, shard INTEGER NOT NULL, sender INTEGER NOT NULL,"
      "  labels BLOB NOT NULL, bytes INTEGER NOT NULL, cost INTEGER NOT NULL,"
      "  added_ns INTEGER NOT NULL);"
      "CREATE INDEX history_segments_by_start ON history_segments (from_ns);"
      "CREATE INDEX history_segments_by_shard ON history_segments (shard, from_ns);"
      "CREATE INDEX history_segments_long ON history_segments (to_ns)"
      "  WHERE to_ns - from_ns > 60000000000;"
      "CREATE INDEX history_segments_pending ON history_segments (rolled_ns, shard)"
      "  WHERE rolled_ns < to_ns;"

      "CREATE TABLE history_rollups ("
      "  name TEXT PRIMARY KEY, kind INTEGER NOT NULL, level INTEGER NOT NULL,"
      "  start_ns INTEGER NOT NULL, shard INTEGER NOT NULL, from_ns INTEGER NOT NULL,"
      "  to_ns INTEGER NOT NULL, rolled INTEGER NOT NULL, has_siblings INTEGER NOT NULL,"
      "  labels BLOB NOT NULL, bytes INTEGER NOT NULL, cost INTEGER NOT NULL,"
      "  added_ns INTEGER NOT NULL, made_ns INTEGER NOT NULL);"
      "CREATE INDEX history_rollups_by_window ON history_rollups (kind, level, start_ns, shard);"
      "CREATE INDEX history_rollups_pending ON history_rollups (kind, level, start_ns)"
      "  WHERE rolled = 0;"
      "CREATE INDEX history_rollups_with_siblings ON history_rollups (kind, level, start_ns, shard)"
      "  WHERE has_siblings = 1;"

      "CREATE TABLE history_ids ("
      "  hour_ns INTEGER NOT NULL, sender INTEGER NOT NULL, ids TEXT NOT NULL,"
      "  changed_ns INTEGER NOT NULL, PRIMARY KEY (hour_ns, sender));"
      "CREATE TABLE history_state (name TEXT PRIMARY KEY, value INTEGER NOT NULL);"
      "CREATE TABLE history_label_values ("
      "  day INTEGER NOT NULL, hash INTEGER NOT NULL, PRIMARY KEY (day, hash)) WITHOUT ROWID;"
      "CREATE TABLE history_label_keys ("
      "  day INTEGER NOT NULL, key TEXT NOT NULL, value_count INTEGER NOT NULL,"
      "  PRIMARY KEY (day, key)) WITHOUT ROWID;" },

    /* What a history needs to know of an upload. For those stored already, these are guesses. */
    { "ALTER TABLE profiles ADD COLUMN from_ns INTEGER NOT NULL DEFAULT 0;"
      "ALTER TABLE profiles ADD COLUMN to_ns INTEGER NOT NULL DEFAULT 1;"
      "UPDATE profiles SET to_ns = duration_ns + 1"
      "  WHERE duration_ns BETWEEN 1 AND 1000000000000000000;"
      "ALTER TABLE labels ADD COLUMN automatic INTEGER NOT NULL DEFAULT 0;"
      "UPDATE labels SET automatic = 1 WHERE EXISTS (SELECT 1 FROM profiles WHERE id = profile AND"
      "  ((key = 'host' AND value = host) OR (key IN ('command', 'commit') AND command <> '')));" },
};

const size_t migration_count = COUNT_OF(migrations);
