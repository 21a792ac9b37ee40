#include "core/query/select/time_range.h"

#include "core/query/select/spans.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

/* The sum or the difference of two such times fits in 64 bits. */
static const int64_t LATEST_NS = TIME_RANGE_OPEN_END;

enum bound_form { OPEN, SECONDS, TIMESTAMP, TIME_OF_DAY, DATE_AND_TIME };

struct bound {
    enum bound_form form;
    int64_t ns; /* since the start, the clock's zero, local midnight or the Unix epoch */
};

struct parsed_range {
    bool is_slice;
    double percents[2];
    struct bound from, to;
};

int64_t profile_clock_origin(const struct profile *profile)
{
    int64_t monotonic = profile_fact_number(profile, FACT_START_MONOTONIC_NS, 0);
    return MAX(profile_fact_number(profile, FACT_START_TIMESTAMP_NS, monotonic), 0);
}

int64_t profile_last_time(const struct profile *profile)
{
    int64_t last = 0;
    vec_each(state, &profile->thread_states)
        last = MAX(last, span_end(state->time, state->duration));
    vec_each(event, &profile->events) {
        const struct samples *samples = &event->samples;
        bool has_spans = event_has_spans(profile, event);
        for (size_t row = 0; samples->time && row < samples->rows; row++) {
            int64_t length = has_spans ? MAX(samples->duration[row], 1) : 1;
            last = MAX(last, span_end(samples->time[row], length - 1));
        }
    }
    return MIN(last, LATEST_NS);
}

/* 10%/2 is the second tenth, and 20%-35% is just that. */
static bool parse_slice(const char *text, double percents[2])
{
    char *end;
    double first = strtod(text, &end), second = 1;
    if (end == text || *end++ != '%')
        return false;
    char form = *end;
    if (form == '/' || form == '-')
        second = strtod(end + 1, &end);
    percents[0] = form == '-' ? first : first * (second - 1);
    percents[1] = form == '-' ? second : first * second;
    return strcmp(end, form == '-' ? "%" : "") == 0 && percents[0] >= 0 &&
           percents[0] < percents[1] && percents[1] <= 100;
}

/* Returns what follows the number, or NULL. A double would lose nanoseconds on a machine that has
 * been up for months. */
static const char *parse_seconds(const char *text, int64_t *ns)
{
    if (!isdigit((unsigned char)text[text[0] == '.']))
        return NULL;
    char *end;
    *ns = llroundl(fminl(strtold(text, &end) * NS_PER_SECOND, (long double)LATEST_NS));
    return end;
}

/* HH:MM, with or without :SS and a fraction. Returns what follows, or NULL. */
static const char *parse_time_of_day(const char *text, int64_t *ns)
{
    struct tm clock = { 0 };
    int64_t seconds_ns = 0;
    const char *rest = strptime(text, "%H:%M", &clock);
    if (rest && *rest == ':')
        rest = parse_seconds(rest + 1, &seconds_ns);
    if (seconds_ns >= 61 * NS_PER_SECOND)
        return NULL;
    *ns = (clock.tm_hour * 60 + clock.tm_min) * 60 * NS_PER_SECOND + seconds_ns;
    return rest;
}

/* Sets the time of a date, and returns its nanoseconds since the epoch. */
static int64_t unix_ns_on(struct tm date, int64_t time_of_day, bool is_utc)
{
    int64_t seconds = time_of_day / NS_PER_SECOND;
    date.tm_hour = (int)(seconds / 3600);
    date.tm_min = (int)(seconds / 60 % 60);
    date.tm_sec = (int)(seconds % 60);
    date.tm_isdst = -1;
    time_t unix_seconds = is_utc ? timegm(&date) : mktime(&date);
    return MIN(MAX(unix_seconds, 0), LATEST_NS / NS_PER_SECOND - 1) * NS_PER_SECOND +
           time_of_day % NS_PER_SECOND;
}

/* RFC 3339, or the same without a zone for local time. Returns what follows, or NULL. */
static const char *parse_date_and_time(const char *text, int64_t *ns)
{
    struct tm date = { 0 }, zone = { 0 };
    int64_t time_of_day;
    const char *rest = strptime(text, "%Y-%m-%d", &date);
    if (!rest || !*rest || !strchr("Tt ", *rest))
        return NULL;
    rest = parse_time_of_day(rest + 1, &time_of_day);
    if (!rest)
        return NULL;
    struct tm normalized = date;
    timegm(&normalized);
    if (normalized.tm_mday != date.tm_mday)
        return NULL;
    bool has_zone = *rest != '\0';
    *ns = unix_ns_on(date, time_of_day, has_zone);
    if (!has_zone || strcasecmp(rest, "Z") == 0)
        return rest + has_zone;
    /* A + that was typed into a URL arrives as a space. */
    char offset[16];
    snprintf(offset, sizeof offset, "%c%s", *rest == ' ' ? '+' : *rest, rest + 1);
    const char *after = strptime(offset, "%z", &zone);
    *ns -= zone.tm_gmtoff * NS_PER_SECOND;
    return after ? rest + (after - offset) : NULL;
}

static bool parse_bound(struct bound *bound, const char *start, size_t length)
{
    char text[64];
    for (; length && *start == ' '; length--)
        start++;
    while (length && start[length - 1] == ' ')
        length--;
    if (length >= sizeof text)
        return false;
    snprintf(text, sizeof text, "%.*s", (int)length, start);
    const char *rest = text;
    if (!length) {
        bound->form = OPEN;
    } else if (text[0] == '@') {
        bound->form = TIMESTAMP;
        rest = parse_seconds(text + 1, &bound->ns);
    } else if (!strchr(text, ':')) {
        bound->form = SECONDS;
        rest = parse_seconds(text, &bound->ns);
    } else if (!strchr(text, '-')) {
        bound->form = TIME_OF_DAY;
        rest = parse_time_of_day(text, &bound->ns);
    } else {
        bound->form = DATE_AND_TIME;
        rest = parse_date_and_time(text, &bound->ns);
    }
    return rest && !*rest;
}

static bool reject_order(const char *key, const char *text, struct error *err)
{
    return error_set(err, EINVAL, "%s takes FROM,TO with FROM before TO, not '%.100s'", key, text);
}

static bool parse_range(struct parsed_range *range, const char *key, const char *text,
                        struct error *err)
{
    range->is_slice = parse_slice(text, range->percents);
    if (range->is_slice)
        return true;
    const char *comma = strchr(text, ',');
    if (!comma || !parse_bound(&range->from, text, (size_t)(comma - text)) ||
        !parse_bound(&range->to, comma + 1, strlen(comma + 1)))
        return error_set(err, EINVAL,
                         "%s takes FROM,TO, as in 2,3.5 (seconds from the start), @1055.2,@1056 "
                         "(timestamps) or 03:12,03:14 (the time of day), or a slice such as 10%%/2 "
                         "or 20%%-35%%, not '%.100s'",
                         key, text);
    /* Times of day may pass midnight. */
    bool is_comparable = range->from.form == range->to.form && range->to.form != TIME_OF_DAY;
    return !is_comparable || range->from.ns <= range->to.ns || reject_order(key, text, err);
}

bool time_range_check(const char *key, const char *text, struct error *err)
{
    struct parsed_range range = { 0 };
    return parse_range(&range, key, text, err);
}

/* Where a profile lies on each of the scales that a bound may use. */
struct extent {
    int64_t length, origin, unix_start;
};

static bool is_among_timestamps(struct bound bound, int64_t first, int64_t last)
{
    return bound.form == SECONDS && bound.ns >= first && bound.ns <= last;
}

/* perf's users type timestamps without the @. */
static void detect_bare_timestamps(struct bound *from, struct bound *to, struct extent extent)
{
    int64_t first = extent.origin, last = extent.origin + extent.length;
    bool encloses = from->form == SECONDS && to->form == SECONDS && from->ns <= first &&
                    from->ns >= first - NS_PER_SECOND && to->ns >= last;
    if (from->form == SECONDS && from->ns > extent.length &&
        (is_among_timestamps(*from, first, last) || is_among_timestamps(*to, first, last) ||
         to->form == TIMESTAMP || encloses))
        from->form = TIMESTAMP;
    /* Where the two scales overlap, a lone end that is too late more likely means everything. */
    bool is_lone_timestamp =
        from->form == OPEN && first > extent.length && is_among_timestamps(*to, first, last);
    if (to->form == SECONDS && to->ns > extent.length &&
        (from->form == TIMESTAMP || is_lone_timestamp))
        to->form = TIMESTAMP;
}

/* Takes the day on which that local time is nearest to the recording. */
static bool place_time_of_day(int64_t *time, int64_t time_of_day, struct extent extent,
                              struct error *err)
{
    time_t start = extent.unix_start / NS_PER_SECOND;
    struct tm date;
    localtime_r(&start, &date);
    date.tm_mday--;
    int64_t nearest = INT64_MAX;
    for (int day = 0; day < 4; day++, date.tm_mday++) {
        int64_t candidate = unix_ns_on(date, time_of_day, false) - extent.unix_start;
        int64_t distance = candidate < 0 ? -candidate : MAX(candidate - extent.length, 0);
        if (distance == 0 && nearest == 0)
            return error_set(err, EINVAL,
                             "the profile covers that time of day on several days; add the date, "
                             "as in 2026-03-01T03:12:00");
        if (distance < nearest) {
            nearest = distance;
            *time = candidate;
        }
    }
    return true;
}

/* Leaves *time alone for an open bound. */
static bool place_bound(int64_t *time, struct bound bound, struct extent extent, struct error *err)
{
    if ((bound.form == TIME_OF_DAY || bound.form == DATE_AND_TIME) && !extent.unix_start)
        return error_set(err, EINVAL,
                         "this profile does not say when it was recorded; give the time in seconds "
                         "from its start, as in 2,3.5");
    if (bound.form == TIME_OF_DAY)
        return place_time_of_day(time, bound.ns, extent, err);
    if (bound.form == SECONDS)
        *time = bound.ns;
    else if (bound.form == TIMESTAMP)
        *time = bound.ns - extent.origin;
    else if (bound.form == DATE_AND_TIME)
        *time = bound.ns - extent.unix_start;
    return true;
}

static int64_t time_fact(const struct profile *profile, const char *key)
{
    return MIN(MAX(profile_fact_number(profile, key, 0), 0), LATEST_NS);
}

/* The range may begin or end before the extent. */
static bool place_range(struct time_range *range, struct parsed_range *parsed, struct extent extent,
                        const char *key, const char *text, struct error *err)
{
    detect_bare_timestamps(&parsed->from, &parsed->to, extent);
    *range = (struct time_range){ -LATEST_NS, LATEST_NS };
    if (!place_bound(&range->from, parsed->from, extent, err) ||
        !place_bound(&range->to, parsed->to, extent, err))
        return error_prefix(err, "%s", key);
    /* As in perf, a range of timestamps includes its end. */
    if (parsed->to.form == TIMESTAMP)
        range->to++;
    return range->from < range->to || reject_order(key, text, err);
}

bool time_range_resolve(struct time_range *range, const char *key, const char *text,
                        const struct profile *profile, struct error *err)
{
    struct parsed_range parsed = { 0 };
    if (!parse_range(&parsed, key, text, err))
        return false;
    int64_t last = profile_last_time(profile);
    if (parsed.is_slice) {
        range->from = llround(parsed.percents[0] / 100 * (double)last);
        range->to =
            parsed.percents[1] < 100 ? llround(parsed.percents[1] / 100 * (double)last) : last + 1;
        return true;
    }
    struct extent extent = { .length = MAX(last, time_fact(profile, FACT_DURATION_NS)),
                             .origin = MIN(profile_clock_origin(profile), LATEST_NS),
                             .unix_start = time_fact(profile, FACT_START_UNIX_NS) };
    if (!place_range(range, &parsed, extent, key, text, err))
        return false;
    range->from = MAX(range->from, 0);
    range->to = MAX(range->to, 0);
    return true;
}

bool unix_time_parse(const char *text, int64_t *unix_ns)
{
    struct bound bound;
    if (!parse_bound(&bound, text, strlen(text)) ||
        (bound.form != SECONDS && bound.form != DATE_AND_TIME))
        return false;
    *unix_ns = bound.ns;
    return true;
}

/* Gives a time of day the last date on which it is before `end`, or else the first after it. */
static void add_date(struct bound *bound, int64_t end, bool is_after)
{
    if (bound->form != TIME_OF_DAY)
        return;
    time_t seconds = end / NS_PER_SECOND;
    struct tm date;
    localtime_r(&seconds, &date);
    int64_t time = unix_ns_on(date, bound->ns, false);
    if (is_after ? time <= end : time >= end) {
        date.tm_mday += is_after ? 1 : -1;
        time = unix_ns_on(date, bound->ns, false);
    }
    *bound = (struct bound){ DATE_AND_TIME, time };
}

bool history_range_resolve(struct history_range *range, const char *key, const char *text,
                           int64_t from, int64_t to, struct error *err)
{
    struct parsed_range parsed = { 0 };
    if (!parse_range(&parsed, key, text, err))
        return false;
    *range = (struct history_range){ .needs_all = parsed.is_slice, .from = from, .to = to };
    if (parsed.is_slice)
        return true;
    struct extent extent = { .length = to - from, .origin = from, .unix_start = from };
    add_date(&parsed.from, to, false);
    if (parsed.from.form == DATE_AND_TIME)
        add_date(&parsed.to, parsed.from.ns, true);
    else
        add_date(&parsed.to, from, true);
    struct time_range placed;
    if (!place_range(&placed, &parsed, extent, key, text, err))
        return false;
    range->is_by_calendar = parsed.from.form != SECONDS && parsed.to.form != SECONDS;
    range->from = from + MAX(placed.from, -from);
    range->to = from + MIN(placed.to, LATEST_NS - from);
    return true;
}
