#include "collector/modules/binary_rules.h"

#include "collector/unwind/cfi.h"
#include "collector/unwind/references.h"
#include "collector/unwind/signal_frames.h"

void binary_rules_load(struct binary_rules *rules, struct binary_symbols *symbols,
                       const struct runtime_binary *runtime, struct interner *pool)
{
    *rules = (struct binary_rules){ .symbols = symbols,
                                    .runtime = runtime,
                                    .pool = pool,
                                    .arch = arch_for_machine(symbols->file.machine),
                                    .eh_frame = dwarf_getcfi_elf(symbols->file.elf) };
}

void binary_rules_free(struct binary_rules *rules)
{
    dwarf_cfi_end(rules->eh_frame);
    dwarf_end(rules->debug_frame_owner);
    map_free(&rules->frame_size_by_pc);
    vec_free(&rules->frame_sizes);
    map_free(&rules->verified_by_key);
    vec_free(&rules->verified);
    vec_free(&rules->entries);
    map_free(&rules->checked_bytes_by_start);
}

static size_t read_code(const void *file, uint64_t address, void *bytes, size_t size)
{
    return elf_file_read(file, address, bytes, size);
}

/* Opening .debug_frame decompresses all of the file's DWARF, so that waits until .eh_frame has
 * failed. */
static Dwarf_CFI *debug_frame(struct binary_rules *rules)
{
    if (!rules->debug_frame_tried) {
        const struct elf_file *file = binary_symbols_dwarf_file(rules->symbols, "frame");
        if (file)
            rules->debug_frame_owner = dwarf_begin_elf(file->elf, DWARF_C_READ, NULL);
        rules->debug_frame_tried = true;
    }
    return dwarf_getcfi(rules->debug_frame_owner);
}

static struct code_reader reader_of(const struct binary_rules *rules)
{
    return (struct code_reader){ rules->arch, &rules->symbols->file, read_code };
}

/* Reading all the code takes about 2 ms a megabyte, so the largest segments are skipped. */
static void load_entries(struct binary_rules *rules)
{
    enum { MAX_SEARCHED_BYTES = 16 << 20 };
    struct code_reader code = reader_of(rules);
    rules->entries_loaded = true;
    uint64_t left = MAX_SEARCHED_BYTES;
    vec_each(segment, &rules->symbols->file.segments) {
        if (!segment->executable || segment->file_size > left)
            continue;
        left -= segment->file_size;
        if (!add_referenced_functions(&rules->entries, &code, segment->address,
                                      segment->address + segment->file_size))
            vec_free(&rules->entries);
    }
}

/* In a stripped binary without CFI, the function is assumed to span the nearest addresses that code
 * refers to. Returns an empty range if it is unknown. */
static struct found_function function_around(struct binary_rules *rules, uint64_t address)
{
    struct found_function function = binary_symbols_find(rules->symbols, address);
    if (function.end > function.start)
        return function;
    if (!rules->entries_loaded)
        load_entries(rules);
    const u64_vec *entries = &rules->entries;
    size_t above =
        vec_upper_bound_raw(entries->items, entries->count, sizeof(uint64_t), 0, address);
    if (!entries->count || above == 0)
        return function;
    return (struct found_function){ NULL, entries->items[above - 1],
                                    above < entries->count ? entries->items[above] : address + 1 };
}

/* The entry points of the dynamic loader and of musl have no CFI to say that they are roots. */
static bool is_entry_code(struct binary_rules *rules, struct found_function function,
                          uint64_t address)
{
    enum { ENTRY_CODE_SIZE = 96 };
    struct code_reader code = reader_of(rules);
    uint64_t entry = rules->symbols->file.entry;
    bool is_other_function = function.symbol && function.symbol->sized && function.start != entry;
    return address - entry < ENTRY_CODE_SIZE && !is_other_function &&
           runs_straight_to(&code, entry, address);
}

static const struct rule *inferred_rule(struct binary_rules *rules, uint64_t pc,
                                        bool is_return_address)
{
    struct code_reader code = reader_of(rules);
    uint64_t address = pc - is_return_address;
    struct found_function function = binary_symbols_find(rules->symbols, address);
    struct rule_request request = { .code = code,
                                    .pool = rules->pool,
                                    .pc = pc,
                                    .is_return_address = is_return_address,
                                    .start = function.start,
                                    .end = function.end,
                                    .name = function.symbol ? function.symbol->name : "" };
    const struct rule *rule = runtime_symbol_rule(&request);
    if (!rule)
        rule = analyze_to_return(
            &code, pc, is_return_address ? ANALYZE_AFTER_CALL : ANALYZE_INTERRUPTED, rules->pool);
    if (rule)
        return rule;
    if (is_entry_code(rules, function, address))
        return &rule_root;
    function = function_around(rules, address);
    bool is_replaced = false;
    if (function.end > function.start)
        rule = analyze_return_address(&code, function.start, function.end, pc, &is_replaced,
                                      rules->pool);
    if (is_replaced)
        return &rule_disproved;
    return rule ? rule : &rule_none;
}

static const struct rule *table_rule(struct binary_rules *rules, uint64_t address)
{
    uint64_t since;
    const struct rule *rule = cfi_rule(rules->eh_frame, address, &since, rules->arch, rules->pool);
    return rule ? rule : cfi_rule(debug_frame(rules), address, &since, rules->arch, rules->pool);
}

/* Hand-written assembly whose CFI describes none of its pushes has the rule of its entry
 * throughout. That rule can lead to the return address of an earlier call, which passes every later
 * check. */
static bool hides_pushes(struct binary_rules *rules, const struct rule *rule, uint64_t since,
                         uint64_t pc)
{
    enum { MAX_CHECKED_BYTES = 1 << 16 };
    if (rule->kind != RULE_EXACT || rule->flags & RULE_SIGNAL_FRAME ||
        !rule_is_for_entry(rule, rules->arch) || pc == since || pc - since > MAX_CHECKED_BYTES)
        return false;
    uint32_t known = map_get(&rules->checked_bytes_by_start, since);
    uint64_t checked = since + (known == MAP_ABSENT ? 0 : known);
    struct code_reader code = reader_of(rules);
    bool changes = changes_stack_before(&code, &checked, pc);
    if (!map_put(&rules->checked_bytes_by_start, since, (uint32_t)(checked - since)))
        map_free(&rules->checked_bytes_by_start);
    return changes;
}

static const struct rule *runtime_rule(struct binary_rules *rules, uint64_t address,
                                       bool is_return_address)
{
    return runtime_binary_rule(rules->runtime, address, is_return_address, rules->arch,
                               rules->pool);
}

static const struct rule *rule_at(struct binary_rules *rules, uint64_t pc, bool is_return_address)
{
    uint64_t address = pc - is_return_address;
    const struct rule *rule = runtime_rule(rules, address, is_return_address);
    if (rule)
        return rule;
    uint64_t since;
    rule = cfi_rule(rules->eh_frame, address, &since, rules->arch, rules->pool);
    /* A debug build of musl has generated CFI for its clone, which does not mark the root. */
    struct code_reader code = reader_of(rules);
    if (!rule && is_return_address && is_clone_return(&code, pc))
        return &rule_root;
    if (!rule)
        rule = cfi_rule(debug_frame(rules), address, &since, rules->arch, rules->pool);
    if (!rule)
        return inferred_rule(rules, pc, is_return_address);
    if (!hides_pushes(rules, rule, since, pc))
        return rule;
    rule = binary_rules_verified(rules, pc, is_return_address);
    return rule ? rule : &rule_disproved;
}

/* Chooses the rule for a return address that no call precedes. The kernel, runtimes and coroutine
 * libraries put such addresses on the stack, but so does any code that keeps a function pointer
 * there. */
static struct chosen_rule choose_synthetic(struct binary_rules *rules, uint64_t pc)
{
    struct code_reader code = reader_of(rules);
    struct chosen_rule chosen = { signal_frame_rule(&code, pc, rules->pool), pc, true };
    if (chosen.rule)
        return chosen;
    struct runtime_function known;
    if (runtime_binary_find(rules->runtime, pc - 1, &known) && known.is_outermost) {
        chosen.address = pc - 1;
        chosen.rule = runtime_rule(rules, pc - 1, true);
        return chosen;
    }
    struct found_function function = binary_symbols_find(rules->symbols, pc);
    bool is_start = function.start == pc && function.end > pc;
    chosen.rule = table_rule(rules, pc);
    if (chosen.rule && chosen.rule->flags & RULE_SIGNAL_FRAME)
        return chosen;

    /* A coroutine's first function "returns" to the code that cleans up after it. */
    enum { TRAMPOLINE_SIZE = 64 };
    enum ending ending = analyze_ending(
        &code, function.start, function.end > pc ? function.end : pc + TRAMPOLINE_SIZE, pc);
    bool is_trampoline = (ending == ENDING_HALTS || (is_start && chosen.rule == &rule_root)) &&
                         pc - rules->symbols->file.entry >= TRAMPOLINE_SIZE;
    chosen.is_suspect = !is_trampoline;
    if (is_trampoline || is_start || ending == ENDING_NEVER_RETURNS) {
        chosen.rule = &rule_root;
    } else {
        chosen.rule = rule_at(rules, pc, true);
        chosen.address = pc - 1;
    }
    return chosen;
}

struct chosen_rule binary_rules_choose(struct binary_rules *rules, uint64_t pc,
                                       bool is_return_address)
{
    if (!rules->arch)
        return (struct chosen_rule){ &rule_none, pc - is_return_address };
    struct code_reader code = reader_of(rules);
    struct runtime_function known;
    if (is_return_address && runtime_binary_find(rules->runtime, pc, &known) &&
        known.is_placeholder)
        return (struct chosen_rule){ runtime_rule(rules, pc, true), pc, true };
    if (is_return_address && !follows_call(&code, pc))
        return choose_synthetic(rules, pc);
    const struct rule *in_stub =
        is_return_address ? NULL : signal_frame_rule(&code, pc, rules->pool);
    if (in_stub)
        return (struct chosen_rule){ in_stub, pc };
    return (struct chosen_rule){ rule_at(rules, pc, is_return_address), pc - is_return_address };
}

/* Without CFI, the rule itself came from tracing to a return, so doing that again would verify
 * nothing. With CFI, a part that the compiler moved out of its function has bounds, but no
 * entry. */
static const struct rule *verify_rule(struct binary_rules *rules, uint64_t pc,
                                      bool is_return_address)
{
    struct code_reader code = reader_of(rules);
    uint64_t address = pc - is_return_address;
    struct runtime_function known;
    if (runtime_binary_find(rules->runtime, address, &known))
        return NULL;
    struct found_function function = function_around(rules, address);
    const struct rule *first = table_rule(rules, function.start), *rule = NULL;
    bool is_replaced = false;
    if (function.end > function.start && (!first || rule_is_for_entry(first, rules->arch)))
        rule = analyze_return_address(&code, function.start, function.end, pc, &is_replaced,
                                      rules->pool);
    if (rule || is_replaced || !first)
        return rule;
    return analyze_to_return(
        &code, pc, is_return_address ? ANALYZE_AFTER_CALL : ANALYZE_INTERRUPTED, rules->pool);
}

const struct rule *binary_rules_verified(struct binary_rules *rules, uint64_t pc,
                                         bool is_return_address)
{
    uint64_t key = pc << 1 | is_return_address;
    uint32_t known = map_get(&rules->verified_by_key, key);
    if (known != MAP_ABSENT)
        return rules->verified.items[known];
    const struct rule *rule = rules->arch ? verify_rule(rules, pc, is_return_address) : NULL;
    if (vec_push(&rules->verified, rule) &&
        !map_put(&rules->verified_by_key, key, (uint32_t)rules->verified.count - 1))
        rules->verified.count--;
    return rule;
}

uint64_t binary_rules_call_target(struct binary_rules *rules, uint64_t pc)
{
    struct code_reader code = reader_of(rules);
    return rules->arch ? call_target_before(&code, pc) : 0;
}

uint64_t binary_rules_find_call(struct binary_rules *rules, uint64_t near, uint64_t callee)
{
    struct code_reader code = reader_of(rules);
    struct found_function from = binary_symbols_find(rules->symbols, near);
    struct found_function to = binary_symbols_find(rules->symbols, callee);
    return rules->arch ? find_call_to(&code, from.start, from.end, to.start, near + 1) : 0;
}

struct frame_size binary_rules_frame_size(struct binary_rules *rules, uint64_t pc,
                                          bool is_return_address)
{
    uint32_t known = map_get(&rules->frame_size_by_pc, pc);
    if (known != MAP_ABSENT || !rules->arch)
        return rules->arch ? rules->frame_sizes.items[known] : (struct frame_size){ 0 };
    struct found_function function = binary_symbols_find(rules->symbols, pc - is_return_address);
    struct code_reader code = reader_of(rules);
    struct frame_size size = frame_size_at(&code, function.start, function.end, pc);
    if (vec_push(&rules->frame_sizes, size) &&
        !map_put(&rules->frame_size_by_pc, pc, (uint32_t)rules->frame_sizes.count - 1))
        rules->frame_sizes.count--;
    return size;
}

bool binary_rules_can_return_to(struct binary_rules *rules, uint64_t pc)
{
    struct code_reader code = reader_of(rules);
    return !rules->arch || follows_call(&code, pc) || signal_frame_rule(&code, pc, rules->pool);
}
