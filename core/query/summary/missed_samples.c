/* Samples that were lost, throttled or never taken. */
#include "core/base/text.h"
#include "core/query/summary/assessment.h"

#include <math.h>
#include <string.h>

/* Each thread may leave a couple of periods unsampled. Beyond this many threads, that adds up to
 * the very finding that short tasks are missed. */
enum { ROUNDING_PERIODS = 2, MOST_ROUNDING_THREADS = 16 };

void assess_lost(struct assessment *a)
{
    double share = a->lost_samples / fmax(a->lost_samples + a->samples, 1);
    struct finding *f = add_finding(a, "lost", share);
    if (share == 0) {
        APPEND(f->text, "No samples were lost.");
        return;
    }
    APPEND(f->text, "%s of the samples (%s) were lost because the recorder fell behind.",
           percent_text(share).text, count_text(a->quality->lost_samples).text);
    bool by_period = has_fixed_period(a->profile);
    APPEND(f->remedy, "Sample less often with %s, or copy less stack with --call-graph dwarf,%d.",
           by_period ? "a larger -c" : "-F", by_period ? 2048 : 8192);
}

static double reported_timer_losses(const struct assessment *a)
{
    if (a->profile->events.count == 1 || !a->timer)
        return a->lost_samples;
    bool known_by_event = false;
    vec_each(fact, &a->profile->facts) {
        const char *key = profile_string(a->profile, fact->key);
        if (strncmp(key, FACT_LOST_OF, strlen(FACT_LOST_OF)) != 0)
            continue;
        if (strcmp(key + strlen(FACT_LOST_OF), a->timer) == 0)
            return fmax((double)fact->number, 0);
        known_by_event = true;
    }
    return known_by_event ? 0 : a->lost_samples * a->timer_samples / fmax(a->samples, 1);
}

/* Timers of whole CPUs also lose the samples of other programs, which would have been thrown away.
 * The target cannot have lost more than its CPU time leaves room for. */
void settle_losses(struct assessment *a)
{
    double reported = a->lost_timer_samples = reported_timer_losses(a);
    if (profile_fact_number(a->profile, FACT_PER_TASK, 1) || a->cpu_time <= 0 || a->period <= 0)
        return;
    double room = floor(fmax(a->cpu_time - a->sampled_time, 0) / a->period);
    a->lost_timer_samples = fmin(reported, room);
    a->lost_samples = fmax(a->lost_samples - (reported - a->lost_timer_samples), 0);
}

static double accounted_time(const struct assessment *a)
{
    return a->sampled_time + a->lost_timer_samples * a->period + a->throttled_time;
}

void assess_throttled(struct assessment *a)
{
    double whole = a->sampled_time >= 0 ? accounted_time(a) : a->cpu_time;
    if (a->throttled_time == 0) {
        APPEND(add_finding(a, "throttled", 0)->text, "The kernel never paused sampling.");
        return;
    }
    if (whole <= 0)
        whole = (double)profile_fact_number(a->profile, FACT_DURATION_NS, 0);
    struct finding *f = add_finding(a, "throttled", a->throttled_time / fmax(whole, 1));
    APPEND(f->text, "The kernel paused sampling for %s of the time (%s).",
           percent_text(f->share).text, duration_text(a->throttled_time).text);
    APPEND(f->remedy, "Sample less often with -F, or raise kernel.perf_event_max_sample_rate.");
}

const char *rights_remedy(const struct profile *profile)
{
    const char *recorded = profile_fact_text(profile, FACT_RIGHTS_REMEDY);
    return recorded[0] ? recorded : "record as root (sudo)";
}

static double unsampled_system_time(const struct profile *profile)
{
    if (profile_fact_number(profile, FACT_KERNEL_SAMPLED, 1))
        return 0;
    return (double)profile_fact_number(profile, FACT_SYSTEM_TIME_NS, -1);
}

/* Whether the event's modifiers have one letter and not the other. */
static bool is_limited_to(const char *name, char kept, char other)
{
    const char *mark = strrchr(name, strchr(name, '/') ? '/' : ':');
    return mark && strchr(mark, kept) && !strchr(mark, other);
}

static void explain_unsampled(const struct assessment *a, struct finding *f, double missing)
{
    const struct profile *profile = a->profile;
    bool lacked_rights = profile_fact(profile, FACT_RIGHTS_REMEDY) != NULL;
    bool user_only = is_limited_to(a->timer, 'u', 'k');
    if (user_only || is_limited_to(a->timer, 'k', 'u')) {
        APPEND(f->text, ", and %.80s leaves out time in %s", a->timer,
               user_only ? "the kernel" : "user space");
        APPEND(f->remedy, "To sample both, leave out :%c%s%s.", user_only ? 'u' : 'k',
               lacked_rights ? " and " : "", lacked_rights ? rights_remedy(profile) : "");
        return;
    }
    double system = unsampled_system_time(profile);
    bool per_task = profile_fact_number(profile, FACT_PER_TASK, 0);
    /* The kernel splits user from system time by ticks, so the split is only a guide. */
    bool in_kernel = system < 0 || system >= missing / 4;
    bool in_short_tasks = per_task && system < missing * 3 / 4;
    f->offers_kernel = in_kernel;
    if (in_kernel)
        APPEND(f->text, ": time in the kernel");
    if (in_short_tasks)
        APPEND(f->text, "%s tasks shorter than a sampling period", in_kernel ? ", and" : ":");
    if (in_kernel && in_short_tasks)
        APPEND(f->remedy,
               "To add kernel stacks and both kinds of time, %s. A higher -F catches more short "
               "tasks.",
               rights_remedy(profile));
    else if (in_kernel)
        APPEND(f->remedy, "To add kernel stacks and that time, %s.", rights_remedy(profile));
    else if (in_short_tasks)
        APPEND(f->remedy, "Sample more often with -F, or %s.",
               lacked_rights ? rights_remedy(profile)
                             : "sample whole CPUs: with -a, or a command without --per-task");
    else
        APPEND(f->remedy, "Timers fire late on a busy virtual machine and at high rates; try a "
                          "quieter machine or a lower -F.");
}

void assess_unsampled(struct assessment *a)
{
    if (a->cpu_time <= 0 || !a->timer)
        return;
    double missing = fmax(a->cpu_time - accounted_time(a), 0);
    double threads = fmin(fmax((double)a->profile->threads.count - 1, 1), MOST_ROUNDING_THREADS);
    struct finding *f = add_finding(a, "unsampled", missing / a->cpu_time);
    f->significant =
        f->share >= SIGNIFICANT_UNSAMPLED_SHARE && missing > ROUNDING_PERIODS * a->period * threads;
    if (missing == 0)
        APPEND(f->text, "All %s of CPU time is accounted for", duration_text(a->cpu_time).text);
    else
        APPEND(f->text, "%s of the CPU time (%s of %s) was not sampled",
               percent_text(f->share).text, duration_text(missing).text,
               duration_text(a->cpu_time).text);
    if (f->significant)
        explain_unsampled(a, f, missing);
    APPEND(f->text, ".");
}
