/* What a server does with an agent's segment: each kind of sum, and a chart of its totals. The
 * input is that of hearth_chunks.c. */
#include "core/history/charts/series.h"
#include "core/history/sum/sum.h"
#include "tests/fuzz/fuzz.h"

enum { MEMORY_LIMIT = 64 << 20, BINS = 16 };

/* The input is added twice, so that its rows are also merged. */
static struct profile *sum_of(const struct sum_options *options, const struct sum_input *input)
{
    struct error err;
    SCOPED(sum_release) struct sum *sum = sum_new(options);
    for (int turn = 0; turn < 2; turn++)
        if (!sum || !sum_add(sum, input, &err))
            return NULL;
    return sum_finish(sum, &err);
}

static void chart(const struct profile *totals, const struct sum_options *made)
{
    struct error err;
    const struct time_series_options options = { .from = made->period.from,
                                                 .step = made->bin,
                                                 .bins = BINS,
                                                 .split = "host",
                                                 .filter = made->filter,
                                                 .max_lines = 2,
                                                 .memory_limit = MEMORY_LIMIT };
    SCOPED(time_series_release) struct time_series *series = time_series_new(&options);
    SCOPED(buffer_free) struct buffer text = { 0 };
    SCOPED(sink_free) struct sink out = sink_to_memory(&text);
    struct json_writer json = { .sink = &out };
    jw_object(&json, NULL);
    if (series && time_series_add(series, totals, SERIES_WEIGHTS | SERIES_SENDERS, &err) &&
        !time_series_write(series, &json))
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const struct label_pairs no_filter;
    struct error err;
    SCOPED(buffer_free) struct buffer file = fuzz_frame_chunks(data, size);
    SCOPED(profile_release) struct profile *profile = history_decode(&file, &err);
    SCOPED(segment_free) struct segment_info segment = { 0 };
    if (!profile || !segment_describe(&segment, profile, &err))
        return 0;
    const struct sum_input input = { .profile = profile,
                                     .start = segment.start,
                                     .sender = &segment.labels,
                                     .period = segment.extent };
    for (enum sum_form form = SUM_SAMPLES; form <= SUM_TOTALS; form++) {
        struct sum_options options = { .form = form,
                                       .is_rollup = form != SUM_SAMPLES,
                                       .period = segment.extent,
                                       .filter = &no_filter,
                                       .memory_limit = MEMORY_LIMIT,
                                       .bin = NS_PER_SECOND };
        SCOPED(profile_release) struct profile *made = sum_of(&options, &input);
        if (made && form == SUM_TOTALS)
            chart(made, &options);
        if (made && form == SUM_STACKS) {
            const struct sum_input rollup = { made, segment.extent.from, .period = segment.extent };
            options.is_rollup = false;
            profile_free(sum_of(&options, &rollup));
        }
    }
    return 0;
}
