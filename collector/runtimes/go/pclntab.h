/* Reads pclntab, the table that Go's runtime needs for its own tracebacks, and that stripping
 * therefore keeps. It has each function's name, lines and frame size. Supports Go 1.18 and
 * later. */
#pragma once

#include "collector/symbols/elf/elf_file.h"

/* It points into the file, which must stay open. */
struct go_table {
    struct cursor names, units, files, values, functions;
    uint64_t text_start, function_count;
    uint8_t instruction_size;
    bool has_start_lines;
};

/* `text_symbol` is the address of runtime.text, or 0. Returns false if the table is missing,
 * malformed or of an unknown version. */
bool go_table_load(struct go_table *table, const struct elf_file *file, uint64_t text_symbol);

struct go_function {
    const char *name, *file;
    uint64_t start, end; /* of the function, with the padding after it */
    int32_t line, declaration_line;
    int32_t frame_size;   /* how far the stack pointer is below its value on entry */
    bool is_outermost;    /* the runtime's tracebacks end here */
    bool switches_stacks; /* so the frame size may not be of the stack in use */
};

bool go_table_find(const struct go_table *table, uint64_t address, struct go_function *info);
