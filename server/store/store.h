/* What a server stores: profiles, their metadata, tokens and share links. The profiles are objects
 * and the rest is in a database: files and SQLite in a folder, or S3 and PostgreSQL, which replicas
 * share. A change is durable before its call returns. Without a location, nothing outlives the
 * process. Any thread may call these, and times are Unix seconds.
 *
 * An unknown ID or name fails with ENOENT, a full disk with ENOSPC, a full quota with EDQUOT, and
 * an outage with EBUSY. */
#pragma once

#include "core/base/vec.h"
#include "core/profile/redact.h"
#include "core/query/select/search.h"
#include "server/base/secrets.h"
#include "server/store/entry.h"

struct store;

#define DEFAULT_STORE_TIMEOUT_NS (10 * NS_PER_SECOND)

struct store_options {
    const char *location; /* a folder, a database's URL, or NULL */
    bool creates;         /* the store, if it is not there */
    /* Only one process at a time may use a folder's profiles, but others may change its tokens. */
    bool only_tokens;
    uint64_t quota_bytes; /* 0 for none */
    const char *objects;  /* S3's URL, which goes with a database's unless `only_tokens` */
    int64_t timeout_ns;   /* for those two; 0 for the default */
};

bool is_database_url(const char *location); /* accepts NULL */

/* Brings an older store up to date, and clears away what a crash left. Returns NULL on failure. */
struct store *store_open(const struct store_options *options, struct error *err);
void store_close(struct store *store);    /* accepts NULL */
void store_release(struct store **store); /* for SCOPED */
bool store_is_persistent(const struct store *store);
bool store_is_shared(const struct store *store); /* it is in PostgreSQL and S3 */
/* For other tables and objects than those below. */
struct database *store_database(struct store *store);
struct objects *store_objects(struct store *store);

/* Profiles */

/* Opens a temporary file for an upload, on the store's disk if possible. Returns -1 on failure. */
int store_temp_file(struct store *store, struct error *err);
/* Stores a copy of a .hearth file, and sets the entry's ID, size and time. A persistent store keeps
 * one profile for each digest and `added_by`, so that two users never share an entry. For a
 * duplicate, it only sets the ID and `existed`. */
bool store_add(struct store *store, struct entry *entry, int hearth_fd, const struct digest *digest,
               bool *existed, struct error *err) MUST_CHECK;
/* Lists a profile that the caller keeps in memory, under the entry's own ID. It is not for a
 * persistent store. */
bool store_add_external(struct store *store, const struct entry *entry, struct error *err)
    MUST_CHECK;
/* Updates the metadata of such a profile, if it is still listed. */
bool store_refresh(struct store *store, const struct entry *entry, struct error *err) MUST_CHECK;
/* If the entry's `added_by` has a profile with that digest, renews it and sets the entry's ID. */
bool store_renew_duplicate(struct store *store, const struct digest *digest, struct entry *entry,
                           bool *existed, struct error *err) MUST_CHECK;
/* Fills an empty entry. */
bool store_get(struct store *store, const char *id, struct entry *entry, struct error *err)
    MUST_CHECK;
/* Returns a new descriptor for the profile's file, or -1. A lost file fails with ENODATA. */
int store_open_profile(struct store *store, const char *id, struct error *err);
/* Changes the name and notes that are not NULL, and the labels given; an empty value removes one.
 * Unless the revision in `changes` is 0, it fails with EALREADY if the profile is at another. */
bool store_change(struct store *store, const char *id, const struct entry *changes,
                  struct error *err) MUST_CHECK;

typedef VEC(struct short_id) short_id_list;

/* Lists the profiles whose `samples` an earlier release may have counted wrongly, newest first. */
bool store_list_stale_counts(struct store *store, short_id_list *ids, struct error *err) MUST_CHECK;
/* Takes a profile off that list. It is not an error if the profile is gone. */
bool store_correct_count(struct store *store, const char *id, int64_t samples, struct error *err)
    MUST_CHECK;

enum list_order {
    BY_ADDED,
    BY_NAME,
    BY_START,
    BY_DURATION,
    BY_SAMPLES,
    BY_BYTES,
    BY_HOST,
    BY_COMMAND
};

/* With only the limit set, it selects everything, oldest first. */
struct list_query {
    struct search *search;     /* in the name, notes, command, host and labels */
    label_list labels;         /* borrowed; all must match, and an empty value matches any */
    const char *without_label; /* a key, or NULL */
    int64_t added_before;      /* and not renewed since; unless 0 */
    bool unshared_merges;      /* in place of the profiles that are no merges */
    enum list_order order;
    bool descending;
    uint32_t offset, limit;
};

struct entry_page {
    entry_list entries;
    int64_t total; /* on all pages */
};

/* Fills an empty page. */
bool store_list(struct store *store, const struct list_query *query, struct entry_page *page,
                struct error *err) MUST_CHECK;
void entry_page_free(struct entry_page *page);
/* Removes the profile and its share links. One that the query no longer selects counts as unknown.
 * The query may be NULL, and its search and paging are ignored. */
bool store_remove_if(struct store *store, const char *id, const struct list_query *query,
                     struct error *err) MUST_CHECK;

/* For the merges that no valid link holds. */
struct merge_limits {
    int64_t made_before;
    int64_t count, bytes; /* past these, the oldest go */
};

bool store_expire_merges(struct store *store, const struct merge_limits *limits, struct error *err)
    MUST_CHECK;

struct store_usage {
    int64_t profiles, bytes, quota_bytes;
};

bool store_usage(struct store *store, struct store_usage *usage, struct error *err) MUST_CHECK;
/* Fails with EDQUOT if a file of this size exceeds the quota, unless it has the size of a stored
 * file and so may be a duplicate. */
bool store_check_quota(struct store *store, uint64_t upload_bytes, struct error *err) MUST_CHECK;
/* Whether the catalogue can be read and a profile written. The error names no path. */
bool store_check_health(struct store *store, struct error *err) MUST_CHECK;
int64_t store_free_disk(const struct store *store); /* in bytes; -1 without a folder */

/* Tokens and share links. Only the digest of a secret is kept. */

/* Each allows what those before it do. The numbers are stored. */
enum privilege { PRIVILEGE_NONE = 0, PRIVILEGE_READ = 1, PRIVILEGE_WRITE = 2, PRIVILEGE_ADMIN = 3 };

/* "none", "read", "write" and "admin", and then NULL. */
extern const char *const privilege_names[];

enum { MAX_TOKEN_NAME = 64 };

struct token {
    char name[MAX_TOKEN_NAME + 1];
    enum privilege privilege;
    int64_t created;
};

typedef VEC(struct token) token_list;

/* Fails with EEXIST if the name is taken. */
bool store_add_token(struct store *store, const struct token *token, const char *secret,
                     struct error *err) MUST_CHECK;
bool store_find_token(struct store *store, const char *secret, struct token *token,
                      struct error *err) MUST_CHECK;
/* Has store_find_token take the secret for the owner's, on any replica, for so long from now. */
bool store_lease_owner_token(struct store *store, const char *secret, int64_t seconds,
                             struct error *err) MUST_CHECK;
bool store_list_tokens(struct store *store, token_list *tokens, struct error *err) MUST_CHECK;

struct revocation {
    const char *name;
    bool ends_links; /* also those left by an earlier token of this name */
    int64_t now;

    /* Set by store_revoke_token. */
    bool had_token;
    int64_t links; /* the number of valid links that were made under the name */
};

/* Fails with ENOENT if there is nothing to revoke. */
bool store_revoke_token(struct store *store, struct revocation *revocation, struct error *err)
    MUST_CHECK;

struct share {
    struct short_id id, profile;
    struct short_id base; /* what the profile is compared with; empty for a link to one profile */
    char created_by[MAX_TOKEN_NAME + 1];
    int64_t created, expires; /* `expires` is 0 for never */
    uint32_t omissions;       /* enum omission bits */
};

/* With only the time and the limit set, it selects every valid link, oldest first. */
struct share_query {
    int64_t now;
    const char *id, *created_by; /* each unless NULL */
    const char *profile;         /* unless NULL; it also matches a link's base */
    bool descending;
    uint32_t offset, limit;
};

struct share_page {
    VEC(struct share) shares;
    int64_t total; /* on all pages */
};

/* Sets the share's ID. Fails with EACCES unless `created_by` is empty, for the owner, or a token's
 * name, so that a request in progress cannot outlive a revocation. */
bool store_add_share(struct store *store, struct share *share, const char *secret,
                     struct error *err) MUST_CHECK;
/* These two ignore links that have expired by `now`. */
bool store_find_share(struct store *store, const char *secret, int64_t now, struct share *share,
                      struct error *err) MUST_CHECK;
bool store_list_shares(struct store *store, const struct share_query *query,
                       struct share_page *page, struct error *err) MUST_CHECK;
void share_page_free(struct share_page *page);
bool store_revoke_share(struct store *store, const char *id, struct error *err) MUST_CHECK;
