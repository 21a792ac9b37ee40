#include "cli/top/live.h"

#include "core/base/io.h"
#include "core/profile/losses.h"

#include <math.h>

static const int64_t first_segment_ns = 400 * NS_PER_MS;
static const int64_t longest_segment_ns = 3 * NS_PER_SECOND;
static const int64_t shortest_segment_ns = 500 * NS_PER_MS;

static void count_arrivals(struct live *live, const struct profile *p)
{
    live->current.ns += profile_fact_number(p, FACT_DURATION_NS, 0);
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

static bool step(struct live *live, struct profile *segment, struct error *err)
{
    int64_t now = monotonic_ns();
    double half_lives = (double)(now - live->stepped_at) / (HALF_LIFE_SECONDS * 1e9);
    struct profile *earlier = live->window.profile;
    if (!vec_resize(&live->current.events, segment->events.count))
        return error_no_memory(err);
    count_arrivals(live, segment);
    if (!window_step(&live->window, segment, live->forgets ? 0 : exp2(-half_lives), err))
        return false;
    if (earlier != live->published)
        profile_free(earlier);
    live->stepped_at = now;
    live->forgets = false;
    return true;
}

static void publish(struct live *live)
{
    if (live->published != live->window.profile)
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

/* A refresh comes with a segment, so those divide the delay evenly. */
static int64_t segment_length(int64_t delay_ns)
{
    int64_t parts = (delay_ns + longest_segment_ns - 1) / longest_segment_ns;
    return MAX(delay_ns / parts, shortest_segment_ns);
}

bool live_start(struct live *live, struct feed_request request, struct error *err)
{
    request.rotation = (struct rotation_options){ .first_ns = first_segment_ns,
                                                  .every_ns = segment_length(live->delay_ns),
                                                  .begins_empty = true };
    SCOPED(profile_release) struct profile *empty = NULL;
    if (!feed_start(&live->feed, &request, err) || !feed_read(&live->feed, &empty, err))
        return false;
    live->began = live->stepped_at = monotonic_ns();
    if (!step(live, empty, err))
        return false;
    publish(live);
    return true;
}

bool live_advance(struct live *live, struct error *err)
{
    struct feed *feed = &live->feed;
    SCOPED(profile_release) struct profile *segment = NULL;
    if (!feed_read(feed, &segment, err) || (segment && !step(live, segment, err)))
        return false;
    int64_t now = monotonic_ns();
    bool is_due = segment && feed->state == FEED_RUNNING && now >= live->next_refresh;
    if (live->has_ended || live->source.frozen || !(is_due || feed->state == FEED_ENDED))
        return true;
    live->has_ended = feed->state == FEED_ENDED;
    bool is_every_segment = live->delay_ns <= longest_segment_ns;
    live->next_refresh =
        is_every_segment ? 0 : now + live->delay_ns - segment_length(live->delay_ns) / 2;
    publish(live);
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
