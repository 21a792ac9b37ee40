/* What the store's own files share. */
#pragma once

#include "server/store/database.h"
#include "server/store/entry.h"
#include "server/store/objects.h"

#include <stdatomic.h>

struct store {
    struct database *database;
    struct objects *objects;
    int profiles_folder; /* which a folder store's server locks; otherwise -1 */
    bool is_persistent;
    uint64_t quota_bytes;
    struct object_key marker; /* of a shared store */
    atomic_bool cannot_put;   /* the last attempt found the objects unavailable */
};

struct store_options;

/* These two are for a store in PostgreSQL and S3. */
bool open_shared(struct store *store, const struct store_options *options, struct error *err)
    MUST_CHECK;
bool check_shared_objects(struct store *store, struct error *err) MUST_CHECK;

/* The columns that a new entry supplies. */
#define ENTRY_COLUMNS                                                                        \
    "id, name, notes, command, host, added_by, start_unix_ns, duration_ns, samples, bytes, " \
    "added, memory_bytes, upload_bytes, renewed, from_ns, to_ns, temporary, masked, merged"

/* A condition on `shares`, whose parameter is the time now. */
#define SHARE_IS_VALID "(expires = 0 OR expires > ?)"

/* A condition on `profiles`, whose two parameters are the time now. */
#define IS_UNSHARED                                                                             \
    "NOT EXISTS (SELECT 1 FROM shares WHERE profile = profiles.id AND " SHARE_IS_VALID ") AND " \
    "NOT EXISTS (SELECT 1 FROM shares WHERE base = profiles.id AND " SHARE_IS_VALID ")"

/* Adds to an empty list the entries that the clauses select, which follow FROM profiles. A failure
 * is noted in the session. */
void entries_read(struct session *session, const char *clauses, const struct sql_value *values,
                  entry_list *entries);

int64_t count_listed(struct session *session); /* the profiles that are no merges */

struct list_query;

/* Whether the query, apart from its search and its paging, selects that profile. */
bool query_selects(struct session *session, const struct list_query *query, const char *id);

bool refuse_unknown_profile(struct error *err);

/* Fails with EDQUOT if that many more bytes do not fit. */
bool check_quota(const struct store *store, struct session *session, uint64_t bytes,
                 struct error *err) MUST_CHECK;

/* Step n takes the catalogue from version n to n + 1. */
extern const struct migration migrations[];
extern const size_t migration_count;
