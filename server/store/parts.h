/* What the store's own files share. */
#pragma once

#include "server/store/database.h"
#include "server/store/files.h"
#include "server/store/store.h"

struct store {
    struct database *database;
    struct files files;
    bool is_lasting;
    uint64_t quota_bytes;
};

/* The columns that entry_read takes, in its order. */
#define ENTRY_COLUMNS                                                                        \
    "id, name, notes, command, host, added_by, start_unix_ns, duration_ns, samples, bytes, " \
    "added, memory_bytes, upload_bytes, renewed, temporary, masked"

/* A condition on `shares`, whose parameter is the time now. */
#define SHARE_LIVES "(expires = 0 OR expires > ?)"

/* Fills an empty entry from the statement's row. A failure is noted in the session. */
void entry_read(struct entry *entry, const struct statement *row);

bool refuse_unknown_profile(struct error *err);

/* Removes the files that a crash left half added or half removed. No other thread may be adding. */
bool clear_loose_files(struct store *store, struct error *err) MUST_CHECK;
