/* HotSpot's interpreter: generated code that keeps a frame pointer, and whose frames hold their
 * Method and the address of their current bytecode. */
#pragma once

#include "collector/runtimes/jvm/methods.h"

/* A piece that begins a method, as offsets into the code. */
struct method_entry {
    size_t start, end;
};

/* Zero-initialise it, and set `methods`. */
struct interpreter {
    struct methods *methods;
    uint64_t start;
    struct buffer code; /* a copy, since it never changes; empty until it is loaded */
    VEC(struct method_entry) entries;
};

void interpreter_free(struct interpreter *interpreter);
/* Call it once the interpreter has run. It does nothing the second time. */
void interpreter_load(struct interpreter *interpreter);

static inline bool interpreter_contains(const struct interpreter *interpreter, uint64_t address)
{
    return address - interpreter->start < interpreter->code.size;
}

enum interpreter_phase {
    PHASE_RUNNING,
    PHASE_ENTERING, /* the frame does not hold its method yet */
    PHASE_LEFT,     /* the frame is gone, so the time counts toward the caller */
};

struct interpreter_site {
    const struct rule *rule;
    enum interpreter_phase phase;
};

/* The interpreter must contain the address. */
struct interpreter_site interpreter_site(const struct interpreter *interpreter, uint64_t pc);
/* Returns the method and line of one of the stack's frames, or 0 if they cannot be read. */
location_id interpreter_location(const struct interpreter *interpreter,
                                 const struct native_stack *stack, size_t index,
                                 enum interpreter_phase phase);
