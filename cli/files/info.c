#include "cli/base/output.h"
#include "cli/input/input.h"
#include "cli/input/selection_flags.h"
#include "core/base/text.h"
#include "core/profile/process_tree.h"
#include "core/query/extract/extract.h"
#include "core/query/states/wall_events.h"
#include "core/query/views/summary/memory.h"
#include "core/query/views/summary/summary.h"
#include "core/runtimes/runtime_info.h"

#include <math.h>
#include <string.h>
#include <time.h>

#define LABEL "%-12s"

static const struct option_spec info_options[] = {
    { OPT_JSON, 0, NULL, "Print JSON, as in the API's summary." },
    { 0 },
};

static void print_text_fact(const struct profile *profile, const char *label, const char *key)
{
    if (profile_fact_text(profile, key)[0])
        print_line(stdout, LABEL "%s", label, profile_fact_text(profile, key));
}

static void print_time_fact(const struct profile *profile, const char *label, const char *key)
{
    int64_t ns = profile_fact_number(profile, key, -1);
    if (ns >= 0)
        print_line(stdout, LABEL "%s", label, duration_text((double)ns).text);
}

static void print_facts(const struct profile *profile)
{
    print_text_fact(profile, "Format", FACT_IMPORTED_FROM);
    print_text_fact(profile, "Command", FACT_COMMAND);
    print_text_fact(profile, "Commit", FACT_COMMIT);
    print_text_fact(profile, "Host", FACT_HOST);
    print_text_fact(profile, "Kernel", FACT_KERNEL);
    print_text_fact(profile, "Machine", FACT_ARCH);
    print_text_fact(profile, "Recorder", FACT_RECORDER);
    time_t started = profile_fact_number(profile, FACT_START_UNIX_NS, 0) / NS_PER_SECOND;
    struct tm local;
    char when[64];
    if (started && localtime_r(&started, &local) && strftime(when, sizeof when, "%F %T %Z", &local))
        print_line(stdout, LABEL "%s", "Started", when);
    print_time_fact(profile, "Duration", FACT_DURATION_NS);
    print_time_fact(profile, "Paused", FACT_PAUSED_NS);
    print_time_fact(profile, "CPU time", FACT_CPU_TIME_NS);
    if (profile_fact(profile, FACT_EXIT_STATUS))
        print_line(stdout, LABEL "%s", "Exit status",
                   count_text(profile_fact_number(profile, FACT_EXIT_STATUS, 0)).text);
}

static void print_jit_files(const struct profile *profile)
{
    enum { MAX_LISTED = 10 };
    size_t count = 0;
    vec_each(fact, &profile->facts) {
        const char *key = profile_string(profile, fact->key);
        if (strncmp(key, FACT_JIT_FILE, strlen(FACT_JIT_FILE)) == 0 && count++ < MAX_LISTED)
            print_line(stdout, LABEL "%s (%s name%s)", count == 1 ? "JIT files" : "",
                       key + strlen(FACT_JIT_FILE), count_text(fact->number).text,
                       fact->number == 1 ? "" : "s");
    }
    if (count > MAX_LISTED)
        print_line(stdout, LABEL "and %zu more, which --json lists", "", count - MAX_LISTED);
}

static void print_embedded(const struct summary *summary)
{
    if (summary->code_bytes)
        print_line(stdout, LABEL "%s bytes, of %zu function%s", "Code",
                   count_text((int64_t)summary->code_bytes).text, summary->profile->code.count,
                   summary->profile->code.count == 1 ? "" : "s");
    if (summary->source_bytes)
        print_line(stdout, LABEL "%s bytes, from:", "Source",
                   count_text((int64_t)summary->source_bytes).text);
    vec_each(file, &summary->source_files)
        print_line(stdout, LABEL "%s", "", profile_string(summary->profile, *file));
}

static void print_event(const struct profile *profile, const struct event *event,
                        struct amount total)
{
    const char *unit = profile_string(profile, event->unit);
    double weight_ns = event_weight_ns(profile, event);
    bool timed = weight_ns > 0;
    struct short_text weight = timed             ? duration_text((double)total.weight * weight_ns)
                               : event->decimals ? decimal_text(total.weight, event->decimals)
                                                 : count_text(total.weight);
    bool shows_unit = !timed && strcmp(unit, UNIT_COUNT) != 0;
    char rate[48] = "";
    if (event->frequency)
        snprintf(rate, sizeof rate, " at %u Hz", event->frequency);
    const char *noun = event_count_noun(profile, event);
    char counted[160] = "";
    if (noun)
        snprintf(counted, sizeof counted, "%s %.40s%s%s, ", count_text(total.samples).text, noun,
                 total.samples == 1 ? "" : "s", rate);
    print_line(stdout, LABEL "%s: %s%s%s%s %s", "Event", profile_string(profile, event->name),
               counted, weight.text, shows_unit ? " " : "", shows_unit ? unit : "",
               event->kind == EVENT_SNAPSHOT ? "at one moment" : "in all");
}

static void print_key_total(const struct key_total *key, struct amount whole)
{
    print_line(stdout, "  %s", key->key);
    size_t listed = MIN(key->value_count, (size_t)MAX_LISTED_VALUES);
    for (const struct value_total *value = key->top; value < key->top + listed; value++)
        print_line(
            stdout, "%10s  %s",
            percent_text(whole.weight ? (double)value->amount.weight / (double)whole.weight : 0)
                .text,
            value->value);
    if (key->value_count > listed)
        print_line(stdout, "%10s  and %s more, which `hearth report --sort label:%s` lists", "",
                   count_text((int64_t)(key->value_count - listed)).text, key->key);
}

/* Prints those of the default event, or else of the first event that has labels. */
static void print_sample_labels(const struct summary *summary)
{
    const struct profile *profile = summary->profile;
    const key_totals *by_event = summary->labels.by_event.items;
    size_t index =
        profile->events.count ? (size_t)(default_event(profile) - profile->events.items) : 0;
    for (size_t next = 0; next < profile->events.count && !by_event[index].count; next++)
        index = next;
    if (!profile->events.count || !by_event[index].count)
        return;
    putchar('\n');
    print_line(stdout, "Sample labels, by share of %s",
               profile_string(profile, profile->events.items[index].name));
    vec_each(key, &by_event[index])
        print_key_total(key, summary->totals.items[index]);
}

static void print_thread_time(const struct summary *summary)
{
    double whole = 0;
    for (size_t kind = 0; kind < THREAD_STATE_KINDS; kind++)
        whole += summary->state_ns[kind];
    if (whole <= 0)
        return;
    puts("\nTime of all threads");
    for (uint32_t kind = THREAD_RUNNING; kind < THREAD_STATE_KINDS; kind++)
        if (summary->state_ns[kind] >
            0) /* a 0 may only mean that the state could not be detected */
            print_line(stdout, "%10s %7s  %s", duration_text(summary->state_ns[kind]).text,
                       percent_text(summary->state_ns[kind] / whole).text,
                       thread_state_label(kind));
    if (!profile_fact_number(summary->profile, FACT_WAKEUPS, 0) && !summary->profile->wakeups.count)
        puts("  Wake-ups were not recorded, so a sleep lasts until its thread runs again.");
}

static void print_peaks(const struct profile *profile)
{
    struct largest_processes largest = largest_processes_of(profile);
    for (size_t i = 0; i < largest.count; i++) {
        const struct process_node *node = largest.nodes[i];
        print_line(stdout, LABEL "%s%s  %s:%s", i ? "" : "Peak RSS",
                   node->peak_is_exact ? "" : "at least ", size_text((uint64_t)node->peak_rss).text,
                   process_id_text(node->pid, node->reuse).text,
                   process_label(profile, node->last_row));
    }
    if (largest.measured > largest.count)
        print_line(stdout, LABEL "and %s more, which `hearth processes --flat --sort peak` lists",
                   "", count_text((int64_t)(largest.measured - largest.count)).text);
}

static void print_counters(const struct summary *summary)
{
    struct counts counts = summary_counts(summary);
    if (counts.count)
        puts("\nCounters");
    vec_each(count, &summary->counters) {
        struct metric metric = count_metric(&counts, count);
        struct short_text value = count->state != COUNT_KNOWN ? (struct short_text){ "not counted" }
                                  : count_is_clock(count)
                                      ? duration_text(count->value)
                                      : count_text((int64_t)fmin(count->value, 9e18));
        char ratio[96] = "", estimate[96] = "";
        if (metric.unit)
            snprintf(ratio, sizeof ratio, "%.*f%s %s", metric.decimals, metric.value,
                     metric.is_percent ? "%" : "", metric.unit);
        if (count->state == COUNT_KNOWN && count->running_share < 1)
            snprintf(estimate, sizeof estimate, " (estimated from %s of the time)",
                     percent_text(count->running_share).text);
        print_line(stdout, "%16s  %-*s %s%s", value.text, metric.unit ? 28 : 0, count->name, ratio,
                   estimate);
    }
    vec_each(count, &summary->counters) {
        struct plain_reading reading = count_reading(&counts, count);
        if (reading.kind)
            print_line(stdout, "  %s", reading.text);
    }
}

static void print_advice(const char *label, int width, const char *text, const char *remedy)
{
    print_line(stdout, "%-*s%s", width, label, text);
    if (remedy[0])
        print_line(stdout, "%-*s%s", width, "", remedy);
}

static void print_summary(const struct summary *summary)
{
    const struct profile *profile = summary->profile;
    print_facts(profile);
    for (size_t i = 0; i < profile->events.count; i++)
        print_event(profile, &profile->events.items[i], summary->totals.items[i]);
    print_line(stdout, LABEL "%zu", "Processes", summary->processes);
    print_line(stdout, LABEL "%zu", "Threads", summary->threads);
    print_line(stdout, LABEL "%zu", "Modules", summary->modules);
    print_peaks(profile);
    print_jit_files(profile);
    print_embedded(summary);
    print_sample_labels(summary);
    print_thread_time(summary);
    print_counters(summary);
    puts("\nData quality");
    int width = 12;
    for (size_t i = 0; i < summary->quality.finding_count; i++)
        width = MAX(width, (int)strlen(summary->quality.findings[i].kind) + 3);
    for (size_t i = 0; i < summary->quality.finding_count; i++) {
        const struct finding *finding = &summary->quality.findings[i];
        char label[32];
        snprintf(label, sizeof label, "%s %s", finding->significant ? "!" : " ", finding->kind);
        print_advice(label, width, finding->text, finding->significant ? finding->remedy : "");
    }
    vec_each(notice, &summary->quality.notices)
        print_advice("! notice", width, notice->text, notice->remedy);
}

static bool print_json(const struct summary *summary, struct error *err)
{
    struct sink out = sink_to_fd(STDOUT_FILENO);
    struct json_writer json = { .sink = &out };
    jw_object(&json, NULL);
    if (!summary_write_members(summary, &json))
        return error_no_memory(err);
    jw_end_object(&json);
    sink_char(&out, '\n');
    return finish_stdout(&out, err);
}

static int run_info(const struct args *args, struct error *err)
{
    SCOPED(selection_free) struct selection selection = { 0 };
    if (!input_refuse_operands(args, err) || !selection_from_flags(&selection, args, err))
        return EXIT_USAGE;
    SCOPED(profile_release) struct profile *profile = input_load(args, NULL, err);
    SCOPED(profile_release) struct profile *part = NULL;
    SCOPED(summary_free) struct summary summary = { 0 };
    if (!profile || !selection_fit(&selection, profile, err) ||
        !profile_extract_if_partial(&part, profile, &selection, err) ||
        !summary_build(&summary, part ? part : profile, err))
        return EXIT_FAILURE;
    if (args_has(args, OPT_JSON))
        return print_json(&summary, err) ? EXIT_SUCCESS : EXIT_FAILURE;
    print_summary(&summary);
    return EXIT_SUCCESS;
}

const struct command info_command = {
    .name = "info",
    .summary = "Summarise a profile and its data quality",
    .usage = "[FILE] [--json] [OPTIONS]",
    .details = "Shows what was recorded, and the shares that were lost, throttled, truncated, "
               "unnamed or not sampled; with --wall, also how the time of threads divides, and "
               "what has no stack. A share that is large enough to mislead is marked with ! "
               "and comes with its remedy.",
    .examples = "hearth info\n"
                "hearth info before.hearth --json\n",
    .options = { .tables = { input_options, info_options, search_options },
                 .selects = SELECTS_SAMPLES,
                 .names_input = operand_is_input },
    .run = run_info,
};
