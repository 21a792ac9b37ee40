/* The code objects of one process that have been read, by address and stamp. They outlast the
 * objects themselves, so the last samples of a process have names too. */
#pragma once

#include "collector/runtimes/python/qualified_names.h"

struct python_code {
    uint64_t address, stamp;
    uint64_t bytecode, size; /* the address of its instructions, and their size in bytes */
    uint64_t fingerprint;    /* of its name, file and first line */
    uint64_t first_seen, last_seen, next_check;
    uint64_t read_at; /* it had been made by then */
    /* When it is first known to have existed. Until then, a register may have meant other code at
     * its address. It is 0 if a chain showed it and nothing is known to have been there before. */
    uint64_t known_since;
    struct frame frame; /* without a line */
    struct buffer lines;
    uint32_t serial;
    bool is_ambiguous; /* other code has had the same address and stamp */
    bool is_hidden;    /* the interpreter's own */
};

struct bytecode_range {
    uint64_t start;
    struct python_code *code;
};

/* Zero-initialise it, and set the first three members. */
struct code_cache {
    struct reader_context *context;
    const struct python_heap *heap;
    /* Returns the cache of the process from which the context's was forked, or NULL. */
    struct code_cache *(*parent_of)(const struct reader_context *context);

    VEC(struct python_code *) all;
    struct map index_by_key, index_by_address;
    VEC(struct bytecode_range) ranges; /* sorted */
    struct map index_by_frame;         /* only before 3.11 */
    struct map location_by_place;
    struct qualified_names qualified;
    size_t bytes;
};

/* Call it before each sample. It may empty the cache. */
void code_cache_trim(struct code_cache *cache);
void code_cache_free(struct code_cache *cache);

/* Returns the code of a frame in the current sample's chain, or NULL if that was freed or replaced
 * before it could be read. */
const struct python_code *code_cache_find(struct code_cache *cache,
                                          const struct chain_frame *frame);
/* Reads the code that is in the frame now, for the sake of later samples. */
void code_cache_learn(struct code_cache *cache, const struct chain_frame *frame);
/* Each returns known code that existed at the sample and still does, or NULL. The first is for 3.11
 * and later, and finds it by one of its instructions. The second is for earlier versions. */
const struct python_code *code_cache_containing(struct code_cache *cache, uint64_t address);
const struct python_code *code_cache_last_in_frame(struct code_cache *cache, uint64_t frame);

/* Returns the frame's place in its code, as an offset in bytes. */
int64_t code_offset_of_frame(const struct code_cache *cache, const struct python_code *code,
                             const struct chain_frame *frame);
/* The code may be NULL. */
location_id code_location(struct code_cache *cache, const struct python_code *code, int64_t offset);
