#include "collector/code/binary_rules.h"

#include "collector/symbols/jit_names.h"
#include "collector/unwind/assumed_rules.h"
#include "collector/unwind/cfi.h"
#include "collector/unwind/signal_frames.h"

void binary_rules_load(struct binary_rules *rules, struct binary_symbols *symbols,
                       const struct go_table *go, struct interner *pool)
{
    *rules = (struct binary_rules){ symbols, go, pool, arch_for_machine(symbols->file.machine),
                                    dwarf_getcfi_elf(symbols->file.elf) };
}

void binary_rules_free(struct binary_rules *rules)
{
    dwarf_cfi_end(rules->eh_frame);
    dwarf_end(rules->debug_frame_owner);
    map_free(&rules->frame_size_by_pc);
    vec_free(&rules->frame_sizes);
}

static size_t read_code(const void *file, uint64_t address, void *bytes, size_t size)
{
    return elf_file_read(file, address, bytes, size);
}

/* Opening it unpacks all of the file's DWARF, so it waits until .eh_frame has failed. */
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

/* Go runs its scheduler, its collector and C calls on a system stack. From Go 1.21 most functions
 * that switch to it leave a frame pointer into the goroutine's stack; the others are its root. */
static const struct rule *go_rule(struct binary_rules *rules, const struct go_place *place,
                                  bool is_return_address)
{
    const struct arch *arch = rules->arch;
    if (place->is_outermost || strcmp(place->function, "runtime.mcall") == 0 ||
        strcmp(place->function, "runtime.morestack") == 0)
        return &rule_root;
    if (place->switches_stacks && place->frame_size > 0)
        return arch == &arch_x86_64 ? rule_frame_pointer(rules->pool, arch) : &rule_none;
    if (place->switches_stacks && is_return_address)
        return &rule_root;

    bool has_link = arch_has_link_register(arch);
    struct rule_draft draft;
    draft_begin(
        &draft, place->switches_stacks ? RULE_TRACED : RULE_EXACT, arch, arch->sp,
        (int32_t)MIN((int64_t)place->frame_size + (has_link ? 0 : arch->word_size), INT32_MAX));
    if (!has_link || place->frame_size > 0)
        draft_register(&draft, arch->return_address, SAVED_AT_OFFSET,
                       has_link ? -place->frame_size : -arch->word_size);
    if (arch == &arch_x86_64 && place->frame_size > 0) {
        draft_register(&draft, arch->fp, SAVED_AT_OFFSET, -2 * arch->word_size);
        draft.flags = is_return_address ? RULE_FRAME_RECORD : 0;
    }
    return rule_intern(rules->pool, arch, &draft);
}

static const struct rule *traced_rule(struct binary_rules *rules, const struct code_reader *code,
                                      uint64_t pc, bool is_return_address)
{
    enum { ENTRY_CODE_SIZE = 96 };
    uint64_t address = pc - is_return_address;
    struct found_function function = binary_symbols_find(rules->symbols, address);
    if (function.symbol &&
        strncmp(function.symbol->name, V8_BUILTIN_PREFIX, strlen(V8_BUILTIN_PREFIX)) == 0)
        return rule_in_v8_builtin(code, function.start, function.end, pc, is_return_address,
                                  rules->pool);
    const struct rule *rule = trace_to_return(
        code, pc, is_return_address ? TRACE_RETURNED_TO : TRACE_INTERRUPTED, rules->pool);
    if (rule)
        return rule;
    /* The entry points of the dynamic loader and of musl have no CFI to say that they are roots. */
    uint64_t entry = rules->symbols->file.entry;
    bool is_other_function = function.symbol && function.symbol->sized && function.start != entry;
    if (address - entry < ENTRY_CODE_SIZE && !is_other_function)
        return &rule_root;
    if (function.symbol)
        rule = trace_from_entry(code, function.start, function.end, pc, rules->pool);
    return rule ? rule : &rule_none;
}

static const struct rule *rule_at(struct binary_rules *rules, const struct code_reader *code,
                                  uint64_t pc, bool is_return_address)
{
    uint64_t address = pc - is_return_address;
    struct go_place place;
    if (go_table_find(rules->go, address, &place))
        return go_rule(rules, &place, is_return_address);
    const struct rule *rule = cfi_rule(rules->eh_frame, address, rules->arch, rules->pool);
    if (!rule)
        rule = cfi_rule(debug_frame(rules), address, rules->arch, rules->pool);
    return rule ? rule : traced_rule(rules, code, pc, is_return_address);
}

struct chosen_rule binary_rules_choose(struct binary_rules *rules, uint64_t pc,
                                       bool is_return_address)
{
    struct chosen_rule chosen = { &rule_none, pc - is_return_address };
    if (!rules->arch)
        return chosen;
    struct code_reader code = { rules->arch, &rules->symbols->file, read_code };
    chosen.is_planted = is_return_address && !follows_call(&code, pc);
    if (chosen.is_planted) {
        const struct rule *signal = signal_frame_rule(&code, pc, rules->pool);
        /* A coroutine's first function "returns" to the start of the one that cleans up. */
        struct found_function next = binary_symbols_find(rules->symbols, pc);
        if (signal || (next.start == pc && next.end > pc)) {
            const struct rule *own = signal ? signal : rule_at(rules, &code, pc, false);
            return (struct chosen_rule){ own->flags & RULE_SIGNAL_FRAME ? own : &rule_root, pc,
                                         true };
        }
    }
    chosen.rule = rule_at(rules, &code, pc, is_return_address);
    return chosen;
}

struct frame_size binary_rules_frame_size(struct binary_rules *rules, uint64_t pc,
                                          bool is_return_address)
{
    uint32_t known = map_get(&rules->frame_size_by_pc, pc);
    if (known != MAP_ABSENT || !rules->arch)
        return rules->arch ? rules->frame_sizes.items[known] : (struct frame_size){ 0 };
    struct found_function function = binary_symbols_find(rules->symbols, pc - is_return_address);
    struct code_reader code = { rules->arch, &rules->symbols->file, read_code };
    struct frame_size size = frame_size_at(&code, function.start, function.end, pc);
    if (vec_push(&rules->frame_sizes, size) &&
        !map_put(&rules->frame_size_by_pc, pc, (uint32_t)rules->frame_sizes.count - 1))
        rules->frame_sizes.count--;
    return size;
}

bool binary_rules_can_return_to(struct binary_rules *rules, uint64_t pc)
{
    struct code_reader code = { rules->arch, &rules->symbols->file, read_code };
    return !rules->arch || follows_call(&code, pc) || signal_frame_rule(&code, pc, rules->pool);
}
