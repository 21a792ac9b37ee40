#include "cli/top/live.h"

#include "core/base/io.h"
#include "core/profile/losses.h"

#include <math.h>

static const int64_t first_refresh_ns =
    400 * NS_PER_MS; /* just before the recorder's first batch */
static const int64_t longest_step_ns = 3 * NS_PER_SECOND; /* that samples wait outside the window */
enum { FEED_ROWS_PER_WINDOW_ROW = 64 };

/* A recorder that catches up delivers the samples of more time than has passed. */
static int64_t time_spanned(const struct profile *p)
{
    int64_t span = 0;
    vec_each(event, &p->events)
        if (event->samples.time && event->samples.rows)
            span = MAX(span, event->samples.time[event->samples.rows - 1] - event->samples.time[0]);
    return span;
}

static void count_arrivals(struct live *live)
{
    const struct profile *p = live->feed.profile;
    int64_t duration = profile_fact_number(p, FACT_DURATION_NS, 0);
    live->current.ns += MAX(duration - live->feed_duration_ns, time_spanned(p));
    live->feed_duration_ns = duration;
    for (size_t event = 0; event < p->events.count; event++) {
        const struct samples *samples = &p->events.items[event].samples;
        struct arrivals *sum = &live->current.events.items[event];
        for (size_t row = 0; row < samples->rows; row++) {
            location_id location = p->stacks.items[samples->stack[row]].location;
            module_id module = p->locations.items[location].module;
            sum->samples += samples_count_at(samples, row);
            sum->weight += samples->weight[row];
            if (p->modules.items[module].kind == MODULE_KERNEL)
                sum->kernel_weight += samples->weight[row];
        }
    }
    live->lost_samples += profile_lost_samples(p);
}

static bool step(struct live *live, struct error *err)
{
    int64_t now = monotonic_ns();
    double half_lives = (double)(now - live->stepped_at) / (HALF_LIFE_SECONDS * 1e9);
    struct profile *earlier = live->window.profile;
    if (!vec_resize(&live->current.events, live->feed.profile->events.count))
        return error_no_memory(err);
    count_arrivals(live);
    if (!window_step(&live->window, live->feed.profile, live->forgets ? 0 : exp2(-half_lives), err))
        return false;
    if (earlier != live->published)
        profile_free(earlier);
    live->stepped_at = now;
    live->forgets = false;
    return true;
}

static void publish(struct live *live)
{
    profile_free(live->published);
    live->source.profile = live->published = live->window.profile;
    live->source.version++;
    live->forgets = live->source.zeroing;
    if (live->current.ns <= 0)
        return;
    vec_free(&live->last.events);
    live->last = live->current;
    live->current = (struct interval){ 0 };
}

bool live_start(struct live *live, const struct feed_request *request, struct error *err)
{
    if (!feed_start(&live->feed, request, err))
        return false;
    live->began = live->stepped_at = monotonic_ns();
    live->next_refresh = live->began + first_refresh_ns;
    if (!step(live, err))
        return false;
    publish(live);
    return true;
}

/* The recorder has a copy of each of these tables. Facts grow every second, so even an idle
 * recorder is replaced in the end. */
static size_t rows_remembered(const struct profile *p)
{
    enum { ROWS_PER_TASK = 4, ROWS_PER_FACT = 16 };
    return p->stacks.count + p->locations.count + p->strings.entries.count +
           p->process_facts.count + ROWS_PER_TASK * (p->threads.count + p->processes.count) +
           ROWS_PER_FACT * p->facts.count;
}

bool live_advance(struct live *live, struct error *err)
{
    struct feed *feed = &live->feed;
    if (live->has_ended)
        return true;
    if (!feed_read(feed, err))
        return false;
    int64_t now = monotonic_ns();
    /* Samples come in batches, and a refresh without one would only fade the table. */
    bool has_batch =
        profile_fact_number(feed->profile, FACT_DURATION_NS, 0) > live->feed_duration_ns;
    bool refreshes = !live->source.frozen &&
                     (feed->state == FEED_ENDED || (has_batch && now >= live->next_refresh));
    bool steps = refreshes || feed->state == FEED_BETWEEN ||
                 (has_batch && now - live->stepped_at >= longest_step_ns);
    if (steps && !step(live, err))
        return false;
    if (refreshes) {
        live->has_ended = feed->state == FEED_ENDED;
        live->next_refresh = MAX(live->next_refresh + live->delay_ns, now);
        publish(live);
    }
    if (feed->state == FEED_BETWEEN) {
        if (!feed_continue(feed, err))
            return false;
        live->feed_duration_ns = feed->state == FEED_RUNNING ? 0 : live->feed_duration_ns;
    } else if (rows_remembered(feed->profile) > FEED_ROWS_PER_WINDOW_ROW * live->window.max_rows) {
        feed_ask_renewal(feed);
    }
    return true;
}

void live_free(struct live *live)
{
    feed_stop(&live->feed);
    if (live->published != live->window.profile)
        profile_free(live->published);
    window_free(&live->window);
    vec_free(&live->current.events);
    vec_free(&live->last.events);
}

double live_samples_a_second(const struct live *live, size_t event)
{
    return event < live->last.events.count
               ? (double)live->last.events.items[event].samples * 1e9 / (double)live->last.ns
               : 0;
}

double live_kernel_share(const struct live *live, size_t event)
{
    const struct arrivals *sum =
        event < live->last.events.count ? &live->last.events.items[event] : NULL;
    return sum && sum->weight ? (double)sum->kernel_weight / (double)sum->weight : 0;
}
