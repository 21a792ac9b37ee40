#include "collector/unwind/code_analysis.h"

#include "collector/unwind/instruction.h"

#include <dwarf.h>
#include <string.h>

enum { MAX_STEPS = 4000, MAX_JIT_STEPS = 48, MAX_ENDING_STEPS = 64 };
enum { WINDOW_SIZE = 512, MAX_FRAME_SIZE = 1 << 28 };

/* Enough for a saved stack pointer that leads to a saved frame pointer. */
enum { MAX_LOADS = 2 };

/* An address on the stack. It is relative to a register's value at the start of the analysis or,
 * from FROM_LOAD on, to the word at one of its path's `loads`. */
struct stack_address {
    enum place_base { FROM_SP, FROM_FP, NOWHERE, FROM_LOAD } base;
    int64_t offset;
};

struct tracked_value {
    enum { ORIGINAL, LOADED, POINTING, CHANGED } state;
    struct stack_address place; /* that it was loaded from, or points at */
    struct stack_address saved; /* where the original was put along this path */
};

struct path {
    uint64_t pc;
    struct stack_address sp, highest_call, highest_push;
    struct stack_address last_store;
    bool just_restored_fp;
    bool replaced_top; /* it popped or overwrote the word that was on top of the stack */
    struct tracked_value values[TRACK_COUNT];
    struct stack_address loads[MAX_LOADS];
    size_t load_count;
};

struct analyzer {
    const struct code_reader *code;
    VEC(struct path) paths; /* breadth first, so that the shortest proof is the one used */
    size_t next_path, steps_left;
    struct map seen;
    uint64_t window_start;
    size_t window_size;
    uint8_t window[WINDOW_SIZE];
};

static void free_analyzer(struct analyzer *analyzer)
{
    vec_free(&analyzer->paths);
    map_free(&analyzer->seen);
}

static bool decode(const struct arch *arch, struct instruction *instruction, const uint8_t *bytes,
                   size_t size, uint64_t address)
{
    *instruction = (struct instruction){ 0 };
    return arch == &arch_aarch64 ? decode_aarch64(instruction, bytes, size, address)
                                 : decode_x86(instruction, arch, bytes, size, address);
}

static bool decode_at(struct analyzer *analyzer, uint64_t pc, struct instruction *instruction)
{
    uint64_t offset = pc - analyzer->window_start;
    if (offset >= analyzer->window_size ||
        analyzer->window_size - offset < MAX_INSTRUCTION_LENGTH) {
        analyzer->window_start = pc;
        analyzer->window_size =
            analyzer->code->read(analyzer->code->context, pc, analyzer->window, WINDOW_SIZE);
        offset = 0;
    }
    return decode(analyzer->code->arch, instruction, analyzer->window + offset,
                  analyzer->window_size - offset, pc);
}

static void follow(struct analyzer *analyzer, const struct path *path, uint64_t pc)
{
    if (map_get(&analyzer->seen, pc) == MAP_ABSENT && map_put(&analyzer->seen, pc, 0) &&
        vec_push(&analyzer->paths, *path))
        vec_last(&analyzer->paths).pc = pc;
}

static void begin(struct analyzer *analyzer, uint64_t pc, bool after_call)
{
    const struct stack_address nowhere = { NOWHERE, 0 }, top = { FROM_SP, 0 };
    struct path path = { .pc = pc,
                         .sp = top,
                         .highest_call = after_call ? top : nowhere,
                         .highest_push = nowhere,
                         .last_store = nowhere };
    path.values[TRACK_FP] = path.values[TRACK_LINK] =
        (struct tracked_value){ ORIGINAL, nowhere, nowhere };
    path.values[TRACK_LINK].state = after_call ? CHANGED : ORIGINAL;
    follow(analyzer, &path, pc);
}

static bool next_path(struct analyzer *analyzer, struct path *path)
{
    if (analyzer->next_path == analyzer->paths.count || analyzer->steps_left-- == 0)
        return false;
    *path = analyzer->paths.items[analyzer->next_path++];
    return true;
}

static struct stack_address moved(struct stack_address place, int64_t distance)
{
    return (struct stack_address){ place.base, place.offset + distance };
}

static bool same_place(struct stack_address a, struct stack_address b)
{
    return a.base != NOWHERE && a.base == b.base && a.offset == b.offset;
}

static bool is_at_or_below(struct stack_address place, struct stack_address limit)
{
    return place.base == limit.base && place.offset <= limit.offset;
}

/* Returns where the word at `slot` points. A word that the path writes later cannot be read. */
static struct stack_address pointed_at(struct path *path, struct stack_address slot)
{
    if (slot.base == NOWHERE || slot.offset < 0 || is_at_or_below(slot, path->highest_push) ||
        path->load_count == MAX_LOADS)
        return (struct stack_address){ NOWHERE, 0 };
    path->loads[path->load_count] = slot;
    return (struct stack_address){ (enum place_base)(FROM_LOAD + path->load_count++), 0 };
}

static struct stack_address place_of_fp(struct path *path)
{
    const struct tracked_value *fp = &path->values[TRACK_FP];
    if (fp->state == LOADED)
        return pointed_at(path, fp->place);
    return fp->state == POINTING
               ? fp->place
               : (struct stack_address){ fp->state == ORIGINAL ? FROM_FP : NOWHERE, 0 };
}

static void apply_transfer(struct tracked_value *value, enum transfer kind,
                           struct stack_address place)
{
    if (kind == TRANSFER_SAVE && value->state == ORIGINAL && value->saved.base == NOWHERE) {
        value->saved = place;
    } else if (kind == TRANSFER_RESTORE) {
        value->state = same_place(place, value->saved) ? ORIGINAL
                       : place.base == NOWHERE         ? CHANGED
                                                       : LOADED;
        value->place = place;
    } else if (kind == TRANSFER_OVERWRITE) {
        value->state = CHANGED;
    }
}

static void apply_store(struct path *path, const struct instruction *instruction)
{
    const struct tracked_value *fp = &path->values[TRACK_FP];
    if (instruction->store_from_fp && fp->state != POINTING && fp->state != ORIGINAL)
        return;
    struct stack_address base = instruction->store_from_fp ? place_of_fp(path) : path->sp;
    path->last_store = moved(base, instruction->store_offset);
    path->replaced_top |= same_place(path->last_store, (struct stack_address){ FROM_SP, 0 });
}

static void apply(struct path *path, const struct instruction *instruction)
{
    struct tracked_value *fp = &path->values[TRACK_FP];
    if (instruction->stores)
        apply_store(path, instruction);
    if (instruction->sp_from_fp)
        path->sp = place_of_fp(path);
    path->sp.offset += instruction->sp_change_before;
    for (size_t i = 0; i < TRACK_COUNT; i++)
        apply_transfer(&path->values[i], instruction->transfers[i].kind,
                       moved(path->sp, instruction->transfers[i].offset));
    if (instruction->pushes && !is_at_or_below(path->sp, path->highest_push))
        path->highest_push = path->sp;
    if (instruction->fp_from_sp) {
        fp->state = path->sp.base == NOWHERE ? CHANGED : POINTING;
        fp->place = moved(path->sp, instruction->fp_offset);
    }
    path->sp.offset += instruction->sp_change_after;
    if (instruction->sp_lost)
        path->sp = instruction->sp_reloaded
                       ? pointed_at(path, moved(path->sp, instruction->sp_slot))
                       : (struct stack_address){ NOWHERE, 0 };
    path->just_restored_fp =
        instruction->transfers[TRACK_FP].kind == TRANSFER_RESTORE && instruction->sp_change_after;
    path->replaced_top |= path->sp.base == FROM_SP && path->sp.offset > 0;
    if (instruction->flow == FLOW_CALL) {
        path->values[TRACK_LINK].state = CHANGED;
        if (path->sp.base != NOWHERE && !is_at_or_below(path->sp, path->highest_call))
            path->highest_call = path->sp;
    }
}

static void advance(struct analyzer *analyzer, struct path *path,
                    const struct instruction *instruction)
{
    apply(path, instruction);
    enum flow flow = instruction->flow;
    if (flow == FLOW_NEXT || flow == FLOW_CALL || flow == FLOW_BRANCH)
        follow(analyzer, path, path->pc + instruction->length);
    if (flow == FLOW_JUMP || flow == FLOW_BRANCH)
        follow(analyzer, path, instruction->target);
}

static void draft_address(struct rule_draft *draft, const struct arch *arch,
                          const struct stack_address *loads, struct stack_address place)
{
    uint64_t code = DW_OP_plus_uconst;
    if (place.base >= FROM_LOAD) {
        draft_address(draft, arch, loads, loads[place.base - FROM_LOAD]);
        draft->operations[draft->operation_count++] = (struct operation){ DW_OP_deref };
    } else {
        code = DW_OP_breg0 + (place.base == FROM_SP ? arch->sp : arch->fp);
    }
    draft->operations[draft->operation_count++] =
        (struct operation){ code, (uint64_t)place.offset };
}

/* `values` says where the caller's registers are: still in place, or LOADED from the frame. */
static const struct rule *make_rule(const struct arch *arch, struct stack_address cfa,
                                    const struct tracked_value *values,
                                    const struct stack_address *loads, struct interner *pool)
{
    if (cfa.base == NOWHERE || cfa.offset < (arch_has_link_register(arch) ? 0 : arch->word_size) ||
        cfa.offset > MAX_FRAME_SIZE)
        return NULL;
    struct rule_draft draft;
    draft_begin(&draft, RULE_INFERRED, arch, cfa.base == FROM_SP ? arch->sp : arch->fp,
                (int32_t)cfa.offset);
    if (cfa.base >= FROM_LOAD) {
        draft_address(&draft, arch, loads, cfa);
        draft.cfa = (struct register_rule){ .recovery = VALUE_OF_EXPRESSION,
                                            .operation_count = draft.operation_count };
    }
    for (size_t i = 0; i < TRACK_COUNT; i++) {
        const struct tracked_value *value = &values[i];
        uint8_t number = i == TRACK_FP ? arch->fp : arch->return_address;
        if (i == TRACK_LINK && !arch_has_link_register(arch))
            draft_register(&draft, number, SAVED_AT_OFFSET, -arch->word_size);
        else if (value->state == LOADED && value->place.base == cfa.base)
            draft_register(&draft, number, SAVED_AT_OFFSET,
                           (int32_t)(value->place.offset - cfa.offset));
        else if (value->state != ORIGINAL)
            return NULL;
    }
    return rule_intern(pool, arch, &draft);
}

/* `top` is the stack pointer as the function's return would find it. */
static const struct rule *rule_at_return(const struct arch *arch, const struct path *path,
                                         struct stack_address top, struct interner *pool)
{
    /* If a call has no frame around it, it never returned and the path ran into another function.
     * Also, a return address that the path writes later cannot be read. */
    if (is_at_or_below(top, path->highest_call) || is_at_or_below(top, path->highest_push) ||
        (same_place(top, path->last_store) && !arch_has_link_register(arch)))
        return NULL;
    return make_rule(arch, moved(top, arch_has_link_register(arch) ? 0 : arch->word_size),
                     path->values, path->loads, pool);
}

/* In `push rbp; mov rbp, rsp` the return address is next to the pushed word. */
static bool begins_x86_frame(const struct code_reader *code, const struct path *path,
                             const struct instruction *instruction)
{
    enum { PUSH_RBP = 0x55 };
    uint8_t before = 0;
    return instruction->fp_from_sp && instruction->fp_offset == 0 &&
           !arch_has_link_register(code->arch) &&
           code->read(code->context, path->pc - 1, &before, 1) && before == PUSH_RBP;
}

/* The first entry of an x86-64 PLT pushes a word from the GOT and jumps to the dynamic loader,
 * which pops that word and the one that the stub pushed. lld writes no CFI for a PLT. */
static bool enters_lazy_binding(const struct code_reader *code, uint64_t pc)
{
    enum { PUSH_LENGTH = 6 };
    uint8_t bytes[PUSH_LENGTH + 2];
    return code->arch == &arch_x86_64 &&
           code->read(code->context, pc - PUSH_LENGTH, bytes, sizeof bytes) == sizeof bytes &&
           memcmp(bytes, "\xff\x35", 2) == 0 && memcmp(bytes + PUSH_LENGTH, "\xff\x25", 2) == 0;
}

const struct rule *analyze_to_return(const struct code_reader *code, uint64_t pc,
                                     enum analysis_start start, struct interner *pool)
{
    bool is_jit = start == ANALYZE_JIT;
    SCOPED(free_analyzer)
    struct analyzer analyzer = { code, .steps_left = is_jit ? MAX_JIT_STEPS : MAX_STEPS };
    begin(&analyzer, pc, start == ANALYZE_AFTER_CALL);
    const struct rule *rule = NULL;
    for (struct path path; !rule && next_path(&analyzer, &path);) {
        struct instruction instruction;
        if (!decode_at(&analyzer, path.pc, &instruction))
            continue;
        /* A jump through a register straight after the frame is popped is a tail call. */
        bool is_tail_call = !is_jit && instruction.flow == FLOW_UNKNOWN && !instruction.trap &&
                            path.just_restored_fp;
        if (instruction.flow == FLOW_RETURN && enters_lazy_binding(code, path.pc))
            rule = rule_at_return(code->arch, &path, moved(path.sp, 16), pool);
        else if (instruction.flow == FLOW_RETURN || is_tail_call)
            rule = rule_at_return(code->arch, &path, path.sp, pool);
        else if (is_jit && begins_x86_frame(code, &path, &instruction))
            rule = rule_at_return(code->arch, &path, moved(path.sp, code->arch->word_size), pool);
        else if (!is_jit || instruction.flow != FLOW_CALL)
            advance(&analyzer, &path, &instruction);
    }
    return rule;
}

/* The path's addresses are relative to the entry, and a rule's must be relative to the current
 * registers. */
static const struct rule *rule_since_entry(const struct arch *arch, const struct path *path,
                                           struct interner *pool)
{
    const struct tracked_value *fp = &path->values[TRACK_FP];
    struct stack_address anchor = fp->state == POINTING ? fp->place : path->sp;
    if (anchor.base != FROM_SP)
        return NULL;
    struct stack_address entry = { fp->state == POINTING ? FROM_FP : FROM_SP, -anchor.offset };
    struct tracked_value values[TRACK_COUNT];
    for (size_t i = 0; i < TRACK_COUNT; i++) {
        values[i] = path->values[i];
        if (values[i].state != ORIGINAL) {
            values[i].state = values[i].saved.base == FROM_SP ? LOADED : CHANGED;
            values[i].place = moved(entry, values[i].saved.offset);
        }
    }
    return make_rule(arch, moved(entry, arch_has_link_register(arch) ? 0 : arch->word_size), values,
                     path->loads, pool);
}

/* The shortest path from the entry to `pc`. If there is none, its pc is 0. */
static struct path path_from_entry(const struct code_reader *code, uint64_t entry, uint64_t end,
                                   uint64_t pc)
{
    SCOPED(free_analyzer) struct analyzer analyzer = { code, .steps_left = MAX_STEPS };
    begin(&analyzer, entry, false);
    struct path path, framed = { 0 };
    while (next_path(&analyzer, &path)) {
        if (path.pc == pc)
            return path;
        const struct tracked_value *fp = &path.values[TRACK_FP];
        if (!framed.pc && fp->state == POINTING && same_place(fp->place, fp->saved) &&
            fp->place.offset == -code->arch->word_size)
            framed = path;
        struct instruction instruction;
        if (path.pc - entry < end - entry && decode_at(&analyzer, path.pc, &instruction))
            advance(&analyzer, &path, &instruction);
    }
    /* Only a jump table leads there, but a function that opens with a frame pointer keeps it. */
    return framed;
}

const struct rule *analyze_from_entry(const struct code_reader *code, uint64_t entry, uint64_t end,
                                      uint64_t pc, struct interner *pool)
{
    struct path path = path_from_entry(code, entry, end, pc);
    return path.pc ? rule_since_entry(code->arch, &path, pool) : NULL;
}

const struct rule *analyze_return_address(const struct code_reader *code, uint64_t entry,
                                          uint64_t end, uint64_t pc, bool *is_replaced,
                                          struct interner *pool)
{
    struct path path = path_from_entry(code, entry, end, pc);
    *is_replaced = path.replaced_top && !arch_has_link_register(code->arch);
    return path.pc && !*is_replaced ? rule_since_entry(code->arch, &path, pool) : NULL;
}

enum ending analyze_ending(const struct code_reader *code, uint64_t start, uint64_t end,
                           uint64_t pc)
{
    SCOPED(free_analyzer) struct analyzer analyzer = { code, .steps_left = MAX_ENDING_STEPS };
    begin(&analyzer, pc, false);
    bool halts = false;
    for (struct path path; next_path(&analyzer, &path);) {
        struct instruction instruction;
        if (path.pc == end && path.highest_call.base != NOWHERE)
            continue; /* the function ends with a call that does not return */
        if (path.pc - start >= end - start || !decode_at(&analyzer, path.pc, &instruction) ||
            instruction.flow == FLOW_RETURN ||
            (instruction.flow == FLOW_UNKNOWN && !instruction.trap))
            return ENDING_MAY_RETURN;
        halts |= instruction.trap == TRAP_HALT;
        advance(&analyzer, &path, &instruction);
    }
    if (analyzer.next_path < analyzer.paths.count)
        return ENDING_MAY_RETURN;
    return halts ? ENDING_HALTS : ENDING_NEVER_RETURNS;
}

bool changes_stack_before(const struct code_reader *code, uint64_t *checked, uint64_t pc)
{
    struct analyzer analyzer = { code };
    struct instruction next;
    for (; *checked < pc && decode_at(&analyzer, *checked, &next); *checked += next.length)
        if (next.sp_change_before || next.sp_change_after || next.sp_lost || next.sp_from_fp ||
            (next.stores && !next.store_from_fp && next.store_offset == 0))
            return true;
    return false;
}

bool runs_straight_to(const struct code_reader *code, uint64_t start, uint64_t pc)
{
    struct analyzer analyzer = { code };
    struct instruction instruction;
    for (; start < pc && decode_at(&analyzer, start, &instruction); start += instruction.length) {
        enum flow flow = instruction.flow;
        if (flow != FLOW_NEXT && flow != FLOW_CALL && flow != FLOW_BRANCH)
            return false;
        /* 32-bit code calls its next instruction, but only to find its own address. */
        uint64_t min_entry = start + instruction.length + (code->arch == &arch_i386);
        if (flow == FLOW_CALL && instruction.target >= min_entry && instruction.target <= pc)
            return false;
    }
    return true;
}

bool follows_call(const struct code_reader *code, uint64_t pc)
{
    uint8_t bytes[8];
    size_t size = code->arch == &arch_aarch64 ? 4 : sizeof bytes;
    if (code->read(code->context, pc - size, bytes, size) != size)
        return true;
    struct instruction instruction;
    if (code->arch != &arch_aarch64)
        return x86_ends_with_call(bytes + size, size);
    return decode(code->arch, &instruction, bytes, size, pc - size) &&
           instruction.flow == FLOW_CALL;
}
