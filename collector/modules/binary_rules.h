/* Chooses the unwind rule for an address of a binary, from the best source that covers it: a
 * runtime's own table, .eh_frame, .debug_frame, and last the instructions themselves. */
#pragma once

#include "collector/runtimes/runtime.h"
#include "collector/symbols/binary_symbols.h"
#include "collector/unwind/frame_size.h"

#include <elfutils/libdw.h>

/* Zero-initialised means that no rule is known anywhere. */
struct binary_rules {
    struct binary_symbols *symbols;
    const struct runtime_binary *runtime;
    struct interner *pool;
    const struct arch *arch;
    Dwarf_CFI *eh_frame;
    Dwarf *debug_frame_owner;
    bool debug_frame_tried;
    struct map frame_size_by_pc;
    VEC(struct frame_size) frame_sizes;
    struct map verified_by_key;
    VEC(const struct rule *) verified;
    u64_vec entries; /* of the functions that the code refers to */
    bool entries_loaded;
    struct map checked_bytes_by_start; /* how far code is known not to change the stack */
};

/* The arguments must be loaded, and must outlive the rules. */
void binary_rules_load(struct binary_rules *rules, struct binary_symbols *symbols,
                       const struct runtime_binary *runtime, struct interner *pool);
void binary_rules_free(struct binary_rules *rules);

struct chosen_rule {
    const struct rule *rule;
    /* The address that is symbolized for the frame. A return address may already belong to the next
     * function or line, so this is the byte before it, unless no call pushed it. */
    uint64_t address;
    bool is_synthetic, is_suspect; /* as in struct code_site */
};

struct chosen_rule binary_rules_choose(struct binary_rules *rules, uint64_t pc,
                                       bool is_return_address);

/* Returns the rule that tracing the instructions yields, for a function that still has the return
 * address that it was entered with; or NULL. Results are cached. */
const struct rule *binary_rules_verified(struct binary_rules *rules, uint64_t pc,
                                         bool is_return_address);
/* Returns the target of the direct call that returns to `pc`, or 0. */
uint64_t binary_rules_call_target(struct binary_rules *rules, uint64_t pc);
/* Returns the return address of a direct call from the function around `near` to the one around
 * `callee`, or 0. */
uint64_t binary_rules_find_call(struct binary_rules *rules, uint64_t near, uint64_t callee);

/* See frame_size.h. Results are cached. */
struct frame_size binary_rules_frame_size(struct binary_rules *rules, uint64_t pc,
                                          bool is_return_address);
/* Whether `pc` follows a call, may follow one, or is where a signal handler returns to. */
bool binary_rules_can_return_to(struct binary_rules *rules, uint64_t pc);
