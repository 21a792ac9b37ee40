#include "collector/runtimes/node/baseline.h"

#include "core/base/cursor.h"

/* V8 stopped exporting its table in version 13. Each text has a digit for each opcode: the size of
 * the instruction, and how many of its operands a prefix widens. */
static const struct {
    int32_t version;
    const char *sizes, *widened;
} known_sizes[] = {
    { 1306,
      "11111234556212111112444222232221112333424224442444344353344454533333333333333333"
      "33333332222112222455456534555644553333333331222115412414342333311142222222222422"
      "222222222244235211112112454412211111111111111111",
      "00000123423101000001333111121110000222313113331333133242233333322222222222222222"
      "22222221111001111344345423442322442222222220111002201202221222200031111111111311"
      "111111111133124100001001343301100000000000000000" },
    { 1406,
      "11111234556212111112444222232221112333424224442444344353344454533333333333334333"
      "33333333322221122224554565345556445534444443312221154124143423333311142222222222"
      "4222222222222442352511112112454412211111111111111111",
      "00000123423101000001333111121110000222313113331333133242233333322222222222222222"
      "22222222211110011113443454234423224421111112201110022012022212222200031111111111"
      "3111111111111331241400001001343301000000000000000000" },
};

void v8_bytecode_sizes_read(struct v8_bytecode_sizes *sizes, const struct v8_heap *heap,
                            const export_tables *exports)
{
    struct memory *memory = heap->context->memory;
    struct exported_symbol table =
        exports_find(exports, memory, "_ZN2v88internal11interpreter9Bytecodes14kBytecodeSizesE");
    size_t count = table.size / V8_OPERAND_SCALES;
    for (size_t scale = 0; scale < V8_OPERAND_SCALES && count <= V8_OPCODES; scale++)
        memory_read(memory, table.address + scale * count, sizes->by_scale[scale], count);
    for (size_t i = 0; i < COUNT_OF(known_sizes) && !count; i++) {
        if (known_sizes[i].version != heap->layout.version)
            continue;
        for (size_t opcode = 0; known_sizes[i].sizes[opcode]; opcode++) {
            int size = known_sizes[i].sizes[opcode] - '0';
            int widened = known_sizes[i].widened[opcode] - '0';
            for (size_t scale = 0; scale < V8_OPERAND_SCALES; scale++)
                sizes->by_scale[scale][opcode] = (uint8_t)(size + widened * ((1 << scale) - 1));
        }
    }
}

/* Returns false at an unknown opcode. The first two opcodes are the prefixes. */
static bool skip_instruction(struct cursor *bytecode, const struct v8_bytecode_sizes *sizes)
{
    uint8_t opcode = cursor_u8(bytecode);
    size_t scale = opcode < V8_OPERAND_SCALES - 1 ? opcode + 1u : 0;
    if (scale)
        opcode = cursor_u8(bytecode);
    uint8_t size = sizes->by_scale[scale][opcode];
    return size && cursor_bytes(bytecode, size - 1u);
}

/* The table has the length of the prologue, and then that of each instruction's machine code. */
bool v8_baseline_spans(v8_spans *spans, const struct v8_bytecode_sizes *sizes,
                       const struct buffer *table, const struct buffer *bytecode)
{
    struct cursor lengths = cursor_over(table->data, table->size);
    struct cursor instructions = cursor_over(bytecode->data, bytecode->size);
    uint64_t start = cursor_varint(&lengths);
    bool is_sound = true;
    while (is_sound && cursor_left(&instructions)) {
        if (!vec_push(spans, (struct v8_span){ start, (uint32_t)instructions.pos }))
            return false;
        start += cursor_varint(&lengths);
        is_sound = skip_instruction(&instructions, sizes) && !lengths.overrun;
    }
    if (!is_sound || cursor_left(&lengths))
        vec_free(spans);
    return true;
}
