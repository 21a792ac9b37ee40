/* A number of bytes that requests take parts of and give back. Any thread may call these. */
#pragma once

#include "core/base/macros.h"

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

struct space {
    uint64_t room_bytes;
    atomic_uint_fast64_t held_bytes;
};

/* Takes nothing unless all of it fits. */
bool space_take(struct space *space, uint64_t bytes) MUST_CHECK;
void space_give_back(struct space *space, uint64_t bytes);
