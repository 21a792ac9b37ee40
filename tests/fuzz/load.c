/* Gzip, the telling of formats apart, and the framing of .hearth files. */
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    return fuzz_load(&(struct load_options){ .inflation_limit = 1 << 20 }, data, size);
}
