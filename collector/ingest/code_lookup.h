/* Finds the code at an address of the sampled process: in a binary, in JIT code, or nowhere. This
 * is the unwinder's struct code_finder. */
#pragma once

#include "collector/modules/binary.h"
#include "collector/runtimes/jit/code.h"
#include "collector/tasks/tasks.h"

/* A cache of sites, by process layout and address. The unwinder waits for each lookup in turn, and
 * the cache takes one load where the mapping and its binary's tables take four. */
enum { RECENT_SITES_BITS = 12 };

struct recent_site {
    uint64_t layout, key;
    struct code_site site;
};

/* Receives the mappings of code that turns out to be a copy of a binary's. */
struct mapping_sink {
    record_sink *take;
    void *context;
};

/* Zero-initialise it, and set the first two members. */
struct code_lookup {
    struct code_context *context;
    struct mapping_sink sink;

    const struct sample_record *sample;
    struct tracked_process *process;
    uint32_t tid;
    struct jit_code *jit;    /* or NULL */
    const struct arch *arch; /* set it before unwinding */

    const struct mapping *last_mapping;
    location_id gap;
    struct recent_site recent_sites[1 << RECENT_SITES_BITS];
};

/* Selects the sample that the functions below refer to. */
void code_lookup_begin(struct code_lookup *lookup, const struct tracked_thread *thread,
                       struct jit_code *jit, const struct sample_record *sample);

struct code_finder code_lookup_finder(struct code_lookup *lookup);
/* Returns what the finder has already found for a process without JIT code, or NULL. It changes
 * nothing, and needs no selected sample. */
const struct code_site *code_lookup_known_site(const struct code_lookup *lookup,
                                               const struct tracked_process *process, uint64_t pc,
                                               bool is_return_address);
/* Returns the location of an address that needs no rule, or 0 if no code is mapped there. */
location_id code_lookup_location(struct code_lookup *lookup, uint64_t address);
/* Returns the marker for frames that are missing from the middle of a stack. */
location_id code_lookup_gap(struct code_lookup *lookup);
/* Returns the location of a direct call from the function of `caller` to that of `address`, or
 * 0. */
location_id code_lookup_call(struct code_lookup *lookup, location_id caller, uint64_t address);
