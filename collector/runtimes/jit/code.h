/* The JIT code of one process between execs: the unwind rule and the location of each address at a
 * sample's time. A location may be added before its name is known, and is then renamed. */
#pragma once

#include "collector/runtimes/jit/file.h"
#include "collector/runtimes/reader/attachment.h"

enum { FINGERPRINT_SIZE = 32 };

/* One sampled address, for as long as the same code seemed to be there. */
struct jit_address {
    uint64_t address, first_time, last_time; /* of its samples */
    uint64_t symbol_id;                      /* 0 while it has no name */
    location_id location;
    const struct rule *rules[2]; /* as a leaf and as a caller; NULL until needed */

    /* For a runtime that names its code late: the bytes there, to detect when they are replaced. */
    uint8_t fingerprint[FINGERPRINT_SIZE];
    bool has_fingerprint;
    uint64_t intact_at;   /* when they last matched */
    uint64_t replaced_at; /* when they first did not; 0 until then */
};

/* What all processes of a recording share. Each runtime has one module, so that a function is the
 * same in every process, and each jit_address has its own generation. */
struct jit_context {
    struct builder *builder;
    struct interner *rules;
    struct jit_clock start; /* of the recording */
    struct map generation_by_address;
    struct readers readers;
};

struct jit_code {
    struct jit_context *context;
    struct runtime_process process;
    struct attachment attachment;
    struct jit_file map, dump;
    char *dump_path;
    struct jit_code *parent; /* whose code it inherited, if it was forked; or NULL */
    uint64_t now;            /* the time of the current sample */

    size_t samples, children;
    uint64_t refreshed_at;
    bool ended;

    VEC(struct jit_address) addresses;
    struct map newest_by_address;
    size_t symbols_seen; /* when the addresses were last renamed */
    size_t next_to_check;
};

/* Returns NULL if memory runs out. */
struct jit_code *jit_code_new(struct jit_context *context, struct runtime_process process);
void jit_code_free(struct jit_code *jit); /* does not free its parent */

struct code_site jit_code_site(struct jit_code *jit, const struct arch *arch, uint64_t pc,
                               bool is_return_address);
/* For an address that needs no rule. */
location_id jit_code_location(struct jit_code *jit, uint64_t address);

/* How many entries its own files have had so far. An address may mean other code after a change. */
static inline size_t jit_code_symbol_count(const struct jit_code *jit)
{
    return jit->map.parser.table.symbols.count + jit->dump.parser.table.symbols.count;
}

/* Whether a file has a name for the address at the time of the current sample. */
bool jit_code_has_name(const struct jit_code *jit, uint64_t address);
/* Whether a call in JIT code is known to return to `pc`. */
bool jit_code_returns_to(const struct jit_code *jit, const struct arch *arch, uint64_t pc);
/* Whether the frame pointer may be followed where a rule is missing or fails. */
bool jit_code_keeps_frame_pointers(const struct jit_code *jit, const struct arch *arch);

/* Compares some fingerprints with the process, so that code that has been replaced does not get its
 * successor's name. */
void jit_code_check_fingerprints(struct jit_code *jit);
/* Renames earlier locations with the names that have been read since. */
void jit_code_rename(struct jit_code *jit);
