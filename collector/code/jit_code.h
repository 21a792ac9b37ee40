/* The generated code of one process image: the rule and the location of each address as of a
 * sample's time. A location may be made before its name is known, and is then named again. */
#pragma once

#include "collector/code/binary.h"
#include "collector/code/jit_rules.h"
#include "collector/symbols/jit_file.h"

/* One address, for as long as one piece of code seemed to hold it. */
struct jit_place {
    uint64_t address, first_time, last_time; /* of its samples */
    uint64_t piece;                          /* 0 while it has no name */
    location_id location;
    const struct rule *rules[2]; /* as a leaf and as a caller; NULL until needed */

    /* For a runtime that names its code only at the end: whether the code is still the same. */
    uint8_t print[CODE_PRINT_SIZE];
    bool has_print;
    uint64_t intact_at, replaced_at; /* when it was last seen so; the second is 0 until then */
};

/* What the images of a recording share. Each runtime has one module, so that a function is the
 * same in every process; each place has its own generation. */
struct jit_context {
    struct code_context *code;
    struct map generations_by_address;
};

struct jit_code {
    struct jit_context *context;
    struct jit_process process;
    struct jit_rules rules;
    struct jit_file map, dump;
    char *dump_path;
    struct jit_code *parent; /* whose code it had at birth, if it was forked; or NULL */
    uint64_t now;            /* the time of the sample in hand */

    size_t samples, children;
    uint64_t observed_at;
    bool ended;

    VEC(struct jit_place) places;
    struct map newest_place_by_address;
    size_t pieces_seen; /* when the places were last named */
    size_t next_to_check;
};

/* NULL when memory runs out. */
struct jit_code *jit_code_new(struct jit_context *context, struct jit_process process);
void jit_code_free(struct jit_code *jit); /* leaves its parent alone */

struct code_site jit_site(struct jit_code *jit, const struct arch *arch, uint64_t pc,
                          bool is_return_address);

/* For an address that needs no rule. */
location_id jit_location(struct jit_code *jit, uint64_t address);

/* Whether a file has a name for the address, as of the sample in hand. */
bool jit_code_names(const struct jit_code *jit, uint64_t address);
/* Whether a call in generated code is known to return to `pc`. */
bool jit_code_returns_to(const struct jit_code *jit, uint64_t pc);

/* A JVM reuses the room of methods that it has dropped, and its map lists only the last owners.
 * This looks at some places to see if their code has gone, so that they get no later name. */
void jit_code_check_places(struct jit_code *jit);
/* Gives earlier locations the names that have been read since. */
void jit_code_rename(struct jit_code *jit);
/* Whether a fair part of the code that was sampled, and may still be there, has no name. */
bool jit_code_lacks_names(const struct jit_code *jit);
