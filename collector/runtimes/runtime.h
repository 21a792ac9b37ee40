/* The interface to a language runtime: how to detect it, how to unwind and symbolize its frames,
 * and what to advise. What is known from names alone is in core/runtimes/, which this builds on.
 *
 * To add a runtime, define a struct runtime in a new file or folder and list it in runtime.c. */
#pragma once

#include "collector/symbols/binary_symbols.h"
#include "collector/unwind/code_analysis.h"
#include "core/runtimes/runtime_info.h"

/* A function as a runtime's own tables describe it, at one address. */
struct runtime_function {
    const char *name, *file;
    uint64_t start, end; /* including the padding after it */
    uint32_t line, declaration_line;
    /* The runtime puts addresses in these two kinds of function on stacks, without a call. */
    bool is_outermost;   /* the address marks the root */
    bool is_placeholder; /* the address represents frames that are on another stack */
};

/* The place for which an unwind rule is wanted. */
struct rule_request {
    struct code_reader code;
    struct interner *pool;
    uint64_t pc;
    bool is_return_address;
    uint64_t start, end; /* of the function or block of JIT code; both 0 if unknown */
    const char *name;    /* its symbol or JIT name; "" if unknown */
};

/* How much of a process's sampled JIT code its perf map and jitdump have named. */
enum jit_coverage {
    JIT_NAMED,
    JIT_NO_FILE,
    JIT_PARTLY_NAMED,
    JIT_OLD_FILE, /* written long before the recording */
};

struct runtime_process;
struct runtime_reader;

/* Every member but `info` is optional. */
struct runtime {
    const struct runtime_info *info;

    /* Data for each binary, shared by all processes that map it. */

    /* Returns the data, which free() releases, or NULL if the binary is not this runtime's. Sets
     * `symbols->problem` if the binary's tables are damaged. */
    void *(*load_binary)(struct binary_symbols *symbols);
    /* These two come before the binary's symbols and CFI. Each fails where it does not apply. */
    bool (*find_function)(const void *data, uint64_t address, struct runtime_function *function);
    const struct rule *(*binary_rule)(const void *data, uint64_t address, bool is_return_address,
                                      const struct arch *arch, struct interner *pool);
    /* For a function without CFI, in any binary. Returns NULL unless its symbol is recognised. */
    const struct rule *(*symbol_rule)(const struct rule_request *request);
    /* How to get names for its code in Windows's PE format, which hearth does not read. */
    const char *pe_advice;

    /* An instance for each process (process.h), for runtimes whose info has a `jit_module`. */

    /* Names its functions from the process's memory: see reader/reader.h. Where it succeeds, the
     * rules and advice below are not needed. */
    const struct runtime_reader *reader;
    /* Appends the folders, other than the working one, in which a script's relative path may be.
     * Each ends with a zero byte. */
    void (*source_folders)(const struct runtime_process *process, const char *working_folder,
                           struct buffer *folders);

    size_t state_size; /* of the process's `state`, which starts zeroed */
    /* Returns bits for the process's `options`. It is called for each word of the command line and
     * of these environment variables, whose list ends with NULL. A space ends the word. */
    unsigned (*parse_option)(const char *word);
    const char *const *option_variables;

    /* Returns the rule for JIT code, or NULL for the default: trace the instructions to a return,
     * or else follow the frame pointer. */
    const struct rule *(*jit_rule)(struct runtime_process *process,
                                   const struct rule_request *request);
    /* Whether the frame pointer may be followed where a rule is missing or fails. By default it may
     * once JIT code has been sampled. */
    bool (*keeps_frame_pointers)(const struct runtime_process *process, const struct arch *arch);
    bool has_unaligned_frames; /* they need not be multiples of 16 bytes */
    bool names_stripped_code;  /* its perf map also names functions of its own binary */
    bool names_code_late;      /* its perf map lists only the last code at each address */
    bool (*writes_names_at_exit)(const struct runtime_process *process);

    /* Adds a notice for each flag that a sampled process should have had. */
    void (*advise)(const struct runtime_process *process, enum jit_coverage coverage,
                   struct builder *builder);
};

/* For a process that runs JIT code but is not recognised. It has all the defaults. */
extern const struct runtime unknown_runtime;

/* Detect a process's runtime from a file that it maps, or from a name that it gives its code. Each
 * returns &unknown_runtime if there is no match. */
const struct runtime *runtime_of_file(const char *path);
const struct runtime *runtime_of_jit_name(const char *text);

/* Follows the instructions from the requested place to a return. Returns NULL if that fails. */
const struct rule *rule_request_trace(const struct rule_request *request);

/* What a runtime has loaded for one binary. Zero-initialised means that no runtime claims it. */
struct runtime_binary {
    const struct runtime *runtime;
    void *data;
};

/* The symbols must be loaded, and must outlive the result. */
struct runtime_binary runtime_binary_load(struct binary_symbols *symbols);
void runtime_binary_free(struct runtime_binary *binary);
/* `binary` may be NULL. */
bool runtime_binary_find(const struct runtime_binary *binary, uint64_t address,
                         struct runtime_function *function);
/* Returns NULL if the runtime's tables do not cover the address. */
const struct rule *runtime_binary_rule(const struct runtime_binary *binary, uint64_t address,
                                       bool is_return_address, const struct arch *arch,
                                       struct interner *pool);

/* Each returns the first answer from any runtime, or NULL. */
const struct rule *runtime_symbol_rule(const struct rule_request *request);
const char *runtime_pe_advice(void);
