/* Profiles written as text, and queries written as in a URL. */
#pragma once

#include "tests/unit/unit.h"

#include "core/base/sink.h"
#include "core/profile/builder.h"
#include "core/profile/event_names.h"
#include "core/query/select/params.h"

#include <jansson.h>
#include <stdio.h>

enum { USUAL_COLUMNS = SAMPLE_TIME | SAMPLE_THREAD | SAMPLE_CPU };

#define FIXTURE(b, columns) SCOPED(fixture_free) struct builder b = fixture_new(columns)

static inline struct builder fixture_new(uint32_t columns)
{
    struct builder b = { .profile = profile_new() };
    string_id name = builder_string(&b, "cpu-clock");
    builder_event(&b, (struct event){ name, builder_string(&b, UNIT_NANOSECONDS), 0, columns, 1000,
                                      .measure = MEASURES_CPU_TIME, .flags = EVENT_IS_SOFTWARE });
    return b;
}

/* Makes the first event what an importer would make of this name and unit. */
static inline void name_event(struct builder *b, const char *name, const char *unit)
{
    struct event *event = &b->profile->events.items[0];
    event->name = builder_string(b, name);
    event->unit = builder_string(b, unit);
    event_classify_by_name(b->profile, event);
}

static inline void fixture_free(struct builder *b)
{
    builder_free(b);
    profile_free(b->profile);
}

/* A name that begins with 0x is a placeholder, and one with sys_ is the kernel's. What follows a #
 * is only in the linkage name, and what follows an @ is the line. */
static inline frame_id frame_named(struct builder *b, const char *text, frame_id inlined_into)
{
    bool kernel = strncmp(text, "sys_", 4) == 0;
    struct module module = { builder_string(b, kernel ? "[kernel]" : "app"),
                             .kind = kernel ? MODULE_KERNEL : MODULE_USER };
    struct function function = { builder_module(b, module) };
    function.linkage_name = builder_bytes(b, text, strcspn(text, "@"));
    function.name = builder_bytes(b, text, strcspn(text, "#@"));
    function.flags = strncmp(text, "0x", 2) == 0 ? FUNCTION_UNNAMED : 0;
    struct frame frame = { builder_function(b, function), builder_string(b, "app.c") };
    frame.line = strchr(text, '@') ? (uint32_t)strtoul(strchr(text, '@') + 1, NULL, 10) : 0;
    frame.inlined_into = inlined_into;
    return builder_frame(b, frame);
}

static inline stack_id call_frame(struct builder *b, stack_id caller, frame_id frame)
{
    module_id module = b->profile->functions.items[b->profile->frames.items[frame].function].module;
    return builder_stack(b, caller,
                         builder_location(b, (struct location){ frame, module, 0, frame }));
}

static inline stack_id call(struct builder *b, stack_id caller, const char *name)
{
    return call_frame(b, caller, frame_named(b, name, 0));
}

/* "main work>helper leaf" has three locations, and helper is inlined into work. */
static inline stack_id stack_of(struct builder *b, const char *text)
{
    SCOPED(free_pointer) char *copy = strdup(text);
    stack_id stack = 0;
    for (char *rest = copy, *location; (location = strtok_r(rest, " ", &rest));) {
        frame_id frame = 0;
        while (location)
            frame = frame_named(b, strsep(&location, ">"), frame);
        stack = call_frame(b, stack, frame);
    }
    return stack;
}

static inline thread_id thread_of(struct builder *b, uint32_t pid, uint32_t tid, const char *name)
{
    process_id process = 0;
    for (process_id id = 1; id < b->profile->processes.count; id++)
        process = b->profile->processes.items[id].pid == pid ? id : process;
    if (!process)
        process = builder_process(b, (struct process){ pid, builder_string(b, name) });
    return builder_thread(b, (struct thread){ process, tid, builder_string(b, name) });
}

/* The nth sample is at n seconds, on CPU n % 2. */
static inline void add_sample(struct builder *b, thread_id thread, stack_id stack, int64_t weight)
{
    size_t row = b->profile->events.items[0].samples.rows;
    builder_sample(b, 0,
                   &(struct sample){ stack, weight, (int64_t)row * NS_PER_SECOND, .count = 1,
                                     .cpu = row % 2, .thread = thread });
}

/* Weights are powers of two, so every sum tells which samples are in it. */
static inline void add_usual_samples(struct builder *b)
{
    thread_id app = thread_of(b, 10, 10, "app"), worker = thread_of(b, 10, 11, "worker");
    add_sample(b, app, stack_of(b, "main@1 parse@5>Peek@9"), 1);
    add_sample(b, app, stack_of(b, "main@2 walk walk walk sys_read"), 2);
    add_sample(b, app, stack_of(b, "main@1 parse@6"), 4);
    add_sample(b, worker, stack_of(b, "start walk Peek@9"), 8);
    add_sample(b, thread_of(b, 20, 20, "a,b"), stack_of(b, "main@1"), 16);
}

/* The parameters point into `query`, which is cut up. */
static inline struct params params_of(char *query)
{
    struct params params = { 0 };
    for (char *pair; (pair = strtok_r(query, "&", &query));) {
        const char *key = strsep(&pair, "=");
        assert_true(params_add(&params, key, pair));
    }
    return params;
}

typedef bool answer_function(const struct profile *, struct params *, struct sink *,
                             struct error *);

/* NULL on failure. The parser is strict, so this also checks the JSON and its UTF-8. */
static inline json_t *try_to_ask(answer_function *answer, const struct builder *b,
                                 const char *query, struct error *err)
{
    SCOPED(free_pointer) char *copy = strdup(query);
    SCOPED(params_free) struct params params = params_of(copy);
    SCOPED(buffer_free) struct buffer text = { 0 };
    struct sink out = sink_to_memory(&text);
    if (!answer(b->profile, &params, &out, err) || !sink_finish(&out, err))
        return NULL;
    json_t *reply = json_loads(buffer_text(&text), JSON_REJECT_DUPLICATES, NULL);
    assert_non_null(reply);
    return reply;
}

static inline json_t *ask(answer_function *answer, const struct builder *b, const char *query)
{
    struct error err;
    json_t *reply = try_to_ask(answer, b, query, &err);
    if (!reply)
        fail_msg("%s: %s", query, err.text);
    return reply;
}

static inline void assert_refused(answer_function *answer, const struct builder *b,
                                  const char *query, const char *reason)
{
    struct error err;
    assert_null(try_to_ask(answer, b, query, &err));
    assert_contains(err.text, reason);
}

static inline json_t *member(const json_t *object, const char *key, const char *inner_key)
{
    return json_object_get(json_object_get(object, key), inner_key);
}
