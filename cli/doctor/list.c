#include "cli/base/command.h"
#include "collector/events/names/event_parser.h"
#include "collector/events/planned_event.h"
#include "collector/permissions/perf_access.h"
#include "core/base/json_writer.h"
#include "core/base/suggest.h"
#include "core/base/text.h"

#include <errno.h>
#include <fnmatch.h>

static const struct {
    const char *word, *other_word, *label;
} kinds[EVENT_KINDS] = {
    [EVENT_HARDWARE] = { "hardware", "hw", "Hardware event" },
    [EVENT_SOFTWARE] = { "software", "sw", "Software event" },
    [EVENT_CACHE] = { "cache", "hwcache", "Hardware cache event" },
    [EVENT_PMU] = { "pmu", "pmu", "Kernel PMU event" },
    [EVENT_VENDOR] = { "vendor", "pfm", "Vendor event" },
    [EVENT_TRACEPOINT] = { "tracepoint", "tracepoints", "Tracepoint event" },
};

enum access { AVAILABLE, USER_SPACE_ONLY, NEEDS_ROOT, NOT_SUPPORTED };
static const char *const access_words[] = { "available", "user space only", "needs root",
                                            "not supported" };

struct listing {
    const struct args *args;
    struct event_catalog sources;
    struct json_writer *json; /* or NULL */
    struct nearest_names nearest;
    bool may_trace;
    size_t listed;
};

static int kind_named(const char *word)
{
    for (int kind = 0; kind < EVENT_KINDS; kind++)
        if (strcmp(word, kinds[kind].word) == 0 || strcmp(word, kinds[kind].other_word) == 0)
            return kind;
    return -1;
}

static bool name_matches(const char *pattern, const char *name)
{
    return name && (strcasestr(name, pattern) || fnmatch(pattern, name, FNM_CASEFOLD) == 0);
}

static bool is_wanted(const struct args *args, const struct listed_event *event)
{
    for (char **pattern = args->operands; *pattern; pattern++) {
        int kind = kind_named(*pattern);
        if (kind >= 0 ? kind == (int)event->kind
                      : name_matches(*pattern, event->name) || name_matches(*pattern, event->alias))
            return true;
    }
    return args->operand_count == 0;
}

static enum access find_access(struct listing *listing, const struct listed_event *listed)
{
    /* Trying each of some thousand tracepoints would take a minute. */
    if (listed->kind == EVENT_TRACEPOINT)
        return listing->may_trace ? AVAILABLE : NEEDS_ROOT;
    struct error err;
    SCOPED(event_list_free) struct event_list events = { 0 };
    if (!event_list_parse(&events, listed->name, &listing->sources, &err))
        return NOT_SUPPORTED;
    struct planned_event event = event_plan(&events.items[0], (struct perf_event_attr){ 0 });
    if (event.refusal)
        return is_denial(event.refusal) ? NEEDS_ROOT : NOT_SUPPORTED;
    return event.kernel_denied ? USER_SPACE_ONLY : AVAILABLE;
}

static void write_event(struct json_writer *json, const struct listed_event *event,
                        enum access access)
{
    jw_object(json, NULL);
    jw_string(json, "name", event->name);
    if (event->alias)
        jw_string(json, "alias", event->alias);
    jw_string(json, "kind", kinds[event->kind].word);
    jw_string(json, "access", access_words[access]);
    if (event->description)
        jw_string(json, "description", event->description);
    jw_end_object(json);
}

static void list_event(void *context, const struct listed_event *event)
{
    struct listing *listing = context;
    if (!is_wanted(listing->args, event)) {
        nearest_names_offer(&listing->nearest, event->name);
        if (event->alias)
            nearest_names_offer(&listing->nearest, event->alias);
        return;
    }
    listing->listed++;
    enum access access = find_access(listing, event);
    if (listing->json) {
        write_event(listing->json, event, access);
        return;
    }
    char names[2 * EVENT_NAME_SIZE], mark[32] = "";
    snprintf(names, sizeof names, "%s%s%s", event->name, event->alias ? " OR " : "",
             event->alias ? event->alias : "");
    if (access != AVAILABLE)
        snprintf(mark, sizeof mark, " (%s)", access_words[access]);
    print_line(stdout, "  %-50s [%s]%s", names, kinds[event->kind].label, mark);
    if (event->description && !args_has(listing->args, OPT_NO_DESC))
        print_line(stdout, "       [%s]", event->description);
}

static bool may_want_kind(struct listing *listing, enum event_category kind)
{
    for (char **pattern = listing->args->operands; *pattern; pattern++)
        if (kind_named(*pattern) < 0 || kind_named(*pattern) == (int)kind)
            return true;
    /* Hundreds of names that a machine without counters cannot use would bury the rest. */
    return listing->args->operand_count == 0 &&
           (kind != EVENT_VENDOR || event_catalog_pmus(&listing->sources)->core_types);
}

static void list_kinds(struct listing *listing)
{
    for (enum event_category kind = 0; kind < EVENT_KINDS; kind++) {
        struct error why;
        if (may_want_kind(listing, kind) &&
            !event_catalog_list(&listing->sources, kind,
                                &(struct event_visitor){ list_event, listing }, &why)) {
            fflush(stdout);
            say("%s", why.text);
        }
    }
    event_catalog_close(&listing->sources);
}

static int run_list(const struct args *args, struct error *err)
{
    struct sink out = sink_to_fd(STDOUT_FILENO);
    struct json_writer json = { .sink = &out };
    struct listing listing = { args, .json = args_has(args, OPT_JSON) ? &json : NULL,
                               .nearest = { args->operand_count ? args->operands[0] : "" },
                               .may_trace = may_trace() };
    if (listing.json) {
        jw_object(&json, NULL);
        jw_array(&json, "events");
    }
    list_kinds(&listing);
    if (listing.json) {
        jw_end_array(&json);
        jw_end_object(&json);
        sink_char(&out, '\n');
        if (!sink_finish(&out, err))
            return EXIT_FAILURE;
    } else if (args->operand_count == 0) {
        printf("  %-50s [Raw hardware event descriptor]\n", "rNNN");
        printf("  %-50s [Raw hardware event descriptor]\n", "pmu/term=value[,...]/modifiers");
    }
    if (listing.listed)
        return EXIT_SUCCESS;
    error_set(err, ENOENT, "no event matches '%s'", listing.nearest.wanted);
    nearest_names_append(&listing.nearest, "", err);
    return EXIT_FAILURE;
}

static const struct option_spec list_options[] = {
    { OPT_NO_DESC, 0, NULL, "Leave out the descriptions of vendor events" },
    { OPT_JSON, 0, NULL, "Print JSON" },
    { 0 },
};

const struct command list_command = {
    .name = "list",
    .summary = "List the events that -e takes, marking those that cannot be used here",
    .usage = "[--json] [KIND | PATTERN]...",
    .details = "A KIND is hw, sw, cache, pmu, vendor or tracepoint. A PATTERN is a glob, or any "
               "part of a name. An event without a mark in parentheses is fully open to this user "
               "on this machine.",
    .examples = "hearth list\n"
                "hearth list sw\n"
                "sudo hearth list 'sched:*'\n",
    .options = { .tables = { list_options } },
    .run = run_list,
};
