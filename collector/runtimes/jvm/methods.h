/* Names HotSpot's Method structures, and finds their lines.
 *
 * A Method is freed when its class is unloaded or redefined, and another may take its address. So a
 * name is used for a sample only if it has been checked since that sample was taken. One check
 * serves all samples that were already waiting. */
#pragma once

#include "collector/runtimes/jvm/vm_structs.h"

/* A cached reading is not checked once the process has exited. It still serves for this long. */
enum { TRUSTED_AFTER_EXIT_NS = 1000000000 };

struct method_line {
    uint32_t bci, line;
};

struct java_method {
    uint64_t bytecodes, code_size; /* a native method has none */
    uint64_t stamp;                /* of the fields that are cheap to read again */
    uint64_t read_for;             /* the time of the last sample for which its names were read */
    uint64_t known_since, checked_at;
    bool replaced_another;
    struct frame frame; /* without a line */
    VEC(struct method_line) lines;
};

/* Zero-initialise it, and set `vm`. */
struct methods {
    const struct vm *vm;
    VEC(struct java_method) all;
    struct map index_by_address;
    struct map location_by_line; /* keyed by function and line */
    struct {
        uint64_t address, count; /* of the JVM's counter, if it keeps one */
        uint64_t changed_at, checked_at;
    } unloading;
};

void methods_free(struct methods *methods);

/* Returns the method that had this address at the current sample, or NULL if that is in doubt. The
 * result lasts until the next call. */
const struct java_method *methods_find(struct methods *methods, uint64_t address);

/* A negative bytecode index stands for the method's entry. */
struct frame method_frame(const struct java_method *method, int64_t bci);
location_id methods_location(struct methods *methods, const struct java_method *method,
                             int64_t bci);
