/* The recorder only disassembles code of its own architecture. Defining the other architecture's
 * decoder as absent keeps core's out of the link, and on x86-64 also Capstone's 6 MB. */
#include "core/disasm/decoder.h"

#ifdef __aarch64__
const struct decoder x86_decoder = { NULL };
#else
const struct decoder aarch64_decoder = { NULL };
#endif
