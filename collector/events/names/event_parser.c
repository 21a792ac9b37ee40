#include "collector/events/names/event_parser.h"

#include "collector/events/names/generic_events.h"
#include "core/base/suggest.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <string.h>

enum { MAX_TERMS = 32, EXTENDED_TYPE_SHIFT = 32 };

/* One event's text, in pieces: BASE[/TERMS/][:]MODIFIERS. */
struct written_event {
    const char *text;
    char pieces[EVENT_NAME_SIZE];
    const char *base, *modifiers;
    const char *terms[MAX_TERMS]; /* those that are for a PMU */
    size_t term_count;
    bool has_slashes;
    struct event_spec common; /* everything except the parts */
};

struct parser {
    struct event_list *list;
    struct event_catalog *catalog;
    struct error *err;
};

static bool apply_modifiers(struct event_modifiers *modifiers, const char *letters,
                            struct error *err)
{
    for (const char *letter = letters; *letter; letter++) {
        if (!strchr("ukhHGIDpP", *letter))
            return error_set(err, EINVAL,
                             "%s modifier :%c; hearth has u, k, h, p, P, H, G, I and D",
                             strchr("SWeb", *letter) ? "hearth lacks perf's" : "unknown", *letter);
        modifiers->user |= *letter == 'u';
        modifiers->kernel |= *letter == 'k';
        modifiers->hypervisor |= *letter == 'h';
        modifiers->host |= *letter == 'H';
        modifiers->guest |= *letter == 'G';
        modifiers->not_idle |= *letter == 'I';
        modifiers->pinned |= *letter == 'D';
        modifiers->max_precision |= *letter == 'P';
        if (*letter == 'p' && ++modifiers->precision > MAX_PRECISION)
            return error_set(err, EINVAL, "too many p in :%s; the maximum is :ppp", letters);
    }
    return true;
}

static bool take_term(struct written_event *event, const char *term, struct error *err)
{
    const char *value = term + strcspn(term, "=") + (strchr(term, '=') != NULL);
    uint64_t *rate = strncmp(term, "period=", strlen("period=")) == 0 ? &event->common.period
                     : strncmp(term, "freq=", strlen("freq=")) == 0   ? &event->common.frequency
                                                                      : NULL;
    if (rate)
        return (parse_term_value(value, rate) && *rate > 0 && *rate <= INT64_MAX) ||
               error_set(err, EINVAL, "the term '%s' needs a positive number", term);
    if (strncmp(term, "name=", strlen("name=")) == 0) {
        value += *value == '\'';
        snprintf(event->common.name, sizeof event->common.name, "%.*s", (int)strcspn(value, "'"),
                 value);
        return true;
    }
    if (event->term_count == MAX_TERMS)
        return error_set(err, EINVAL, "'%s' has too many terms", event->text);
    event->terms[event->term_count++] = term;
    return true;
}

/* What follows the last colon may also be a tracepoint's name, or a mask of a vendor's event. */
static bool ends_in_modifiers(char *name, char *colon)
{
    struct generic_event generic;
    *colon = '\0';
    bool is_plain = generic_event_find(name, &generic) || parse_raw_event(name, &generic.config);
    *colon = ':';
    return is_plain || (colon[1] && !colon[1 + strspn(colon + 1, "ukhHGIDpPSWe")]);
}

static bool split_event(struct written_event *event, struct error *err)
{
    char *name = event->pieces, *first = strchr(name, '/'), *last = strrchr(name, '/');
    char *colon = strrchr(name, ':');
    event->base = name;
    event->modifiers = "";
    event->has_slashes = first != NULL;
    if (first && strchr(first + 1, '/') != last)
        return error_set(err, EINVAL, "'%s' needs two slashes, as in cpu/event=0x3c/", event->text);
    if (first) {
        *first = *last = '\0';
        event->modifiers = last + 1 + (last[1] == ':');
        for (char *rest = first + 1, *term; (term = strsep(&rest, ","));)
            if (term[0] && !take_term(event, term + strspn(term, " "), err))
                return false;
    } else if (colon && ends_in_modifiers(name, colon)) {
        *colon = '\0';
        event->modifiers = colon + 1;
    }
    return apply_modifiers(&event->common.modifiers, event->modifiers, err);
}

static bool is_hybrid(struct parser *parser)
{
    return event_catalog_pmus(parser->catalog)->core_types > 1;
}

static void add_native_event(struct event_part *part, const struct pmu *pmu,
                             struct generic_event event)
{
    const char *name = generic_event_on_arm(event);
    uint64_t config[CONFIG_WORDS] = { 0 };
    struct event_spec unused_spec;
    struct error unused_error;
    part->has_native = name && pmu_has_event(pmu, name) &&
                       pmu_apply_term(pmu, name, config, &unused_spec, &unused_error);
    part->native_type = pmu->type;
    part->native_config = config[0];
}

/* The kernel sends a hardware, cache or raw event to one PMU, so a hybrid CPU needs a part for each
 * type of core. `only` limits that to one PMU. */
static bool add_generic_parts(struct parser *parser, struct generic_event event,
                              const struct pmu *only, struct event_spec *spec)
{
    uint64_t config[CONFIG_WORDS] = { event.config };
    if (event.type == PERF_TYPE_SOFTWARE || !is_hybrid(parser))
        return event_add_part(spec, event.type, config, NULL) || error_no_memory(parser->err);
    bool is_raw = event.type == PERF_TYPE_RAW;
    vec_each(pmu, &parser->catalog->pmus) {
        if (!pmu->is_core || (only && pmu != only))
            continue;
        config[0] = event.config | (is_raw ? 0 : (uint64_t)pmu->type << EXTENDED_TYPE_SHIFT);
        if (!event_add_part(spec, is_raw ? pmu->type : event.type, config, &pmu->cpus))
            return error_no_memory(parser->err);
        add_native_event(&vec_last(&spec->parts), pmu, event);
    }
    return true;
}

static bool add_pmu_part(struct parser *parser, const struct pmu *pmu, const char *const *terms,
                         size_t count, struct event_spec *spec)
{
    struct generic_event generic;
    if (pmu->is_core && count == 1 && !pmu_has_event(pmu, terms[0]) &&
        generic_event_find(terms[0], &generic))
        return add_generic_parts(parser, generic, pmu, spec);
    uint64_t config[CONFIG_WORDS] = { 0 };
    for (size_t i = 0; i < count; i++)
        if (!pmu_apply_term(pmu, terms[i], config, spec, parser->err))
            return false;
    spec->whole_cpus_only |= pmu->whole_cpus_only;
    return event_add_part(spec, pmu->type, config, &pmu->cpus) || error_no_memory(parser->err);
}

/* Handles PMU/TERMS/, and the bare name of a PMU's event. */
static bool add_sysfs_parts(struct parser *parser, const struct written_event *event,
                            struct event_spec *spec)
{
    const struct pmu_list *pmus = event_catalog_pmus(parser->catalog);
    vec_each(pmu, pmus) {
        /* Event names written for other machines say cpu for any type of core. */
        bool is_named =
            pmu_is_named(pmu, event->base) || (pmu->is_core && strcmp(event->base, "cpu") == 0);
        if (event->has_slashes && is_named) {
            if (!add_pmu_part(parser, pmu, event->terms, event->term_count, spec))
                return false;
        } else if (!event->term_count && pmu_has_event(pmu, event->base) &&
                   !add_pmu_part(parser, pmu, &event->base, 1, spec)) {
            return false;
        }
    }
    return true;
}

static bool add_vendor_parts(struct parser *parser, const char *name, struct event_spec *spec)
{
    const struct vendor_events *vendor = event_catalog_vendor(parser->catalog);
    const struct pmu_list *pmus = event_catalog_pmus(parser->catalog);
    SCOPED(event_spec_free) struct event_spec found = { .modifiers = spec->modifiers };
    if (vendor && !vendor_event_find(vendor, name, &found))
        return error_no_memory(parser->err);
    spec->modifiers = found.modifiers;
    vec_each(part, &found.parts) {
        const struct pmu *owner = NULL;
        vec_each(pmu, pmus)
            owner = pmu->type == part->type ? pmu : owner;
        spec->whole_cpus_only |= owner && owner->whole_cpus_only;
        if (!event_add_part(spec, part->type, part->config, owner ? &owner->cpus : NULL))
            return error_no_memory(parser->err);
    }
    return true;
}

/* Moves the spec into the list, and leaves it empty. */
static bool add_spec(struct parser *parser, struct event_spec *spec)
{
    const struct pmu_list *pmus = &parser->catalog->pmus;
    spec->one_core_type = !spec->whole_cpus_only && spec->parts.items[0].cpus.count &&
                          spec->parts.count < pmus->core_types;
    if (!vec_push(parser->list, *spec))
        return error_no_memory(parser->err);
    *spec = (struct event_spec){ 0 };
    return true;
}

struct tracepoint_search {
    struct parser *parser;
    const struct written_event *event;
    bool failed;
};

static void add_tracepoint(void *context, const struct listed_event *found)
{
    struct tracepoint_search *search = context;
    struct parser *parser = search->parser;
    const struct written_event *event = search->event;
    SCOPED(event_spec_free) struct event_spec spec = event->common;
    if (strpbrk(event->base, "*?["))
        snprintf(spec.name, sizeof spec.name, "%s%s", found->name,
                 event->text + strlen(event->base));
    search->failed =
        search->failed ||
        !tracefs_describe(&parser->catalog->tracefs, found->name, &spec, parser->err) ||
        !add_spec(parser, &spec);
}

static void offer(void *nearest, const struct listed_event *event)
{
    nearest_names_offer(nearest, event->name);
    if (event->alias)
        nearest_names_offer(nearest, event->alias);
}

static bool reject_unknown(struct parser *parser, const struct written_event *event)
{
    struct nearest_names nearest = { event->base };
    if (event->term_count) {
        vec_each(pmu, &parser->catalog->pmus)
            nearest_names_offer(&nearest, pmu->name);
        error_set(parser->err, EINVAL, "this machine has no PMU '%s'%s", event->base,
                  parser->catalog->pmus.core_types
                      ? ""
                      : ", and no hardware counters at all, as in many virtual machines");
    } else {
        struct error unlisted;
        for (enum event_category kind = 0; kind < EVENT_KINDS; kind++)
            if (!event_catalog_list(parser->catalog, kind,
                                    &(struct event_visitor){ offer, &nearest }, &unlisted))
                continue;
        error_set(parser->err, EINVAL, "unknown event '%s'", event->base);
    }
    if (!nearest_names_append(&nearest, "", parser->err))
        error_append(parser->err, "; `hearth list` shows the events");
    return false;
}

static bool resolve(struct parser *parser, const struct written_event *event)
{
    SCOPED(event_spec_free) struct event_spec spec = event->common;
    struct generic_event generic = { PERF_TYPE_RAW };
    if (parse_raw_event(event->base, &generic.config) ||
        generic_event_find(event->base, &generic)) {
        if (event->term_count)
            return error_set(parser->err, EINVAL,
                             "%s takes only the terms name, period and freq, not '%s'", event->base,
                             event->terms[0]);
        return add_generic_parts(parser, generic, NULL, &spec) && add_spec(parser, &spec);
    }
    if (!add_sysfs_parts(parser, event, &spec))
        return false;
    if (spec.parts.count || event->term_count)
        return spec.parts.count ? add_spec(parser, &spec) : reject_unknown(parser, event);

    struct error no_tracefs = { 0 };
    struct tracepoint_search search = { parser, event };
    size_t before = parser->list->count;
    if (strchr(event->base, ':') && !strstr(event->base, "::") &&
        tracefs_open(&parser->catalog->tracefs, &no_tracefs))
        tracefs_list(&parser->catalog->tracefs, event->base,
                     &(struct event_visitor){ add_tracepoint, &search });
    if (search.failed || parser->list->count > before)
        return !search.failed;
    if (!add_vendor_parts(parser, event->base, &spec))
        return false;
    if (spec.parts.count)
        return add_spec(parser, &spec);
    if (!no_tracefs.code)
        return reject_unknown(parser, event);
    *parser->err = no_tracefs;
    return error_prefix(parser->err, "%s", event->base);
}

/* Returns the length up to the next comma or brace that is not between slashes. */
static size_t event_length(const char *text)
{
    size_t length = 0;
    for (bool in_terms = false; text[length] && (in_terms || !strchr(",{}", text[length]));
         length++)
        in_terms ^= text[length] == '/';
    return length;
}

static bool parse_event(struct parser *parser, const char **text)
{
    *text += strspn(*text, " ");
    size_t length = event_length(*text);
    char name[EVENT_NAME_SIZE];
    if (length == 0 || length >= sizeof name)
        return error_set(parser->err, EINVAL, "an event's name is %s",
                         length ? "too long" : "missing; write a list as in cycles,instructions");
    snprintf(name, sizeof name, "%.*s", (int)length, *text);
    *text += length;
    struct written_event event = { .text = name };
    memcpy(event.pieces, name, sizeof name);
    memcpy(event.common.name, name, sizeof name);
    return split_event(&event, parser->err) && resolve(parser, &event);
}

/* The modifiers after the brace apply to each member, and show in its name. */
static bool finish_group(struct parser *parser, size_t leader, const char *letters)
{
    for (size_t i = leader; i < parser->list->count; i++) {
        struct event_spec *spec = &parser->list->items[i];
        size_t length = strlen(spec->name);
        spec->joins_group = i > leader;
        char *colon = strrchr(spec->name, ':');
        bool can_follow =
            strchr(spec->name, '/') || (colon && ends_in_modifiers(spec->name, colon));
        if (letters[0])
            snprintf(spec->name + length, sizeof spec->name - length, "%s%s", can_follow ? "" : ":",
                     letters);
        if (!apply_modifiers(&spec->modifiers, letters, parser->err))
            return false;
    }
    return true;
}

static bool parse_group(struct parser *parser, const char **text)
{
    size_t leader = parser->list->count;
    do {
        ++*text;
        if (!parse_event(parser, text))
            return false;
    } while (**text == ',');
    if (**text != '}')
        return error_set(parser->err, EINVAL,
                         "a group needs its closing brace, as in '{cycles,instructions}'");
    *text += 1 + ((*text)[1] == ':');
    char letters[16];
    size_t length = strcspn(*text, ",");
    snprintf(letters, sizeof letters, "%.*s", (int)length, *text);
    *text += length;
    return finish_group(parser, leader, letters);
}

bool event_list_parse(struct event_list *list, const char *text, struct event_catalog *catalog,
                      struct error *err)
{
    struct parser parser = { list, catalog, err };
    do {
        text += strspn(text, " ");
        bool parsed = *text == '{' ? parse_group(&parser, &text) : parse_event(&parser, &text);
        if (!parsed)
            return false;
    } while (*text++ == ',');
    return text[-1] == '\0' ||
           error_set(err, EINVAL,
                     "unexpected '%c' in the list of events; write a group as in '{a,b}'",
                     text[-1]);
}
