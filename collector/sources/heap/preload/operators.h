/* The forms of C++'s new and delete that the library stands in front of. */
#pragma once

#include "collector/sources/heap/preload/system.h"

/* X(symbol, how it is passed on). The usual three may skip the standard library. */
#define OPERATOR_PAIR(X, single, array, arguments, way) \
    X(single##arguments, way) X(array##arguments, way)
#define NEW_PAIR(X, arguments) OPERATOR_PAIR(X, _Znwm, _Znam, arguments, any_new)
#define DELETE_PAIR(X, arguments) OPERATOR_PAIR(X, _ZdlPv, _ZdaPv, arguments, any_delete)
// clang-format off
#define OPERATORS(X)                             \
    X(_Znwm, usual_new)                          \
    X(_ZdlPv, usual_delete)                      \
    X(_ZdlPvm, usual_delete)                     \
    X(_Znam, any_new)                            \
    X(_ZdaPv, any_delete)                        \
    X(_ZdaPvm, any_delete)                       \
    NEW_PAIR(X, RKSt9nothrow_t)                  \
    NEW_PAIR(X, St11align_val_t)                 \
    NEW_PAIR(X, St11align_val_tRKSt9nothrow_t)   \
    DELETE_PAIR(X, RKSt9nothrow_t)               \
    DELETE_PAIR(X, St11align_val_t)              \
    DELETE_PAIR(X, mSt11align_val_t)             \
    DELETE_PAIR(X, St11align_val_tRKSt9nothrow_t)

#define OPERATOR_ID(symbol, way) OPERATOR##symbol,
enum operator_id { OPERATORS(OPERATOR_ID) OPERATOR_COUNT };
// clang-format on

/* Every form has at most three arguments, all in integer registers, so one type passes any on. */
typedef void *operator_fn(uintptr_t first, uintptr_t second, uintptr_t third);

struct next_operator {
    operator_fn *function; /* NULL until the start */
    bool is_counted;       /* it is the allocator's, and need not call malloc or free */
    bool is_plain;         /* it is the standard library's, and leads straight to this one's */
};
