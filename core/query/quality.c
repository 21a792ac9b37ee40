#include "core/query/quality.h"

#include "core/base/text.h"
#include "core/formats/import/importer.h"

#include <math.h>
#include <stdarg.h>
#include <string.h>

static const double SIGNIFICANT_SHARE = 0.01;
/* The kernel's accounting and its sampling timers differ by a few percent on a busy machine. */
static const double SIGNIFICANT_UNSAMPLED_SHARE = 0.05;
/* Each thread may leave a couple of periods unsampled. Beyond this many threads, that adds up to
 * the very finding that short tasks are missed. */
enum { ROUNDING_PERIODS = 2, MOST_ROUNDING_THREADS = 16 };
enum { LARGEST_STACK_COPY = 65528 };

/* Times are in nanoseconds, and negative when unknown. */
struct assessment {
    const struct profile *profile;
    struct quality *quality;
    double samples; /* of every event */
    double period, sampled_time, cpu_time;
    const char *timer; /* the name of the event that stands for time, or NULL */
    double timer_samples, lost_timer_samples;
    double lost_samples, lost_task_records, throttled_time;
};

#define APPEND(array, ...) append(array, sizeof(array), __VA_ARGS__)

PRINTF_LIKE(3) static void append(char *text, size_t size, const char *format, ...)
{
    size_t used = strlen(text);
    va_list args;
    va_start(args, format);
    vsnprintf(text + used, size - used, format, args);
    va_end(args);
}

static struct finding *add_finding(struct assessment *a, const char *kind, double share)
{
    struct finding *finding = &a->quality->findings[a->quality->finding_count++];
    *finding = (struct finding){ kind, fmin(share, 1), share >= SIGNIFICANT_SHARE };
    return finding;
}

static bool has_fixed_period(const struct profile *profile)
{
    vec_each(event, &profile->events)
        if (event->period)
            return true;
    return false;
}

static void assess_lost(struct assessment *a)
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
static void settle_losses(struct assessment *a)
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

static void assess_throttled(struct assessment *a)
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

static const char *truncation_remedy(const struct profile *profile, size_t reason)
{
    if (reason == TRUNCATED_FELL_BEHIND && has_fixed_period(profile))
        return "Sample less often with a larger -c, or fewer events.";
    if (reason == TRUNCATED_FELL_BEHIND)
        return "Sample less often with -F, or allow more locked memory with `ulimit -l`.";
    if (reason != TRUNCATED_COPY_LIMIT)
        return "Build that code with -fasynchronous-unwind-tables or -fno-omit-frame-pointer.";
    if (profile_fact_number(profile, FACT_STACK_COPY_BYTES, 0) < LARGEST_STACK_COPY * 9 / 10)
        return "Copy more of each stack with --call-graph dwarf,65528.";
    return "The kernel copies no more than 64 KB; with -fno-omit-frame-pointer, stacks go on past "
           "that for up to 127 frames.";
}

static void assess_truncated(struct assessment *a)
{
    static const char *const causes[TRUNCATION_REASONS] = {
        [0] = "for another reason",
        [TRUNCATED_COPY_LIMIT] = "deeper than the stack copy",
        [TRUNCATED_NO_RULE] = "in code without unwind information",
        [TRUNCATED_FELL_BEHIND] = "while the recorder was behind",
    };
    const struct stack_quality *stacks = &a->quality->stacks;
    struct finding *f = add_finding(a, "truncated", stacks->truncated);
    if (f->share == 0) {
        APPEND(f->text, "No stack was cut short.");
        return;
    }
    APPEND(f->text, "%s of the stacks were cut short and sit under " TRUNCATED_NAME,
           percent_text(f->share).text);
    size_t top = 0, listed = 0;
    for (size_t reason = 0; reason < TRUNCATION_REASONS; reason++) {
        double share = stacks->truncated_by[reason];
        if (share > 0)
            APPEND(f->text, "%s %s %s", listed++ ? "," : ":", percent_text(share).text,
                   causes[reason]);
        top = share > stacks->truncated_by[top] ? reason : top;
    }
    APPEND(f->text, ".");
    APPEND(f->remedy, "%s", truncation_remedy(a->profile, top));
}

static const char *naming_remedy(uint32_t module_kind, bool has_build_id)
{
    if (module_kind == MODULE_KERNEL)
        return "Record as root, who may read the kernel's symbols.";
    if (module_kind == MODULE_USER && has_build_id)
        return "`hearth symbolize --debuginfod` downloads the debug symbols of a distribution's "
               "packages, and `hearth symbolize --debug-dir DIR` takes them from your own debug "
               "files or unstripped builds.";
    if (module_kind == MODULE_USER)
        return "Install the debug symbols (a -dbgsym or -debuginfo package) or use an unstripped "
               "build, and record again.";
    return "Code that is generated at run time has names only if its runtime publishes them.";
}

static void assess_unnamed(struct assessment *a)
{
    const struct stack_quality *stacks = &a->quality->stacks;
    struct finding *f = add_finding(a, "unnamed", stacks->unnamed_leaves);
    if (f->share == 0) {
        APPEND(f->text, "No sample is in a function without a name");
    } else {
        APPEND(f->text, "%s of the samples are in functions without a name",
               percent_text(f->share).text);
    }
    size_t listed = MIN(stacks->unnamed_module_count, (size_t)3);
    uint32_t kind = MODULE_USER;
    bool has_build_id = false;
    for (size_t i = 0; i < listed; i++) {
        const struct unnamed_module *entry = &stacks->unnamed_modules[i];
        const struct module *module = &a->profile->modules.items[entry->module];
        APPEND(f->text, "%s%.80s %s%s", i ? ", " : " (", profile_string(a->profile, module->name),
               percent_text(entry->share).text, i + 1 == listed ? ")" : "");
        kind = i ? kind : module->kind;
        has_build_id |= i == 0 && module->build_id;
    }
    if (stacks->unnamed_frames > 0) {
        APPEND(f->text, "; %s of all frames lack one", percent_text(stacks->unnamed_frames).text);
        APPEND(f->remedy, "%s", naming_remedy(kind, has_build_id));
    }
    APPEND(f->text, ".");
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
    bool user_only = is_limited_to(a->timer, 'u', 'k');
    if (user_only || is_limited_to(a->timer, 'k', 'u')) {
        APPEND(f->text, ", and %.80s leaves out time in %s", a->timer,
               user_only ? "the kernel" : "user space");
        APPEND(f->remedy, "Record as root and without :%c to sample both.", user_only ? 'u' : 'k');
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
        APPEND(f->remedy, "Recording as root (sudo) would add kernel stacks and both kinds of "
                          "time; a higher -F catches more short tasks.");
    else if (in_kernel)
        APPEND(f->remedy, "Recording as root (sudo) would add kernel stacks and that time.");
    else if (in_short_tasks)
        APPEND(f->remedy, "Record as root, or sample more often with -F.");
    else
        APPEND(f->remedy, "Timers fire late on a busy virtual machine and at high rates; try a "
                          "quieter machine or a lower -F.");
}

static void assess_unsampled(struct assessment *a)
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

static void explain_no_samples(const struct assessment *a, struct finding *f)
{
    double duration = (double)profile_fact_number(a->profile, FACT_DURATION_NS, -1);
    double paused = (double)profile_fact_number(a->profile, FACT_PAUSED_NS, 0);
    duration -= paused;
    double period = a->period > 0 ? a->period : (double)NS_PER_MS;
    *f = (struct finding){ .kind = "no_samples", .text = "The profile has no samples" };
    if (a->profile->ending == PROFILE_GROWING) {
        APPEND(f->text, " yet. Only running code is sampled.");
    } else if (a->lost_samples > 0) {
        APPEND(f->text, ": all of them were lost.");
    } else if (paused > 0 && duration < period) {
        APPEND(f->text, ": the recording was paused all along.");
        APPEND(f->remedy, "Give a shorter --delay, or resume it with SIGUSR2.");
    } else if (!a->timer && a->profile->counters.count) {
        APPEND(f->text, ": what was to be sampled did not happen, or not often enough.");
        APPEND(f->remedy, "`hearth stat -e` counts an event, and -c 1 samples it each time.");
    } else if (duration >= 100 * period && a->cpu_time < duration / 10) {
        APPEND(f->text,
               ": the program was idle for the %s recorded, and only running code is "
               "sampled.",
               duration_text(duration).text);
        APPEND(f->remedy, "Record while it is doing work.");
    } else if (duration >= 0 || a->cpu_time >= 0) {
        APPEND(f->text, ": the run was too short (%s%s)",
               duration_text(a->cpu_time >= 0 ? a->cpu_time : duration).text,
               a->cpu_time >= 0 ? " of CPU time" : "");
        if (a->period > 0)
            APPEND(f->text, " for one sample every %s", duration_text(a->period).text);
        APPEND(f->text, ".");
        APPEND(f->remedy, "Give the program more work, or sample more often, as with -F 10000.");
    } else {
        APPEND(f->text, ": the program was idle, or the recording too short.");
        APPEND(f->remedy, "Record for longer, while the program is doing work.");
    }
}

bool describe_ending(const struct profile *profile, struct finding *f)
{
    struct short_text offset = count_text((int64_t)profile->ending_offset);
    if (profile->ending == PROFILE_DAMAGED) {
        *f = (struct finding){ .kind = "damaged", .remedy = "Copy or record it again." };
        APPEND(f->text, "The file is damaged at byte %s; only what comes before is shown.",
               offset.text);
    } else if (profile->ending == PROFILE_UNFINISHED) {
        *f = (struct finding){
            .kind = "unfinished",
            .remedy = "If it is still being recorded, open it again later; otherwise copy it again."
        };
        APPEND(f->text, "The file is unfinished; what its first %s bytes hold is shown.",
               offset.text);
    }
    return profile->ending == PROFILE_DAMAGED || profile->ending == PROFILE_UNFINISHED;
}

static bool add_notice(struct quality *quality, const char *kind, const char *text,
                       const char *remedy)
{
    if (!vec_push(&quality->notices, (struct remark){ .kind = kind }))
        return false;
    struct remark *remark = &vec_last(&quality->notices);
    remark->text = strdup(text);
    remark->remedy = strdup(remedy);
    return remark->text && remark->remedy;
}

/* The counter of an event that was limited to user space has :u after the name. */
static const struct counter *counter_of(const struct profile *profile, const char *name)
{
    size_t length = strlen(name);
    vec_each(counter, &profile->counters) {
        const char *own = profile_string(profile, counter->name);
        if (strncmp(own, name, length) == 0 && (!own[length] || strcmp(own + length, ":u") == 0))
            return counter;
    }
    return NULL;
}

/* To keep a frequency the kernel guesses each period, and a guess can be far off. */
static bool notice_rough_weights(const struct assessment *a, const struct event *event,
                                 struct amount total)
{
    static const double most_difference = 0.2;
    const char *name = profile_string(a->profile, event->name);
    const struct counter *counter = counter_of(a->profile, name);
    if (!event->frequency || name == a->timer || !total.samples || !counter ||
        strcmp(profile_string(a->profile, event->unit), UNIT_COUNT) != 0 ||
        fabs((double)total.weight - (double)counter->value) <=
            most_difference * (double)counter->value)
        return true;
    struct finding f = { 0 };
    APPEND(f.text, "The samples of %.80s stand for %s, but %s were counted, so shares are rough.",
           name, count_text(total.weight).text,
           count_text((int64_t)MIN(counter->value, (uint64_t)INT64_MAX)).text);
    return add_notice(a->quality, "rough_weights", f.text,
                      "Sample at a fixed period, with -c in place of -F.");
}

static bool gather_notices(const struct assessment *a)
{
    const struct profile *p = a->profile;
    struct finding f = { 0 };
    if (describe_ending(p, &f) && !add_notice(a->quality, f.kind, f.text, f.remedy))
        return false;
    if (a->samples == 0) {
        explain_no_samples(a, &f);
        if (!add_notice(a->quality, f.kind, f.text, f.remedy))
            return false;
    }
    if (a->lost_task_records > 0 &&
        !add_notice(a->quality, "lost_task_records",
                    "Records of mappings and thread names were lost, so some names may be missing "
                    "or wrong.",
                    "Sample less often with -F."))
        return false;
    vec_each(notice, &p->notices)
        if (!add_notice(a->quality, profile_string(p, notice->kind),
                        profile_string(p, notice->text), profile_string(p, notice->remedy)))
            return false;
    return true;
}

/* Page faults or instructions come at no steady pace, so their samples say nothing of time. */
static bool is_cycles(const char *name)
{
    static const char *const kinds[] = { "cycles", "cpu-cycles", "ref-cycles" };
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        size_t length = strlen(kinds[i]);
        if (strncmp(name, kinds[i], length) == 0 && (!name[length] || strchr(":/", name[length])))
            return true;
    }
    return false;
}

static void measure_time(struct assessment *a, const struct event *event, struct amount total)
{
    const char *name = profile_string(a->profile, event->name);
    bool is_clock = strcmp(profile_string(a->profile, event->unit), UNIT_NANOSECONDS) == 0;
    if (a->timer || !(is_clock || (event->frequency && is_cycles(name))))
        return;
    a->timer = name;
    a->timer_samples = (double)total.samples;
    a->period = event->frequency ? 1e9 / event->frequency : (double)event->period;
    a->sampled_time =
        is_clock ? (double)total.weight / pow(10, event->decimals) : a->timer_samples * a->period;
    if (total.samples)
        a->period = a->sampled_time / a->timer_samples;
}

bool quality_assess(struct quality *quality, const struct profile *profile, struct error *err)
{
    struct assessment a = { profile, quality, .period = -1, .sampled_time = -1 };
    a.cpu_time = (double)profile_fact_number(profile, FACT_CPU_TIME_NS, -1);
    vec_each(event, &profile->events) {
        struct amount total;
        if (!event_total(profile, event, &total, err))
            return false;
        if (a.samples == 0 && total.samples &&
            !stack_quality_measure(&quality->stacks, profile, event))
            return error_no_memory(err);
        a.samples += (double)total.samples;
        measure_time(&a, event, total);
        if (!notice_rough_weights(&a, event, total))
            return error_no_memory(err);
    }
    vec_each(loss, &profile->losses) {
        double amount = fmax((double)loss->amount, 0);
        a.lost_samples += loss->kind == LOSS_SAMPLES ? amount : 0;
        a.lost_task_records += loss->kind == LOSS_TASK_RECORDS ? amount : 0;
        a.throttled_time += loss->kind == LOSS_THROTTLED_NS ? amount : 0;
    }
    settle_losses(&a);
    quality->lost_samples = (int64_t)fmin(a.lost_samples, 9e18);
    const char *format = profile_fact_text(profile, FACT_IMPORTED_FROM);
    bool would_tell = !format[0] || strcmp(format, "perf.data") == 0;
    if (would_tell || a.lost_samples > 0)
        assess_lost(&a);
    if (would_tell || a.throttled_time > 0)
        assess_throttled(&a);
    assess_truncated(&a);
    assess_unnamed(&a);
    assess_unsampled(&a);
    return gather_notices(&a) || error_no_memory(err);
}

void quality_free(struct quality *quality)
{
    vec_each(remark, &quality->notices) {
        free(remark->text);
        free(remark->remedy);
    }
    vec_free(&quality->notices);
}
