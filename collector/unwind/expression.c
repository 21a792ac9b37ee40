#include "collector/unwind/expression.h"

#include <dwarf.h>

enum { STACK_DEPTH = 32, MAX_STEPS = 1000 };

struct evaluator {
    uint64_t values[STACK_DEPTH];
    size_t depth;
    enum evaluation outcome;
};

static void push(struct evaluator *e, uint64_t value)
{
    if (e->depth < STACK_DEPTH)
        e->values[e->depth++] = value;
    else
        e->outcome = NOT_EVALUABLE;
}

static uint64_t peek(struct evaluator *e, uint64_t from_top)
{
    if (from_top < e->depth)
        return e->values[e->depth - 1 - from_top];
    e->outcome = NOT_EVALUABLE;
    return 0;
}

static uint64_t pop(struct evaluator *e)
{
    uint64_t value = peek(e, 0);
    e->depth -= e->depth > 0;
    return value;
}

static bool combine(uint64_t code, uint64_t a, uint64_t b, uint64_t *result)
{
    int64_t signed_a = (int64_t)a, signed_b = (int64_t)b;
    /* clang-format off */
    switch (code) {
    case DW_OP_plus: *result = a + b; return true;
    case DW_OP_minus: *result = a - b; return true;
    case DW_OP_mul: *result = a * b; return true;
    case DW_OP_and: *result = a & b; return true;
    case DW_OP_or: *result = a | b; return true;
    case DW_OP_xor: *result = a ^ b; return true;
    case DW_OP_shl: *result = b < 64 ? a << b : 0; return true;
    case DW_OP_shr: *result = b < 64 ? a >> b : 0; return true;
    case DW_OP_shra: *result = (uint64_t)(signed_a >> MIN(b, 63)); return true;
    case DW_OP_eq: *result = a == b; return true;
    case DW_OP_ne: *result = a != b; return true;
    case DW_OP_lt: *result = signed_a < signed_b; return true;
    case DW_OP_le: *result = signed_a <= signed_b; return true;
    case DW_OP_gt: *result = signed_a > signed_b; return true;
    case DW_OP_ge: *result = signed_a >= signed_b; return true;
    case DW_OP_mod: *result = b ? a % b : 0; return b != 0;
    case DW_OP_div: *result = signed_b > 0 ? (uint64_t)(signed_a / signed_b) : 0; return signed_b > 0;
    default: return false;
    }
    /* clang-format on */
}

static void push_register(struct evaluator *e, const struct registers *registers, uint64_t number,
                          uint64_t offset)
{
    if (register_known(registers, number))
        push(e, registers->values[number] + offset);
    else
        e->outcome = NOT_EVALUABLE;
}

static void dereference(struct evaluator *e, const struct stack_copy *stack, uint64_t width)
{
    uint64_t address = pop(e), value;
    if (e->outcome != EVALUATED || width == 0 || width > sizeof value)
        e->outcome = NOT_EVALUABLE;
    else if (stack_read(stack, address, width, &value))
        push(e, value);
    else
        e->outcome = NEEDS_MORE_STACK;
}

static void apply(struct evaluator *e, const struct operation *op,
                  const struct expression_inputs *inputs)
{
    uint64_t code = op->code;
    if (code >= DW_OP_lit0 && code <= DW_OP_lit31) {
        push(e, code - DW_OP_lit0);
    } else if (code >= DW_OP_const1u && code <= DW_OP_consts) {
        push(e, op->operand);
    } else if (code >= DW_OP_breg0 && code <= DW_OP_breg31) {
        push_register(e, inputs->registers, code - DW_OP_breg0, op->operand);
    } else if (code == DW_OP_bregx) {
        push_register(e, inputs->registers, op->operand, op->second_operand);
    } else if (code == DW_OP_call_frame_cfa) {
        push(e, inputs->cfa);
    } else if (code == DW_OP_deref || code == DW_OP_deref_size) {
        dereference(e, inputs->stack, code == DW_OP_deref ? inputs->word_size : op->operand);
    } else if (code == DW_OP_plus_uconst) {
        push(e, pop(e) + op->operand);
    } else if (code == DW_OP_dup || code == DW_OP_over || code == DW_OP_pick) {
        push(e, peek(e, code == DW_OP_pick ? op->operand : code == DW_OP_over));
    } else if (code == DW_OP_drop) {
        pop(e);
    } else if (code == DW_OP_neg || code == DW_OP_not) {
        push(e, ~pop(e) + (code == DW_OP_neg));
    } else if (code != DW_OP_nop) {
        uint64_t b = pop(e), a = pop(e), result = a;
        if (code == DW_OP_swap)
            push(e, b);
        else if (!combine(code, a, b, &result))
            e->outcome = NOT_EVALUABLE;
        push(e, result);
    }
}

enum evaluation expression_evaluate(const struct operation *operations, size_t count,
                                    const struct expression_inputs *inputs, uint64_t *result)
{
    struct evaluator e = { .outcome = EVALUATED };
    for (size_t next = 0, steps = 0; next < count; steps++) {
        const struct operation *op = &operations[next++];
        if (op->code != DW_OP_skip && op->code != DW_OP_bra)
            apply(&e, op, inputs);
        else if (op->code == DW_OP_skip || pop(&e))
            next = op->operand;
        if (e.outcome != EVALUATED || steps == MAX_STEPS)
            return e.outcome == NEEDS_MORE_STACK ? NEEDS_MORE_STACK : NOT_EVALUABLE;
    }
    *result = pop(&e);
    return e.outcome;
}
