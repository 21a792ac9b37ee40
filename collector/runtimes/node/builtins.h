/* The names and bounds of V8's builtins, for a binary whose symbol table has been stripped. They
 * come from V8's own tables, which exported functions lead to up to Node 22, on x86-64. */
#pragma once

#include "collector/runtimes/reader/reader.h"

struct v8_builtin {
    uint64_t start, end;
    uint64_t name;        /* its address */
    location_id location; /* 0 until it is needed */
};

/* Zero-initialised means that the tables have not been read. */
struct v8_builtins {
    VEC(struct v8_builtin) all;
    uint32_t attempts;
    VEC(const struct rule *) rules;
    struct map rule_by_site;
};

/* Returns false if no builtin is known at this address of the binary. */
bool v8_builtins_find(struct v8_builtins *builtins, struct reader_context *context,
                      const export_tables *exports, uint64_t pc, bool is_return_address,
                      struct code_site *site);
void v8_builtins_free(struct v8_builtins *builtins);

const struct rule *v8_builtin_rule(const struct rule_request *request);
