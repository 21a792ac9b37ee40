/* What the store's own files share. */
#pragma once

#include "server/store/database.h"
#include "server/store/entry.h"
#include "server/store/files.h"

struct store {
    struct database *database;
    struct files files;
    bool is_persistent;
    uint64_t quota_bytes;
};

/* The columns that a new entry supplies. */
#define ENTRY_COLUMNS                                                                        \
    "id, name, notes, command, host, added_by, start_unix_ns, duration_ns, samples, bytes, " \
    "added, memory_bytes, upload_bytes, renewed, temporary, masked"

/* The columns that entry_read takes, in its order. */
#define SELECT_ENTRIES "SELECT " ENTRY_COLUMNS ", number, revision FROM profiles"

/* A condition on `shares`, whose parameter is the time now. */
#define SHARE_IS_VALID "(expires = 0 OR expires > ?)"

/* Fills an empty entry from the statement's row. A failure is noted in the session. */
void entry_read(struct entry *entry, const struct statement *row);

bool refuse_unknown_profile(struct error *err);

/* Removes the files that a crash left half added or half removed. No other thread may be adding. */
bool clear_loose_files(struct store *store, struct error *err) MUST_CHECK;

/* Takes a new or older catalogue to this release's version, all at once or not at all. It refuses
 * a newer one, and a database that is not a catalogue. */
bool schema_upgrade(struct database *database, struct error *err) MUST_CHECK;
