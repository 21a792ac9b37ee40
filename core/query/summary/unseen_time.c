/* Wall time that has no stack, or was not recorded. */
#include "core/base/text.h"
#include "core/query/summary/assessment.h"
#include "core/query/summary/wall_quality.h"
#include "core/query/wall_events.h"

#include <math.h>

/* A large share of little time misleads nobody, so it is weighed against all of the time too. */
static struct finding *add_unseen(struct assessment *a, const char *kind, double part, double of,
                                  double whole)
{
    struct finding *f = add_finding(a, kind, part / fmax(of, 1));
    f->significant = f->share >= SIGNIFICANT_UNSAMPLED_SHARE && part >= SIGNIFICANT_SHARE * whole;
    return f;
}

static void assess_unseen_waits(struct assessment *a, const struct unseen_time *t)
{
    struct finding *f = add_unseen(a, "unseen_waits", t->unseen_waiting, t->waiting, t->whole);
    if (f->share == 0) {
        APPEND(f->text, "Every wait has its stack.");
        return;
    }
    APPEND(f->text, "%s of the waiting (%s of %s) has no stack; it is under " UNSEEN_WAIT_NAME ".",
           percent_text(f->share).text, duration_text(t->unseen_waiting).text,
           duration_text(t->waiting).text);
    if (profile_fact_number(a->profile, FACT_WAKEUPS, 0) ||
        profile_fact_number(a->profile, FACT_KERNEL_SAMPLED, 0))
        APPEND(f->remedy, "Where threads switch very often, `hearth record --wall --wait-freq max` "
                          "takes more stacks. A wait that began before the recording may have "
                          "none; let hearth start the program.");
    else
        APPEND(f->remedy,
               "Each stack was read while its thread waited, which misses short waits. To get them "
               "all, %s.",
               rights_remedy(a->profile));
}

static void assess_unseen_running(struct assessment *a, const struct unseen_time *t)
{
    struct finding *f = add_unseen(a, "unseen_runs", t->unseen_running, t->running, t->whole);
    if (f->share == 0) {
        APPEND(f->text, "All running time has a stack.");
        return;
    }
    APPEND(f->text,
           "%s of the running time (%s of %s) has no sample; it is under " UNSEEN_RUN_NAME ".",
           percent_text(f->share).text, duration_text(t->unseen_running).text,
           duration_text(t->running).text);
    if (profile_fact_number(a->profile, FACT_KERNEL_SAMPLED, 1))
        APPEND(f->remedy, "Sample more often with -F, which catches shorter runs.");
    else
        APPEND(f->remedy, "Sample more often with -F. To sample the kernel too, %s.",
               rights_remedy(a->profile));
}

static void assess_gaps(struct assessment *a, const struct unseen_time *t)
{
    struct finding *f = add_finding(a, "gaps", t->gaps / t->whole);
    if (f->share == 0) {
        APPEND(f->text, "The state of each thread is known throughout.");
        return;
    }
    /* A pause is a gap among the states, but no part of wall-time. */
    bool was_paused = !a->has_waits && profile_fact_number(a->profile, FACT_PAUSED_NS, 0) > 0;
    APPEND(f->text, "%s of the threads' time (%s) is a gap, marked " GAP_NAME ": %s.",
           percent_text(f->share).text, duration_text(t->gaps).text,
           was_paused ? "recording was paused, or switch records were lost"
                      : "switch records were lost, or are from only some CPUs");
    APPEND(f->remedy, "%s fewer threads, or allow more locked memory with `ulimit -l`.",
           was_paused ? "Select a time range without the pause. Against losses, record" : "Record");
}

bool assess_wall_time(struct assessment *a)
{
    struct unseen_time t;
    if (!unseen_time_measure(&t, a->profile))
        return false;
    /* A wall-time that has been through another format has lost its markers. */
    const char *format = profile_fact_text(a->profile, FACT_IMPORTED_FROM);
    if (t.whole <= 0 || (format[0] && !a->profile->thread_states.count))
        return true;
    if (t.running + t.waiting > 0) {
        assess_unseen_waits(a, &t);
        assess_unseen_running(a, &t);
    }
    assess_gaps(a, &t);
    return true;
}
