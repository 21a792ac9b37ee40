/* What a server keeps: profiles, what is known of them, tokens and share links. With a folder, the
 * profiles are files and the rest is in SQLite, and a change is durable before its call returns.
 * Without one, all ends with the process. Any thread may call these, and times are Unix seconds.
 *
 * An unknown ID or name fails with ENOENT, a full disk with ENOSPC, and a full quota with EDQUOT.
 */
#pragma once

#include "core/base/vec.h"
#include "core/profile/redact.h"
#include "core/query/search.h"
#include "server/base/secrets.h"

struct store;

struct store_options {
    const char *folder; /* or NULL */
    bool creates;       /* the folder, if it is not there */
    /* Only one process at a time has the profiles. Others may change tokens beside it. */
    bool only_tokens;
    uint64_t quota_bytes; /* 0 for none */
};

/* Brings an older store up to date, and clears away what a crash left. NULL on failure. */
struct store *store_open(const struct store_options *options, struct error *err);
void store_close(struct store *store);    /* accepts NULL */
void store_release(struct store **store); /* for SCOPED */
bool store_is_lasting(const struct store *store);

/* Profiles */

enum { MOST_LABELS = 64, LONGEST_LABEL_VALUE = 1024 };

struct label {
    char *key, *value;
};

typedef VEC(struct label) label_list;

/* Owns its strings, of which a NULL counts as empty. */
struct entry {
    struct short_id id;
    char *name, *notes, *command, *host, *added_by;
    label_list labels;                  /* by key */
    int64_t start_unix_ns, duration_ns; /* 0 if unknown */
    int64_t samples, bytes, added;
    int64_t memory_bytes; /* once loaded */
    int64_t upload_bytes; /* of the file as it was sent */
    int64_t renewed;      /* when it was last uploaded again, or 0 */
    bool is_temporary;    /* no lasting file holds it */
    bool is_masked;       /* its file was written with credentials masked */
};

void entry_free(struct entry *entry);
/* Replaces one of an entry's strings. */
bool entry_set(char **member, const char *text, struct error *err) MUST_CHECK;
bool entry_has_label(const struct entry *entry, const char *key);
/* Adds a label, or replaces the one with that key. */
bool entry_label(struct entry *entry, const char *key, const char *value, struct error *err)
    MUST_CHECK;

/* A nameless file on the store's own disk, for what is on its way in; -1 on failure. */
int store_spool(struct store *store, struct error *err);
/* Keeps a copy of a .hearth file, and sets the entry's ID, size and time. A lasting store keeps one
 * profile for each digest and `added_by`, so that people never share an entry: if it has that one,
 * it only sets the ID and `existed`. */
bool store_add(struct store *store, struct entry *entry, int hearth_fd, const struct digest *digest,
               bool *existed, struct error *err) MUST_CHECK;
/* Lists, under the entry's own ID, a profile that the caller holds. Not for a lasting store. */
bool store_mention(struct store *store, const struct entry *entry, struct error *err) MUST_CHECK;
/* Brings up to date what such a profile tells of itself, if it is still listed. */
bool store_refresh(struct store *store, const struct entry *entry, struct error *err) MUST_CHECK;
/* If the entry's `added_by` has a profile with that digest, renews it and sets the entry's ID. */
bool store_renew_twin(struct store *store, const struct digest *digest, struct entry *entry,
                      bool *existed, struct error *err) MUST_CHECK;
/* Fills an empty entry. */
bool store_get(struct store *store, const char *id, struct entry *entry, struct error *err)
    MUST_CHECK;
/* A descriptor of its own for the profile's file, or -1. */
int store_open_profile(struct store *store, const char *id, struct error *err);
/* Changes the name and notes that are not NULL, and the labels given; an empty value removes one.
 */
bool store_change(struct store *store, const char *id, const struct entry *changes,
                  struct error *err) MUST_CHECK;
/* With its share links. */
bool store_remove(struct store *store, const char *id, struct error *err) MUST_CHECK;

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

/* Zero-initialised, but for the limit, means everything from the oldest on. */
struct list_query {
    struct search *search;     /* in the name, notes, command, host and labels */
    label_list labels;         /* borrowed; all must be there, and an empty value stands for any */
    const char *without_label; /* a key, or NULL */
    int64_t added_before;      /* and not renewed since; unless 0 */
    enum list_order order;
    bool descending;
    uint32_t offset, limit;
};

struct entry_page {
    VEC(struct entry) entries;
    int64_t total; /* on all pages */
};

/* Fills an empty page. */
bool store_list(struct store *store, const struct list_query *query, struct entry_page *page,
                struct error *err) MUST_CHECK;
void entry_page_free(struct entry_page *page);

struct store_usage {
    int64_t profiles, bytes, quota_bytes;
};

bool store_usage(struct store *store, struct store_usage *usage, struct error *err) MUST_CHECK;
/* Fails with EDQUOT if a file of this size neither fits the quota nor is the size of one that is
 * there. */
bool store_check_room(struct store *store, uint64_t upload_bytes, struct error *err) MUST_CHECK;
/* Whether the catalogue can be read and a profile written. The error names no path. */
bool store_check_health(struct store *store, struct error *err) MUST_CHECK;
int64_t store_free_disk(const struct store *store); /* in bytes; -1 without a folder */

/* Tokens and share links. Only the digest of a secret is kept. */

/* Each allows what those before it do. The numbers are stored. */
enum privilege { PRIVILEGE_NONE = 0, PRIVILEGE_READ = 1, PRIVILEGE_WRITE = 2, PRIVILEGE_ADMIN = 3 };

/* "none", "read", "write" and "admin", and then NULL. */
extern const char *const privilege_names[];

enum { LONGEST_TOKEN_NAME = 64 };

struct token {
    char name[LONGEST_TOKEN_NAME + 1];
    enum privilege privilege;
    int64_t created;
};

typedef VEC(struct token) token_list;

/* Fails with EEXIST if the name is taken. */
bool store_add_token(struct store *store, const struct token *token, const char *secret,
                     struct error *err) MUST_CHECK;
bool store_find_token(struct store *store, const char *secret, struct token *token,
                      struct error *err) MUST_CHECK;
bool store_list_tokens(struct store *store, token_list *tokens, struct error *err) MUST_CHECK;

struct revocation {
    const char *name;
    bool ends_links; /* also those left by an earlier token of this name */
    int64_t now;

    /* Set by store_revoke_token. */
    bool had_token;
    int64_t links; /* how many that were made under the name still worked */
};

/* Fails with ENOENT if there is nothing to end. */
bool store_revoke_token(struct store *store, struct revocation *revocation, struct error *err)
    MUST_CHECK;

struct share {
    struct short_id id, profile;
    char created_by[LONGEST_TOKEN_NAME + 1];
    int64_t created, expires; /* the second is 0 for never */
    uint32_t omissions;       /* enum omission bits */
};

typedef VEC(struct share) share_list;

/* Sets its ID. Fails with EACCES if `created_by` is neither empty, for the owner, nor a token's
 * name, so that a request under way cannot outlast a revocation. */
bool store_add_share(struct store *store, struct share *share, const char *secret,
                     struct error *err) MUST_CHECK;
/* These two do not know a link that has expired by `now`. A NULL profile lists those of all. */
bool store_find_share(struct store *store, const char *secret, int64_t now, struct share *share,
                      struct error *err) MUST_CHECK;
bool store_list_shares(struct store *store, const char *profile, int64_t now, share_list *shares,
                       struct error *err) MUST_CHECK;
bool store_revoke_share(struct store *store, const char *id, struct error *err) MUST_CHECK;
