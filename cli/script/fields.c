#include "cli/script/fields.h"

#include "core/query/select/selection.h"

#include <errno.h>
#include <string.h>

/* In the order of the bits. */
static const struct {
    const char *name;
    enum sample_column needs;
} known[] = {
    { "comm", SAMPLE_THREAD },
    { "pid", SAMPLE_THREAD },
    { "tid", SAMPLE_THREAD },
    { "cpu", SAMPLE_CPU },
    { "time", SAMPLE_TIME },
    { "period" },
    { "event" },
    { "trace" },
    { "ip" },
    { "sym" },
    { "symoff" },
    { "dso" },
    { "srcline" },
    { "labels", SAMPLE_LABELS },
};

static bool each_weighs_one(const struct event *event)
{
    for (size_t row = 0; row < event->samples.rows; row++)
        if (event->samples.weight[row] != 1)
            return false;
    return true;
}

static unsigned default_fields(const struct event *event, bool has_stacks)
{
    bool is_tracepoint = event->columns & SAMPLE_FIELDS;
    unsigned fields = FIELD_COMM | FIELD_TID | FIELD_CPU | FIELD_TIME | FIELD_EVENT | FIELD_LABELS |
                      (is_tracepoint ? FIELD_TRACE : FIELD_PERIOD);
    /* perf leaves out a tracepoint's period, but a reader then takes it to be 1. */
    if (!each_weighs_one(event))
        fields |= FIELD_PERIOD;
    if (has_stacks || !is_tracepoint)
        fields |= FIELD_IP | FIELD_SYM | FIELD_DSO;
    for (size_t i = 0; i < COUNT_OF(known); i++)
        if (known[i].needs & ~event->columns)
            fields &= ~(1u << i);
    return fields;
}

static bool refuse_field(const char *name, size_t length, struct error *err)
{
    error_set(err, EINVAL, "hearth does not keep the field '%.*s'; -F takes", (int)length, name);
    for (size_t i = 0; i < COUNT_OF(known); i++)
        error_append(err, "%s %s", i ? "," : "", known[i].name);
    return false;
}

/* A list may begin with the kind of event that it is for. Returns the rest, or NULL if it is not
 * for this event. */
static const char *list_for(const char *list, const struct event *event)
{
    const char *colon = strchr(list, ':');
    const char *kind = event->columns & SAMPLE_FIELDS ? "trace:" : "hw:";
    if (event->flags & EVENT_IS_SOFTWARE)
        kind = "sw:";
    bool names_kind =
        !strncmp(list, "sw:", 3) || !strncmp(list, "hw:", 3) || !strncmp(list, "trace:", 6);
    return !names_kind ? list : strncmp(list, kind, strlen(kind)) == 0 ? colon + 1 : NULL;
}

static bool apply_list(unsigned *fields, const char *list, const struct event *event,
                       struct error *err)
{
    bool adjusts = list[0] == '+' || list[0] == '-';
    *fields = adjusts ? *fields : 0;
    while (*list) {
        char sign = *list == '+' || *list == '-' ? *list++ : '\0';
        size_t length = strcspn(list, ","), i = 0;
        if (adjusts != (sign != 0))
            return error_set(err, EINVAL,
                             "-F either lists fields, or adds and removes them with + and -");
        while (i < COUNT_OF(known) &&
               (strncmp(known[i].name, list, length) != 0 || known[i].name[length]))
            i++;
        if (i == COUNT_OF(known))
            return refuse_field(list, length, err);
        if (sign != '-' && known[i].needs && !event_require(event, known[i].needs, "-F", err))
            return false;
        *fields = sign == '-' ? *fields & ~(1u << i) : *fields | 1u << i;
        list += length + (list[length] == ',');
    }
    return true;
}

bool script_fields_choose(unsigned *fields, const struct args *args, const struct event *event,
                          bool has_stacks, struct error *err)
{
    *fields = default_fields(event, has_stacks);
    vec_each(given, &args->given) {
        const char *list = given->spec->id == OPT_FIELDS ? list_for(given->value, event) : NULL;
        if (list && !apply_list(fields, list, event, err))
            return false;
    }
    return true;
}
