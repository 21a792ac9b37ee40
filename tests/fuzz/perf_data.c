#include "collector/perf_data/reader.h"
#include "tests/fuzz/fuzz.h"

/* libtraceevent leaks a few bytes when it gives up on a damaged format. */
const char *__lsan_default_suppressions(void); /* NOLINT(*-reserved-identifier,cert-dcl*) */
const char *__lsan_default_suppressions(void)  /* NOLINT(*-reserved-identifier,cert-dcl*) */
{
    return "leak:tep_parse_format";
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    return fuzz_importer(&perf_data_importer, data, size);
}
