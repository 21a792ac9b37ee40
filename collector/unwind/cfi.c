#include "collector/unwind/cfi.h"

#include <dwarf.h>

static size_t branch_target(const Dwarf_Op *ops, size_t count, size_t branch)
{
    enum { BRANCH_SIZE = 3 };
    uint64_t offset = ops[branch].offset + BRANCH_SIZE + (uint64_t)(int16_t)ops[branch].number;
    size_t target = 0;
    while (target < count && ops[target].offset != offset)
        target++;
    return target;
}

static bool add_expression(struct rule_draft *draft, struct register_rule *rule,
                           const Dwarf_Op *ops, size_t count)
{
    if (count > (size_t)(MAX_OPERATIONS - draft->operation_count))
        return false;
    rule->offset = draft->operation_count;
    rule->operation_count = (uint16_t)count;
    for (size_t i = 0; i < count; i++) {
        bool branches = ops[i].atom == DW_OP_skip || ops[i].atom == DW_OP_bra;
        draft->operations[draft->operation_count++] = (struct operation){
            ops[i].atom, branches ? branch_target(ops, count, i) : ops[i].number, ops[i].number2
        };
    }
    return true;
}

static bool add_cfa(struct rule_draft *draft, Dwarf_Frame *frame, const struct arch *arch)
{
    Dwarf_Op *ops;
    size_t count;
    if (dwarf_frame_cfa(frame, &ops, &count) != 0 || count == 0)
        return false;
    if (count == 1 && ops[0].atom == DW_OP_bregx) {
        draft->cfa = (struct register_rule){ .number = (uint8_t)ops[0].number,
                                             .recovery = VALUE_AT_OFFSET,
                                             .offset = (int32_t)ops[0].number2 };
        return ops[0].number < arch->register_count;
    }
    draft->cfa.recovery = VALUE_OF_EXPRESSION;
    return add_expression(draft, &draft->cfa, ops, count);
}

/* libdw returns every kind of rule as an expression. This converts the common kinds back. */
static bool add_register(struct rule_draft *draft, uint8_t number, const Dwarf_Op *ops,
                         size_t count, const struct arch *arch)
{
    bool is_value = ops[count - 1].atom == DW_OP_stack_value;
    count -= is_value;
    if (count == 1 && ops[0].atom == DW_OP_regx) {
        draft_register(draft, number, IN_REGISTER, (int32_t)ops[0].number);
        return ops[0].number < arch->register_count;
    }
    if (ops[0].atom == DW_OP_call_frame_cfa &&
        (count == 1 || (count == 2 && ops[1].atom == DW_OP_plus_uconst))) {
        int32_t offset = count == 2 ? (int32_t)ops[1].number : 0;
        if (number != arch->sp || !is_value || offset != 0) /* the unwinder does that anyway */
            draft_register(draft, number, is_value ? VALUE_AT_OFFSET : SAVED_AT_OFFSET, offset);
        return true;
    }
    draft_register(draft, number, is_value ? VALUE_OF_EXPRESSION : SAVED_AT_EXPRESSION, 0);
    return add_expression(draft, &draft->registers[draft->register_count - 1], ops, count);
}

const struct rule *cfi_rule(Dwarf_CFI *cfi, uint64_t address, uint64_t *since,
                            const struct arch *arch, struct interner *pool)
{
    SCOPED(free_pointer) Dwarf_Frame *frame = NULL;
    if (!cfi || dwarf_cfi_addrframe(cfi, address, &frame) != 0)
        return NULL;
    bool is_signal_frame = false;
    int return_register = dwarf_frame_info(frame, since, NULL, &is_signal_frame);
    if (return_register < 0 || return_register >= arch->register_count)
        return &rule_none;

    struct rule_draft draft;
    draft_begin(&draft, RULE_EXACT, arch, arch->sp, 0);
    draft.flags = is_signal_frame ? RULE_SIGNAL_FRAME : 0;
    draft.return_register = (uint16_t)return_register;
    bool usable = add_cfa(&draft, frame, arch);
    for (uint8_t number = 0; number < arch->register_count; number++) {
        Dwarf_Op storage[3], *ops;
        size_t count;
        if (dwarf_frame_register(frame, number, storage, &ops, &count) != 0)
            return &rule_none;
        /* "Undefined" is trusted only for the return address. libdw's defaults for x86-64 also say
         * it of rbx, although a function that does not mention rbx leaves it unchanged. */
        if (count == 0 && ops && number == return_register)
            return &rule_root;
        if (count > 0)
            usable = usable && add_register(&draft, number, ops, count, arch);
    }
    return usable ? rule_intern(pool, arch, &draft) : &rule_none;
}
