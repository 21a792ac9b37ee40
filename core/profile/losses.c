#include "core/profile/losses.h"

#include "core/base/text.h"

#include <math.h>
#include <string.h>

static double count_samples(const struct event *event)
{
    double count = 0;
    for (size_t row = 0; row < event->samples.rows; row++)
        count += samples_count_at(&event->samples, row);
    return count;
}

/* Page faults or instructions occur at no steady rate, so their samples say nothing about time. */
struct timer profile_timer(const struct profile *profile)
{
    vec_each(event, &profile->events) {
        const char *name = profile_string(profile, event->name);
        bool is_clock = strcmp(profile_string(profile, event->unit), UNIT_NANOSECONDS) == 0;
        if (event->kind != EVENT_SAMPLED ||
            !(is_clock || (event->frequency && event->measure == MEASURES_CYCLES)))
            continue;
        struct timer timer = {
            .name = name,
            .is_clock = is_clock,
            .samples = count_samples(event),
            .period_ns = event->frequency ? 1e9 / event->frequency : (double)event->period,
        };
        double weight = 0;
        for (size_t row = 0; is_clock && row < event->samples.rows; row++)
            weight += (double)event->samples.weight[row];
        timer.sampled_ns =
            is_clock ? weight / pow(10, event->decimals) : timer.samples * timer.period_ns;
        if (timer.samples > 0)
            timer.period_ns = timer.sampled_ns / timer.samples;
        return timer;
    }
    return (struct timer){ .period_ns = -1, .sampled_ns = -1 };
}

static int64_t sum_losses(const struct profile *profile, enum loss_kind kind)
{
    int64_t sum = 0;
    vec_each(loss, &profile->losses)
        if (loss->kind == kind && __builtin_add_overflow(sum, MAX(loss->amount, 0), &sum))
            return INT64_MAX;
    return sum;
}

int64_t profile_lost_samples(const struct profile *profile)
{
    return sum_losses(profile, LOSS_SAMPLES);
}

static size_t count_sampled_events(const struct profile *profile)
{
    size_t count = 0;
    vec_each(event, &profile->events)
        count += event->kind == EVENT_SAMPLED;
    return count;
}

/* Negative if the profile does not say. */
static int64_t known_losses_of(const struct profile *profile, const char *name)
{
    int64_t all = profile_lost_samples(profile),
            own = count_sampled_events(profile) == 1 ? all : -1;
    vec_each(fact, &profile->facts) {
        const char *event = after_prefix(profile_string(profile, fact->key), FACT_LOST_OF);
        if (event)
            own = strcmp(event, name) == 0 ? MIN(MAX(fact->number, 0), all) : MAX(own, 0);
    }
    return own;
}

double profile_lost_timer_samples(const struct profile *profile, const struct timer *timer)
{
    int64_t known = timer->name ? known_losses_of(profile, timer->name) : 0;
    if (known >= 0)
        return (double)known;
    double samples = 0;
    vec_each(event, &profile->events)
        samples += event->kind == EVENT_SAMPLED ? count_samples(event) : 0;
    return (double)profile_lost_samples(profile) * timer->samples / fmax(samples, 1);
}

/* Each row keeps its share, so that the times of the losses stay. */
static void lower_losses(struct profile *profile, enum loss_kind kind, int64_t to)
{
    int64_t from = sum_losses(profile, kind), given = 0;
    if (from == 0 || from <= to)
        return;
    __int128 seen = 0;
    vec_each(loss, &profile->losses) {
        if (loss->kind != kind)
            continue;
        seen = MIN(seen + MAX(loss->amount, 0), (__int128)from);
        loss->amount = (int64_t)(seen * to / from) - given;
        given += loss->amount;
    }
}

static void lower_timer_losses(struct profile *profile, const char *timer, int64_t by)
{
    lower_losses(profile, LOSS_SAMPLES, profile_lost_samples(profile) - by);
    vec_each(fact, &profile->facts) {
        const char *event = after_prefix(profile_string(profile, fact->key), FACT_LOST_OF);
        if (event && strcmp(event, timer) == 0)
            fact->number = MAX(fact->number, by) - by;
    }
}

void profile_discount_foreign_losses(struct profile *profile)
{
    static const double max_ns = 1e18;
    int64_t cpu_time = profile_fact_number(profile, FACT_CPU_TIME_NS, 0);
    if (!profile->losses.count || cpu_time <= 0 || profile_fact_number(profile, FACT_PER_TASK, 1))
        return;
    struct timer timer = profile_timer(profile);
    if (!timer.name || timer.period_ns < 1)
        return;
    double unsampled_ns = fmin(fmax((double)cpu_time - timer.sampled_ns, 0), max_ns);
    int64_t room = (int64_t)(unsampled_ns / timer.period_ns);
    int64_t reported = MAX(known_losses_of(profile, timer.name), 0);
    if (reported > room)
        lower_timer_losses(profile, timer.name, reported - room);
    lower_losses(profile, LOSS_THROTTLED_NS, (int64_t)unsampled_ns);
}
