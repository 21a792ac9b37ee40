/* What hearth knows about each language runtime from names alone: its files, the names that it
 * writes for its JIT code, and advice for its users. This works on any profile, old or imported.
 * What needs a binary or a process is in collector/runtimes/, which builds on this.
 *
 * To add a runtime, define a struct runtime_info in a new file and list it in runtime_info.c. */
#pragma once

#include "core/base/buffer.h"

/* Keys of facts. The first is followed by the path of a perf map or jitdump, and counts the names
 * in it. The second is followed by a runtime's name, for each one that ran. */
#define FACT_JIT_FILE "jit_file:"
#define FACT_RUNTIME "runtime:"

/* The parts of a name from a perf map or jitdump. */
struct jit_name {
    struct buffer name;     /* if empty, the text is shown unchanged */
    struct buffer identity; /* equal for all tiers of one function; if empty, it is the name */
    struct buffer file;     /* a path or a URL */
    uint32_t line;
};

/* Advice that applies if the recorded command line lacks `flag`. */
struct flag_advice {
    const char *flag, *advice;
};

/* What a frame of the runtime's own means to someone who reads the script's functions. */
enum frame_role {
    /* It does work that the script asked for, as a library does. It is shown, with its callees. */
    FRAME_LIBRARY,
    /* It only runs or calls the script's code. It is hidden, and its callees are judged anew. */
    FRAME_INTERPRETER,
};

enum { MAX_FILE_STEMS = 3, LANGUAGE_SHADES = 3 };

/* Every member but the name is optional. */
struct runtime_info {
    const char *name;

    /* Detection. */
    const char *file_stems[MAX_FILE_STEMS];    /* its programs and libraries, without a version */
    bool (*is_own_file)(const char *name);     /* for cases that the stems cannot express */
    const char *jit_module;                    /* the name of the module for its JIT code */
    bool (*is_own_jit_name)(const char *text); /* true only if nothing else writes such a name */
    /* An ELF section that marks binaries whose symbols are neither mangled nor suffixed. */
    const char *plain_symbols_section;

    /* Names. Each returns false, 0 or NULL for a text that is not in this runtime's form, and is
     * described at the function below that calls it. */
    bool (*parse_jit_name)(struct jit_name *out, const char *text);
    const char *(*inline_separator)(const char *text);
    bool (*stable_name)(struct buffer *out, const char *name);
    size_t (*signature_length)(const char *linkage_name);
    bool (*is_regexp)(const char *name, bool is_jit_code);
    bool (*is_snapshot)(const char *event);

    /* Scripts. */
    const char *language;
    unsigned shade;            /* of its frames; web/static/model/runtimes.js has the same */
    const char *script_module; /* for functions read from a process; by default the `jit_module` */
    const char *const *source_suffixes; /* ends with NULL */
    /* Judges a function of the runtime's own modules that a script called, directly or through
     * hidden frames. `name` is NULL if it has none. */
    enum frame_role (*frame_role)(const char *name);
    bool (*is_launcher)(const char *module); /* it only starts the runtime */

    /* Advice. */
    const char *interpreter_notice; /* the kind of the notice that only the interpreter is seen */
    const char *interpreter_advice;
    struct flag_advice for_names, for_frame_pointers;
    const char *own_heap, *own_heap_advice; /* what --heap cannot see of it, and what to use */
    bool (*switches_stacks)(const char *function, const char **advice);
};

extern const struct runtime_info python_info, node_info, dotnet_info, jvm_info, go_info;

enum { MAX_RUNTIME_INFOS = 32 };

/* Ends with NULL. */
extern const struct runtime_info *const runtime_infos[];

/* Whether a module with this name (a file's, without its folder) is part of the runtime. */
bool runtime_has_module(const struct runtime_info *runtime, const char *name);
static inline const char *runtime_script_module(const struct runtime_info *runtime)
{
    return runtime->script_module ? runtime->script_module : runtime->jit_module;
}

/* Each returns NULL if no runtime matches. */
const struct runtime_info *runtime_info_of_module(const char *name);
const struct runtime_info *runtime_info_of_jit_name(const char *text);

/* Splits a name from a perf map or jitdump. `out` must be zeroed. Overloads, and anonymous
 * functions from different places, get different identities. */
void jit_name_parse(struct jit_name *out, const char *text);
void jit_name_free(struct jit_name *name);
/* If the text may list a function and those inlined into it, returns what separates them.
 * Otherwise returns NULL. */
const char *jit_name_inline_separator(const char *text);

/* Appends the name without the parts that a runtime changes from run to run, such as a tier, a
 * line or a lambda's number. Returns false, with nothing appended, if it has none. */
bool runtime_stable_name(struct buffer *out, const char *name);
/* Returns the length of an unmangled linkage name without any result type at its end. */
size_t runtime_signature_length(const char *linkage_name);
/* Whether this names a compiled regular expression, and so contains its pattern. */
bool runtime_name_is_regexp(const char *name, bool is_jit_code);
/* Whether an event that a runtime's own profiler gives this name describes one moment. */
bool runtime_event_is_snapshot(const char *event);

/* Whether a runtime switches stacks in this function. If so, sets *advice to a way to unwind
 * through it, or to NULL if there is none. */
bool runtime_switches_stacks(const char *function, const char **advice);
