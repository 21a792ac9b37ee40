/* Finds the blob of generated code that contains an address. HotSpot frees blobs and reuses their
 * space, so a blob is checked as a method is: see methods.h. */
#pragma once

#include "collector/runtimes/jvm/vm_structs.h"

enum blob_kind {
    BLOB_METHOD, /* an nmethod: compiled Java, or the wrapper of a native method */
    BLOB_INTERPRETER,
    BLOB_ADAPTERS,       /* they move arguments between interpreted and compiled methods */
    BLOB_METHOD_HANDLES, /* the interpreter's entries for method handles */
    BLOB_DISPATCH,       /* stubs that pick a method and jump to it, without using the stack */
    BLOB_STUBS,
};

/* All places are addresses. */
struct blob_layout {
    uint64_t code, code_end;
    uint64_t frame_complete; /* where the prologue ends */
    uint32_t frame_size;     /* with the return address; 0 if there is no fixed frame */
    /* The rest are for BLOB_METHOD. */
    int32_t original_pc_offset; /* where a deoptimised frame keeps its return address */
    uint64_t method, compile_id;
    uint64_t verified_entry, osr_entry, stubs, deopt_handlers[2];
    uint64_t pcs, pcs_end, scopes, metadata;
};

struct code_blob {
    uint64_t address;
    enum blob_kind kind;
    char name[48];
    struct blob_layout layout;
    uint32_t generation; /* counts the blobs that have had this address */
    uint64_t checked_at; /* 0 once it is known to be gone */
    uint64_t known_since;
    uint64_t doubted_until; /* before this time, other code may have been in its place */
    location_id location;   /* for its user: the method without a line */
};

/* Zero-initialise it, and set `vm`. */
struct blobs {
    const struct vm *vm;
    struct code_heap {
        uint64_t start, end, segment_map;
        unsigned segment_shift;
    } heaps[8];
    size_t heap_count;
    VEC(struct code_blob) all;
    struct map index_by_address;
    uint64_t readable_at; /* when a blob was last read */
};

void blobs_free(struct blobs *blobs);
bool blobs_contains(struct blobs *blobs, uint64_t address);

/* Returns the blob whose code contains the address, or NULL. It lasts until the next call. */
struct code_blob *blobs_find(struct blobs *blobs, uint64_t address);
/* Returns whether a blob that was found earlier was still there at the current sample. */
bool blobs_check(struct blobs *blobs, struct code_blob *blob);
