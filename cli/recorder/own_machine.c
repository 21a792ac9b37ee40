/* The recorder meets only its own machine's code. Defining the other machine's decoder here, as
 * absent, keeps core's out of the link, and on x86-64 Capstone's 6 MB with it. */
#include "core/disasm/decoder.h"

#ifdef __aarch64__
const struct decoder x86_decoder = { NULL };
#else
const struct decoder aarch64_decoder = { NULL };
#endif
