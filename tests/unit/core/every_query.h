/* Random profiles, and every view and export, taken from the product's own tables. */
#pragma once

#include "tests/unit/core/exported.h"

#include "core/profile/file/reader.h"
#include "core/query/views/views.h"

enum { MAX_DEPTH = 6, MAX_QUERIES = 64, RANDOM_THREADS = 3, RANDOM_NAMES = 6, UNNAMED = 5 };
static const char *const random_names[RANDOM_NAMES] = { "main", "parse",    "walk",
                                                        "peek", "sys_read", "0x40" };

static inline unsigned roll(unsigned *seed, unsigned limit)
{
    return (unsigned)rand_r(seed) % limit;
}

/* What a test needs to know of a sample to judge a filter by itself. */
struct plain_sample {
    unsigned event, tid, cpu, names; /* names: a bit for each of random_names on the stack */
    int64_t second, weight;
};

/* Adds to a fixture its events "other" and "spans", and samples with inlines and recursion. The
 * first three have every name. A span lasts its weight, and lies within its second. */
static inline void add_random_samples(struct builder *b, unsigned *seed, bool negative,
                                      struct plain_sample *plain, size_t count)
{
    builder_event(b, (struct event){ builder_string(b, "other"), builder_string(b, "bytes"), 0,
                                     USUAL_COLUMNS });
    builder_event(b,
                  (struct event){ builder_string(b, "spans"), builder_string(b, UNIT_NANOSECONDS),
                                  0, USUAL_COLUMNS | SAMPLE_DURATION });
    for (size_t i = 0; i < count; i++) {
        bool full = i < 3;
        struct plain_sample s = { full ? (unsigned)i : roll(seed, 3),
                                  10 + roll(seed, RANDOM_THREADS),
                                  roll(seed, 2),
                                  0,
                                  (int64_t)i,
                                  1 + roll(seed, 100000) };
        if (negative && s.event == 1 && roll(seed, 3) == 0)
            s.weight = -s.weight;
        SCOPED(buffer_free) struct buffer text = { 0 };
        unsigned depth = full ? RANDOM_NAMES : 1 + roll(seed, MAX_DEPTH);
        for (unsigned level = 0; level < depth; level++) {
            unsigned name = full ? level : roll(seed, RANDOM_NAMES);
            s.names |= 1U << name;
            buffer_add_text(&text, !level ? "" : roll(seed, 4) ? " " : ">");
            buffer_printf(&text, "%s@%u", random_names[name], 1 + roll(seed, 3));
        }
        builder_sample(b, s.event,
                       &(struct sample){ stack_of(b, buffer_text(&text)), s.weight,
                                         s.second * NS_PER_SECOND, s.weight, 1, s.cpu,
                                         thread_of(b, s.tid & ~1U, s.tid, "app") });
        plain[i] = s;
    }
    for (frame_id id = 1; id < b->profile->frames.count; id++)
        b->profile->frames.items[id].declaration_line = 1;
}

/* The views, then "export/FORMAT" for each format, then NULL. */
static inline const char *const *query_names(void)
{
    static const char *names[MAX_QUERIES];
    static char exports[MAX_QUERIES][32];
    if (names[0])
        return names;
    size_t count = 0;
    for (const struct view *view; (view = view_at(count)); count++)
        names[count] = view->name;
    for (const struct exporter *const *format = exporters; *format; format++, count++) {
        snprintf(exports[count], sizeof exports[count], "export/%s", (*format)->name);
        names[count] = exports[count];
    }
    return names;
}

static inline bool run_query(const struct profile *profile, const char *name, const char *query,
                             struct sink *out, struct error *err)
{
    char text[512];
    snprintf(text, sizeof text, "%s", query);
    SCOPED(params_free) struct params params = { 0 };
    for (char *rest = text, *pair; (pair = strtok_r(rest, "&", &rest));) {
        const char *key = strsep(&pair, "=");
        if (!params_add(&params, key, pair))
            return error_no_memory(err);
    }
    if (!strchr(name, '/'))
        return view_find(name, err)->reply(profile, &params, out, err) && sink_finish(out, err);
    SCOPED(export_free) struct export_job job = { 0 };
    return export_parse(&job, strchr(name, '/') + 1, &params, err) &&
           export_prepare(&job, profile, err) && export_write(&job, out, err);
}

static inline bool query_into(const struct profile *profile, const char *name, const char *query,
                              struct buffer *reply, struct error *err)
{
    SCOPED(sink_free) struct sink out = sink_to_memory(reply);
    return run_query(profile, name, query, &out, err);
}

static inline struct buffer file_in_tests(const char *path)
{
    struct buffer bytes = { 0 };
    assert_true(read_file(&bytes, "%s/%s", TESTS_FOLDER, path));
    return bytes;
}
