/* What the catalogue records about a profile. */
#pragma once

#include "core/base/vec.h"
#include "server/base/secrets.h"

enum { MAX_ENTRY_LABELS = 64, MAX_ENTRY_LABEL_VALUE = 1024 };

struct label {
    char *key, *value;
    bool is_automatic; /* the server took it from the profile, and nobody has set it since */
};

typedef VEC(struct label) label_list;

/* Owns its strings, of which a NULL counts as empty. */
struct entry {
    struct short_id id;
    char *name, *notes, *command, *host, *added_by;
    label_list labels;                  /* by key */
    int64_t start_unix_ns, duration_ns; /* 0 if unknown */
    int64_t from_ns, to_ns; /* from its start: a period with its duration and all its samples */
    int64_t samples, bytes, added;
    int64_t memory_bytes; /* once loaded */
    int64_t upload_bytes; /* of the file as it was sent */
    int64_t renewed;      /* when it was last uploaded again, or 0 */
    int64_t added_order;  /* set by the store, and higher for an entry that was added later */
    int64_t revision;     /* set by the store: 1 at first, and one more after each store_change */
    bool is_temporary;    /* it is not saved in a persistent file */
    bool is_masked;       /* its file was written with credentials masked */
    bool is_merge;        /* of a history; it is not listed, and has a retention of its own */
};

typedef VEC(struct entry) entry_list;

void entry_free(struct entry *entry);
/* Replaces one of an entry's strings. */
bool entry_set(char **member, const char *text, struct error *err) MUST_CHECK;
bool entry_has_label(const struct entry *entry, const char *key);
/* Adds a label, or replaces the one with that key. */
bool entry_label(struct entry *entry, const char *key, const char *value, struct error *err)
    MUST_CHECK;
