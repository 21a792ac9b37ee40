/* Identifies a path of calls by a short string. Hashes come from names and not from row numbers, so
 * they stay valid while a profile grows. */
#pragma once

#include "core/profile/profile.h"

struct call_path {
    uint64_t hash;  /* 0 for the empty path */
    uint32_t steps; /* its calls */
};

/* Digits and small letters: the hash, then the length. */
struct path_name {
    char text[20];
};

struct path_name call_path_name(struct call_path path);
/* Returns false if the text is not the name of a path. */
bool call_path_parse(const char *name, struct call_path *path) MUST_CHECK;
/* Returns the bits of a hash that a name keeps. */
uint64_t call_path_kept_bits(uint64_t hash);

/* Returns the hash of a path with one more call. `known` is a cache with an item for each function,
 * which starts as 0. Threads may share it. */
uint64_t call_path_extend(const struct profile *profile, uint64_t *known, uint64_t path_hash,
                          function_id id);
uint64_t hash_with_string(const struct profile *profile, uint64_t hash, string_id id);
