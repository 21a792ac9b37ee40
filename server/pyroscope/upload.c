#include "server/pyroscope/upload.h"

#include "core/base/io.h"
#include "core/base/text.h"
#include "core/formats/import/importer.h"
#include "core/query/select/time_range.h"
#include "server/pyroscope/contexts.h"
#include "server/pyroscope/events.h"
#include "server/pyroscope/name.h"

#include <errno.h>

enum { DEFAULT_SAMPLE_RATE = 100, MAX_SAMPLE_RATE = 1000000000, MAX_SMALL_PART = 4 << 20 };

/* In 2001. Some SDKs write microseconds where pprof has nanoseconds, which gives a time in 1970. */
#define EARLIEST_OWN_START INT64_C(1000000000000000000)

void pyroscope_upload_free(struct pyroscope_upload *upload)
{
    close_fd(&upload->profile_fd);
    buffer_free(&upload->type_config);
    buffer_free(&upload->contexts);
}

/* The number of digits tells the unit. */
static bool take_time(struct params *params, const char *key, int64_t *time, struct error *err)
{
    const char *text = params_text(params, key, NULL);
    if (!text)
        return true;
    size_t digits = strspn(text, "0123456789");
    if (!text[digits] && (digits == 13 || digits == 16 || digits == 19)) {
        *time = strtoll(text, NULL, 10);
        for (; digits < 19 && *time <= LATEST_SEGMENT_START / 1000; digits += 3)
            *time *= 1000;
        if (digits == 19 && *time <= LATEST_SEGMENT_START)
            return true;
    } else if (unix_time_parse(text, time) && *time >= 0 && *time <= LATEST_SEGMENT_START) {
        return true;
    }
    return error_set(err, EINVAL,
                     "%s takes a Unix time before 2100, in seconds, milliseconds, microseconds or "
                     "nanoseconds, not '%.100s'",
                     key, text);
}

static bool check_format(const char *format, struct error *err)
{
    static const char *const formats[] = { "pprof", "jfr", "folded", "collapsed", "groups" };
    for (size_t i = 0; i < COUNT_OF(formats); i++)
        if (strcmp(format, formats[i]) == 0)
            return true;
    return error_set(err, EINVAL, "format takes pprof, jfr or folded, not '%.100s'", format);
}

bool pyroscope_take_params(struct pyroscope_upload *upload, struct params *params,
                           struct error *err)
{
    upload->name = params_text(params, "name", "");
    upload->units = params_text(params, "units", "samples");
    upload->aggregation = params_text(params, "aggregationType", "sum");
    upload->spy = params_text(params, "spyName", "unknown");
    if (!check_format(params_text(params, "format", "folded"), err) ||
        !take_time(params, "from", &upload->period.from, err) ||
        !take_time(params, "until", &upload->period.to, err) ||
        !params_integer(params, "sampleRate", 0, MAX_SAMPLE_RATE, &upload->sample_rate, err))
        return false;
    if (!upload->sample_rate)
        upload->sample_rate = DEFAULT_SAMPLE_RATE;
    return !upload->period.to || upload->period.from <= upload->period.to ||
           error_set(err, EINVAL, "from must not be after until");
}

bool pyroscope_take_part(void *context, const struct form_piece *piece, struct error *err)
{
    struct pyroscope_upload *upload = context;
    if (strcmp(piece->name, "profile") == 0 || strcmp(piece->name, "jfr") == 0) {
        if (!piece->offset && lseek(upload->profile_fd, 0, SEEK_CUR) > 0)
            return error_set(err, EINVAL, "the form has two profiles; send each on its own");
        upload->has_profile = true;
        return write_all(upload->profile_fd, piece->bytes, piece->size) ||
               error_errno(err, "the server cannot write the file to its disk");
    }
    if (strcmp(piece->name, "prev_profile") == 0 && piece->size)
        return refuse_cumulative(err);
    bool is_config = strcmp(piece->name, "sample_type_config") == 0;
    if (!is_config && strcmp(piece->name, "labels") != 0)
        return true;
    struct buffer *part = is_config ? &upload->type_config : &upload->contexts;
    if (part->size + piece->size > MAX_SMALL_PART)
        return error_set(err, EFBIG, "the form's part %s is larger than the limit of %s",
                         piece->name, size_text(MAX_SMALL_PART).text);
    buffer_add(part, piece->bytes, piece->size);
    return !part->failed || error_no_memory(err);
}

static bool has_sample_times(const struct profile *profile)
{
    vec_each(event, &profile->events)
        if (event->columns & SAMPLE_TIME)
            return true;
    return false;
}

/* The request's times come first, since some SDKs stamp a profile when it ends. But samples' times
 * count from the profile's own start, and whole seconds cannot tell apart two uploads within one.
 */
static struct period period_of(struct period given, const struct profile *profile)
{
    int64_t start = profile_fact_number(profile, FACT_START_UNIX_NS, 0);
    int64_t length =
        MIN(MAX(profile_fact_number(profile, FACT_DURATION_NS, 0), 1), LONGEST_SEGMENT + 1);
    bool has_start = start >= EARLIEST_OWN_START && start <= LATEST_SEGMENT_START;
    bool is_within_a_second =
        given.from == given.to && start >= given.from && start < given.from + NS_PER_SECOND;
    if (has_start && (!given.from || is_within_a_second || has_sample_times(profile)))
        return (struct period){ start, start + length };
    if (given.from)
        return (struct period){ given.from,
                                given.to > given.from ? given.to : given.from + length };
    int64_t end = given.to ? given.to : unix_ns_now();
    return (struct period){ end - length, end };
}

bool pyroscope_interpret(struct pyroscope_upload *upload, struct profile *profile,
                         struct label_pairs *labels, struct period *period, struct error *err)
{
    const char *format = profile_fact_text(profile, FACT_IMPORTED_FROM);
    bool is_folded = strcmp(format, folded_importer.name) == 0;
    bool is_pprof = strcmp(format, pprof_importer.name) == 0;
    if (!is_folded && !is_pprof && strcmp(format, jfr_importer.name) != 0)
        return error_set(err, EINVAL,
                         "this takes pprof, JFR or folded stacks; send any other profile with "
                         "`hearth push`");
    SCOPED(builder_free) struct builder builder = { .profile = profile };
    const struct folded_type *type = NULL;
    *period = period_of(upload->period, profile);
    if (!parse_name(upload->name, labels, is_folded ? &type : NULL, err) ||
        !label_pairs_set(labels, "pyroscope_spy", upload->spy, err))
        return false;
    /* Without this, the snapshots of an app's copies would replace each other. */
    if (!has_instance_key(labels) && !label_pairs_set(labels, "instance", upload->client, err))
        return false;
    if (is_pprof)
        return adapt_pprof(&builder, &upload->type_config, upload->sample_rate, err);
    if (!is_folded)
        return apply_contexts(&builder, &upload->contexts, err);
    if (!type)
        type = folded_type_of_units(upload->units, upload->aggregation, err);
    return type && adapt_folded(&builder, type, upload->sample_rate, err);
}
