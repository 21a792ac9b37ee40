#include "core/history/segment.h"

#include "core/base/text.h"
#include "core/profile/file/reader.h"
#include "core/profile/process_tree.h"
#include "core/query/select/spans.h"

#include <errno.h>
#include <time.h>

bool is_segment_id(const char *text)
{
    size_t digits = sizeof(struct segment_id) - 1;
    return strspn(text, "0123456789abcdef") == digits && !text[digits];
}

struct period profile_extent(const struct profile *profile)
{
    struct period extent = { 0, MAX(profile_fact_number(profile, FACT_DURATION_NS, 0), 1) };
    vec_each(event, &profile->events) {
        const struct samples *s = &event->samples;
        for (size_t row = 0; s->time && row < s->rows; row++) {
            int64_t length = s->duration ? MAX(s->duration[row], 1) : 1;
            extent.from = MIN(extent.from, s->time[row]);
            extent.to = MAX(extent.to, span_end(s->time[row], length));
        }
    }
    return extent;
}

bool segment_describe(struct segment_info *segment, const struct profile *profile,
                      struct error *err)
{
    const char *id = profile_fact_text(profile, FACT_SEGMENT_ID);
    if (!is_segment_id(id))
        return error_set(err, EINVAL,
                         "this is no segment, since it has no " FACT_SEGMENT_ID " of 32 hex "
                         "digits; `hearth agent` makes segments, and `hearth push` sends profiles");
    snprintf(segment->id.text, sizeof segment->id.text, "%s", id);
    segment->start = profile_fact_number(profile, FACT_START_UNIX_NS, 0);
    struct period extent = profile_extent(profile);
    if (extent.from < -LONGEST_SEGMENT || extent.to > extent.from + LONGEST_SEGMENT)
        return error_set(err, EINVAL, "a segment may last a day at most; send shorter ones");
    if (segment->start <= -extent.from || segment->start > LATEST_SEGMENT_START)
        return error_set(err, EINVAL,
                         "the segment has no start between 1970 and 2100; set its sender's clock");
    segment->extent = (struct period){ segment->start + extent.from, segment->start + extent.to };
    struct amount total;
    vec_each(event, &profile->events)
        if (!event_total(profile, event, &total, err))
            return false;
    return label_pairs_parse(&segment->labels, profile_fact_text(profile, FACT_SEGMENT_LABELS),
                             err);
}

void segment_free(struct segment_info *segment)
{
    label_pairs_free(&segment->labels);
}

struct profile *history_decode(const struct buffer *bytes, struct error *err)
{
    struct profile *profile = profile_new();
    struct file_reader *reader = profile ? file_reader_new(profile) : NULL;
    if (!reader) {
        profile_free(profile);
        error_no_memory(err);
        return NULL;
    }
    bool is_read = file_reader_feed(reader, bytes->data, bytes->size, err);
    file_reader_free(reader);
    if (is_read && profile->process_facts.count)
        is_read = process_tree_build(profile) || error_no_memory(err);
    if (is_read && profile->ending == PROFILE_WHOLE)
        return profile;
    if (is_read)
        error_set(err, EBADMSG, "it is cut short or damaged");
    profile_free(profile);
    return NULL;
}

bool is_damage(const struct error *err)
{
    return err->code == EBADMSG || err->code == EINVAL || err->code == ERANGE;
}

struct time_text time_text(int64_t unix_ns)
{
    time_t seconds = unix_ns / NS_PER_SECOND;
    struct tm date;
    struct time_text result;
    size_t size =
        strftime(result.text, sizeof result.text, "%Y-%m-%dT%H:%M:%S", gmtime_r(&seconds, &date));
    snprintf(result.text + size, sizeof result.text - size, "%.10sZ",
             decimal_text(unix_ns % NS_PER_SECOND, 9).text + 1);
    return result;
}
