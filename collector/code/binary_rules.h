/* Chooses the unwind rule for an address of a binary, from the best source that covers it: Go's
 * own table, .eh_frame, .debug_frame, and last the instructions themselves. */
#pragma once

#include "collector/symbols/binary_symbols.h"
#include "collector/symbols/go_table.h"
#include "collector/unwind/frame_size.h"

#include <elfutils/libdw.h>

/* Zero-initialised means that no rule is known anywhere. */
struct binary_rules {
    struct binary_symbols *symbols;
    const struct go_table *go;
    struct interner *pool;
    const struct arch *arch;
    Dwarf_CFI *eh_frame;
    Dwarf *debug_frame_owner;
    bool debug_frame_tried;
    struct map frame_size_by_pc;
    VEC(struct frame_size) frame_sizes;
    struct map proven_by_key;
    VEC(const struct rule *) proven;
    u64_vec entries; /* of the functions that the code refers to */
    bool entries_loaded;
    struct map checked_bytes_by_start; /* how far a run of code is known to leave the stack alone */
};

/* The arguments must be loaded, and must outlive the rules. */
void binary_rules_load(struct binary_rules *rules, struct binary_symbols *symbols,
                       const struct go_table *go, struct interner *pool);
void binary_rules_free(struct binary_rules *rules);

struct chosen_rule {
    const struct rule *rule;
    /* What the frame is named by. A return address may already belong to the next function or
     * line, so this is the byte before it, unless no call put it there. */
    uint64_t address;
    bool is_planted, is_doubtful; /* as in struct code_site */
};

struct chosen_rule binary_rules_choose(struct binary_rules *rules, uint64_t pc,
                                       bool is_return_address);

/* The rule as the instructions prove it, for a function that still has the return address that it
 * was entered with; or NULL. Each is worked out once. */
const struct rule *binary_rules_proven(struct binary_rules *rules, uint64_t pc,
                                       bool is_return_address);
/* The target of the direct call that returns to `pc`, or 0. */
uint64_t binary_rules_call_target(struct binary_rules *rules, uint64_t pc);
/* The return address of a direct call from the function around `near` to the one around `callee`,
 * or 0. */
uint64_t binary_rules_find_call(struct binary_rules *rules, uint64_t near, uint64_t callee);

/* See frame_size.h. Each is worked out once. */
struct frame_size binary_rules_frame_size(struct binary_rules *rules, uint64_t pc,
                                          bool is_return_address);
/* Whether a call precedes `pc`, or may, or it is where a signal handler returns to. */
bool binary_rules_can_return_to(struct binary_rules *rules, uint64_t pc);
