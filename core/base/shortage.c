#include "core/base/shortage.h"

#include <stdatomic.h>

/* NOLINTBEGIN(*-avoid-non-const-global-variables): memory belongs to the whole process */
static _Thread_local unsigned of_thread;
static atomic_uint of_process;
/* NOLINTEND(*-avoid-non-const-global-variables) */

void shortage_note(void)
{
    of_thread++;
    of_process++;
}

unsigned shortages_of_thread(void)
{
    return of_thread;
}

unsigned shortages_of_process(void)
{
    return of_process;
}
