/* The processed format, whose tables are objects of columns. */
#include "core/formats/import/firefox/tables.h"

static void read_samples(struct firefox_reader *r, const struct firefox_tables *tables,
                         const struct json *thread)
{
    struct json_file *file = &r->file;
    const struct json *samples = json_get(thread, "samples"), *stacks = json_get(samples, "stack");
    if (!stacks)
        json_fail_missing(file, thread, "samples.stack");
    if (!json_first(json_expect_array(file, stacks)))
        return;
    const struct json *times = json_get(samples, "time"), *weights = json_get(samples, "weight");
    const struct json *time =
        json_first(json_expect_array(file, times ? times : json_get(samples, "timeDeltas")));
    const struct json *weight = json_first(json_expect_array(file, weights));
    struct firefox_event *event = firefox_event(r, samples);
    struct sample sample = { 0 };
    if (event && r->builder.profile->events.items[event->index].columns & SAMPLE_THREAD)
        sample.thread = firefox_thread(r, thread);
    long double now = 0;
    json_each(stack, stacks) {
        if (!time || (weights && !weight))
            json_fail(file, samples, "there are more stacks than %s", time ? "weights" : "times");
        now = json_expect_number(file, time) + (times ? 0 : now);
        sample.stack = firefox_stack(r, tables, stack);
        if (firefox_failed(r) ||
            !firefox_add_sample(r, event, sample, now,
                                weights ? json_expect_number(file, weight) : 1))
            return;
        time = json_next(time);
        weight = json_next(weight);
    }
}

void firefox_read_processed(struct firefox_reader *r)
{
    SCOPED(firefox_tables_free) struct firefox_tables tables = { 0 };
    const struct json *root = r->file.root, *shared = json_get(root, "shared");
    const struct json *threads = json_expect_array(&r->file, json_get(root, "threads"));
    bool needs_shared = !json_get(json_first(threads), "stringArray") &&
                        !json_is_truncated(json_first(threads)) && json_first(threads);
    if (json_is_truncated(shared) || (!shared && needs_shared))
        json_fail_missing(&r->file, root, "shared");
    firefox_read_categories(r, &tables);
    firefox_read_tables(r, &tables, root);
    firefox_read_tables(r, &tables, shared);
    json_each(thread, threads) {
        if (json_is_truncated(thread) || firefox_failed(r))
            return;
        r->whole_threads++;
        firefox_read_tables(r, &tables, thread);
        read_samples(r, &tables, thread);
    }
}
