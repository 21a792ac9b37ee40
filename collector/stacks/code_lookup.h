/* Finds what lies at an address of the process that a sample came from: in a binary, in generated
 * code, or nowhere. It answers the questions of the walk. */
#pragma once

#include "collector/code/binary.h"
#include "collector/code/jit_code.h"
#include "collector/process/proc_scan.h"
#include "collector/tasks/tasks.h"

/* The sites last found, by process layout and address. A walk waits for each lookup in turn, and
 * this is one load where the mapping and its binary's tables are four. */
enum { RECENT_SITES_BITS = 12 };

struct recent_site {
    uint64_t layout, key;
    struct code_site site;
};

/* Takes the mappings of code that turns out to be a copy of a binary's. */
struct mapping_sink {
    record_sink *take;
    void *context;
};

/* Set the first two in a zeroed one. */
struct code_lookup {
    struct code_context *context;
    struct mapping_sink sink;

    const struct sample_record *sample;
    struct live_process *process;
    uint32_t tid;
    struct jit_code *jit;    /* or NULL */
    const struct arch *arch; /* set it before a walk */

    const struct mapping *last_mapping;
    location_id gap;
    struct recent_site recent_sites[1 << RECENT_SITES_BITS];
};

/* What follows is about this sample, until the next call. */
void code_lookup_begin(struct code_lookup *lookup, const struct live_thread *thread,
                       struct jit_code *jit, const struct sample_record *sample);

struct code_finder code_lookup_finder(struct code_lookup *lookup);
/* For an address that needs no rule. It is 0 where no code is mapped. */
location_id code_lookup_location(struct code_lookup *lookup, uint64_t address);
/* The marker for frames that are missing from the middle of a stack. */
location_id code_lookup_gap(struct code_lookup *lookup);
/* The location of a direct call from the function of `caller` to that of `address`, or 0. */
location_id code_lookup_call(struct code_lookup *lookup, location_id caller, uint64_t address);
