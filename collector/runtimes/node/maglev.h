/* In Node 24, code from the Maglev compiler has no source positions. But for each call it records
 * the interpreter's frames that would replace its own, and those give lines and inlined functions.
 */
#pragma once

#include "collector/runtimes/node/code.h"

/* Returns the location of the call that returns to this offset in optimised code, or 0. */
location_id v8_maglev_call(struct v8_codes *codes, struct v8_code *code, uint32_t return_offset);
