#include "core/query/views/summary/missed_samples.h"

#include "core/base/text.h"

#include <math.h>
#include <string.h>

/* Each thread may leave up to two periods unsampled. With more threads than the maximum, that time
 * is no longer rounding: it means that short tasks are being missed. */
enum { ROUNDING_PERIODS = 2, MAX_ROUNDING_THREADS = 16 };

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
    APPEND(f->remedy, "Sample less often with %s", by_period ? "a larger -c" : "-F");
    if (profile_fact_text(a->profile, FACT_IMPORTED_FROM)[0])
        APPEND(f->remedy, ", or give perf larger buffers with -m.");
    else if (profile_fact(a->profile, FACT_RIGHTS_REMEDY))
        APPEND(f->remedy, ". For larger buffers, raise `ulimit -l` or %s.",
               privilege_advice(a->profile));
    else
        APPEND(f->remedy, ", or copy less stack with --call-graph dwarf,%d.",
               by_period ? 2048 : 8192);
}

static double accounted_time(const struct assessment *a)
{
    return a->timer.sampled_ns + a->throttled_time +
           profile_lost_timer_samples(a->profile, &a->timer) * a->timer.period_ns;
}

void assess_throttled(struct assessment *a)
{
    double whole = a->timer.name ? accounted_time(a) : a->cpu_time;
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

/* Returns the CPU time of processes that the kernel did not let the events follow. The task clock
 * missed them too. */
static double unrecorded_process_time(const struct assessment *a)
{
    const struct counter *clock = counter_of(a->profile, "task-clock");
    return clock ? fmax(a->cpu_time - (double)clock->value, 0) : 0;
}

/* Returns how much CPU time the samples can represent, or a negative number if that is unknown.
 * When sampling at a frequency, the kernel shortens the period until each second on a CPU has its
 * full number of samples, even if the event excludes part of that second. So the answer must come
 * from the CPU clocks and not from the samples. */
static double sampleable_time(const struct assessment *a)
{
    bool kernel_only = is_limited_to(a->timer.name, 'k', 'u');
    bool user_only = is_limited_to(a->timer.name, 'u', 'k') ||
                     !profile_fact_number(a->profile, FACT_KERNEL_SAMPLED, 1);
    if (a->timer.is_clock || !(kernel_only || user_only))
        return a->cpu_time;
    double system = (double)profile_fact_number(a->profile, FACT_SYSTEM_TIME_NS, -1);
    return system < 0 || kernel_only ? system : fmax(a->cpu_time - system, 0);
}

static void explain_unsampled(const struct assessment *a, struct finding *f, double missing)
{
    const struct profile *profile = a->profile;
    bool lacked_privileges = profile_fact(profile, FACT_RIGHTS_REMEDY) != NULL;
    if (unrecorded_process_time(a) >= missing / 2) {
        APPEND(f->text, ": %s is in processes that could not be recorded",
               duration_text(unrecorded_process_time(a)).text);
        APPEND(f->remedy, "To sample every process, add -a%s%s.", lacked_privileges ? " and " : "",
               lacked_privileges ? privilege_advice(profile) : "");
        return;
    }
    bool user_only = is_limited_to(a->timer.name, 'u', 'k');
    if (user_only || is_limited_to(a->timer.name, 'k', 'u')) {
        APPEND(f->text, ", and %.80s leaves out time in %s", a->timer.name,
               user_only ? "the kernel" : "user space");
        APPEND(f->remedy, "To sample both, leave out :%c%s%s.", user_only ? 'u' : 'k',
               lacked_privileges ? " and " : "",
               lacked_privileges ? privilege_advice(profile) : "");
        return;
    }
    double system = unsampled_system_time(profile);
    double tasks = (double)profile_fact_number(profile, FACT_TASKS, INT64_MAX);
    bool has_enough_tasks = profile_fact_number(profile, FACT_PER_TASK, 0) &&
                            tasks * ROUNDING_PERIODS * a->timer.period_ns >= missing / 4;
    /* The kernel splits user and system time by ticks, so the split is only approximate. */
    bool in_kernel = system < 0 || system >= missing / 4;
    bool in_short_tasks = has_enough_tasks && system < missing * 3 / 4;
    f->offers_kernel = in_kernel;
    if (in_kernel)
        APPEND(f->text, ": time in the kernel");
    if (in_short_tasks)
        APPEND(f->text, "%s tasks shorter than a sampling period", in_kernel ? ", and" : ":");
    if (in_kernel && in_short_tasks)
        APPEND(f->remedy,
               "To add kernel stacks and both kinds of time, %s. A higher -F catches more short "
               "tasks.",
               privilege_advice(profile));
    else if (in_kernel)
        APPEND(f->remedy, "To add kernel stacks and that time, %s.", privilege_advice(profile));
    else if (in_short_tasks)
        APPEND(f->remedy, "Sample more often with -F, or %s.",
               lacked_privileges ? privilege_advice(profile)
                                 : "sample whole CPUs: with -a, or a command without --per-task");
    else
        APPEND(f->remedy, "Timers fire late on a busy virtual machine and at high rates; try a "
                          "quieter machine or a lower -F.");
}

void assess_unsampled(struct assessment *a)
{
    if (a->cpu_time <= 0 || !a->timer.name || sampleable_time(a) < 0)
        return;
    double left_out = (double)profile_fact_number(a->profile, FACT_HEAP_OWN_NS, 0);
    double missing = fmax(a->cpu_time - fmin(accounted_time(a) + left_out, sampleable_time(a)), 0);
    double threads = fmin(fmax((double)a->profile->threads.count - 1, 1), MAX_ROUNDING_THREADS);
    struct finding *f = add_finding(a, "unsampled", missing / a->cpu_time);
    f->significant = f->share >= SIGNIFICANT_UNSAMPLED_SHARE &&
                     missing > ROUNDING_PERIODS * a->timer.period_ns * threads;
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
