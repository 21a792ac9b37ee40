/* Pairs of profiles written as text, and their comparison. */
#pragma once

#include "tests/unit/core/fixture.h"

#include "core/query/views/diff/table.h"

#include <math.h>

#define assert_near(value, wanted) assert_true(fabs((value) - (wanted)) <= 1e-9 * fabs(wanted))
#define PAIR(base, new)          \
    FIXTURE(base, SAMPLE_COUNT); \
    FIXTURE(new, SAMPLE_COUNT)

/* Each part is a stack and its number of samples, of one millisecond each: "main a=10, main
 * b=20". */
static inline void fill(struct builder *b, const char *text)
{
    SCOPED(free_pointer) char *copy = strdup(text);
    for (char *rest = copy, *part; (part = strtok_r(rest, ",", &rest));) {
        stack_id stack = stack_of(b, strsep(&part, "="));
        uint32_t count = (uint32_t)strtoul(part, NULL, 10);
        builder_sample(b, 0, &(struct sample){ stack, count * NS_PER_MS, .count = count });
    }
}

static inline void name_module(struct builder *b, const char *name, const char *build_id)
{
    b->profile->modules.items[1].name = builder_string(b, name);
    b->profile->modules.items[1].build_id = builder_string(b, build_id);
}

static inline json_t *try_to_compare(const struct builder *base, const struct builder *new,
                                     const char *query, struct error *err)
{
    SCOPED(free_pointer) char *copy = strdup(query);
    SCOPED(params_free) struct params params = params_of(copy);
    SCOPED(buffer_free) struct buffer text = { 0 };
    struct sink out = sink_to_memory(&text);
    if (!diff_reply(base->profile, new->profile, &params, &out, err) || !sink_finish(&out, err))
        return NULL;
    json_t *reply = json_loads(buffer_text(&text), JSON_REJECT_DUPLICATES, NULL);
    assert_non_null(reply);
    return reply;
}

static inline json_t *compare(const struct builder *base, const struct builder *new,
                              const char *query)
{
    struct error err;
    json_t *reply = try_to_compare(base, new, query, &err);
    if (!reply)
        fail_msg("%s: %s", query, err.text);
    return reply;
}

static inline void assert_not_compared(const struct builder *base, const struct builder *new,
                                       const char *query, const char *reason)
{
    struct error err;
    assert_null(try_to_compare(base, new, query, &err));
    assert_contains(err.text, reason);
}

/* Each row is its name, its self and total verdicts, and any warning or presence. */
static inline void assert_rows(const struct builder *base, const struct builder *new,
                               const char *query, const char *wanted)
{
    json_auto_t *reply = compare(base, new, query);
    SCOPED(buffer_free) struct buffer text = { 0 };
    size_t i;
    json_t *row;
    json_array_foreach(json_object_get(reply, "rows"), i, row)
    {
        const char *presence = json_string_value(json_object_get(row, "presence"));
        const char *doubt = json_string_value(json_object_get(row, "doubt"));
        buffer_printf(&text, "%s%s %s/%s", i ? "; " : "",
                      json_string_value(json_object_get(row, "linkage_name")),
                      json_string_value(member(row, "self", "verdict")),
                      json_string_value(member(row, "total", "verdict")));
        if (doubt || strcmp(presence, "both") != 0)
            buffer_printf(&text, " %s", doubt ? doubt : presence);
        if (json_is_true(json_object_get(row, "displaced")))
            buffer_add_text(&text, " displaced");
    }
    assert_string_equal(buffer_text(&text), wanted);
}

static inline const char *first_note(const json_t *reply)
{
    return json_string_value(
        json_object_get(json_array_get(json_object_get(reply, "notes"), 0), "kind"));
}
