#include "server/base/space.h"

bool space_take(struct space *space, uint64_t bytes)
{
    for (uint_fast64_t held = space->held_bytes; bytes <= space->room_bytes - held;)
        if (atomic_compare_exchange_weak(&space->held_bytes, &held, held + bytes))
            return true;
    return false;
}

void space_give_back(struct space *space, uint64_t bytes)
{
    space->held_bytes -= bytes;
}
