/* One mapped ELF file, shared by every process that maps it. It computes the unwind rule and the
 * symbolized location of each address once, and caches them. The file is read when it is first
 * sampled. */
#pragma once

#include "collector/host/host.h"
#include "collector/modules/binary_rules.h"
#include "collector/symbols/dwarf/debug_info.h"
#include "collector/unwind/unwind.h"

/* What all binaries of a recording share. */
struct code_context {
    struct builder *builder;
    struct host *host;
    struct interner rules;
};

struct binary {
    char *path;
    struct mapped_binary first; /* its first mapping, with `path` */
    size_t users;               /* mappings that refer to it */
    uint64_t key;               /* in the registry */
    uint64_t serial;            /* from 1: a file that was overwritten in place keeps its key */
    uint64_t idle_since;        /* when it was first seen without users, or 0 */

    struct binary_symbols symbols; /* its `file` is closed if the binary could not be read */
    bool is_loaded;
    struct binary_result opened; /* once it is loaded */
    module_id module;            /* 0 until it is sampled */
    struct runtime_binary runtime;
    struct binary_rules rules;

    struct map site_by_key;
    VEC(struct code_site) sites;
    struct map location_by_offset; /* for addresses that need no rule */
    struct debug_info *debug_info; /* NULL without DWARF; the line thread uses and frees it */
    uint64_t last_lookup;          /* its record time, or 0 if the DWARF has not been read */
    struct line_batch unresolved;
};

void binary_free(struct binary *binary); /* accepts NULL */

/* Returns NULL if it has no DWARF. */
struct debug_info *binary_open_debug_info(const struct binary *binary, const struct host *host);
/* Drops its ids of the profile's rows, and keeps its symbols, unwind tables and DWARF open. */
void binary_forget_names(struct binary *binary);

/* Whether it is in Windows's PE format, to judge by its name. */
bool binary_is_pe(const struct binary *binary);

struct code_site binary_new_site(struct binary *binary, struct code_context *context,
                                 uint64_t file_offset, bool is_return_address);

location_id binary_new_location(struct binary *binary, struct code_context *context,
                                uint64_t file_offset);

static inline location_id binary_location(struct binary *binary, struct code_context *context,
                                          uint64_t file_offset)
{
    location_id known = map_get(&binary->location_by_offset, file_offset);
    return known != MAP_ABSENT ? known : binary_new_location(binary, context, file_offset);
}

static inline uint64_t site_key(uint64_t place, bool is_return_address)
{
    return place << 1 | is_return_address;
}

static inline const struct code_site *
binary_known_site(const struct binary *binary, uint64_t file_offset, bool is_return_address)
{
    uint32_t known = map_get(&binary->site_by_key, site_key(file_offset, is_return_address));
    return known != MAP_ABSENT ? &binary->sites.items[known] : NULL;
}

static inline struct code_site binary_site(struct binary *binary, struct code_context *context,
                                           uint64_t file_offset, bool is_return_address)
{
    const struct code_site *known = binary_known_site(binary, file_offset, is_return_address);
    return known ? *known : binary_new_site(binary, context, file_offset, is_return_address);
}
