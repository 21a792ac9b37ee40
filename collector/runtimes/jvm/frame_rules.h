/* Unwind rules for HotSpot's generated code on x86-64. Each returns rule_none if it cannot tell. */
#pragma once

#include "collector/runtimes/jvm/blobs.h"
#include "collector/runtimes/jvm/stubs.h"
#include "collector/unwind/instruction.h"

/* DWARF's numbers. Interpreted code is entered with its Method in rbx and its caller's stack
 * pointer in r13, and then keeps the address of the current bytecode in r13. */
enum { RAX = 0, RBX = 3, RBP = 6, RSP = 7, R13 = 13, NO_REGISTER = 0xff };

/* For code that passes control between methods, and has no frame. */
struct handover {
    uint8_t return_register; /* or NO_REGISTER if the return address is on top of the stack, */
    int32_t pushed;          /* apart from this many bytes */
    uint8_t caller_sp;       /* the register that holds it, or NO_REGISTER if it is just above, */
    int32_t pushed_before;   /* apart from this many bytes */
};

const struct rule *handover_rule(const struct reader_context *context, struct handover handover);

/* For the body of a compiled method, wherever it has pushed nothing beyond its frame. */
const struct rule *whole_frame_rule(const struct reader_context *context,
                                    const struct blob_layout *blob);
const struct rule *compiled_method_rule(const struct reader_context *context,
                                        const struct blob_layout *blob, uint64_t pc,
                                        bool is_return_address);
const struct rule *adapter_rule(const struct reader_context *context,
                                const struct blob_layout *blob, uint64_t pc);
/* `stub` is NULL if the blob's stubs are not listed. */
const struct rule *stub_rule(const struct reader_context *context, const struct blob_layout *blob,
                             const struct stub *stub, uint64_t pc, bool is_return_address);

/* A compiled method calls an interpreted one through a stub at its own end, which has no frame. */
bool is_in_call_stub(const struct reader_context *context, const struct blob_layout *blob,
                     uint64_t pc);
bool read_instruction(const struct reader_context *context, uint64_t pc, struct instruction *out);
bool is_after_call(const struct reader_context *context, uint64_t pc);
