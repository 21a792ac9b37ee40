/* Much code carries on when an allocation fails, with a plainer name or a shorter line. Such a
 * result must not pass as whole, so failures are counted, and whoever hands a result to the user
 * (a load, a command, a request, a recording) looks at the count. The containers and jansson count
 * their own. Other code that carries on without memory calls shortage_note. */
#pragma once

#include "core/base/macros.h"

void shortage_note(void);

/* Gives the result of an allocation, having noted a NULL. */
static inline void *shortage_watch(void *allocated)
{
    if (!allocated)
        shortage_note();
    return allocated;
}

/* Both only grow, so compare them with their values from before the work. */
unsigned shortages_of_thread(void);
unsigned shortages_of_process(void);
