#include "core/formats/import/firefox/reader.h"

#include <math.h>

void firefox_reader_free(struct firefox_reader *r)
{
    builder_free(&r->builder);
    json_file_free(&r->file);
    for (size_t i = 0; i < COUNT_OF(r->events); i++)
        vec_free(&r->events[i].weights);
    map_free(&r->process_by_id);
}

/* An id is a number or a string. "12.1" is the program that process 12 executed next. */
static const char *id_text(const struct json *thread, const char *key)
{
    const char *number = json_as_number(json_get(thread, key));
    return number ? number : json_text(thread, key);
}

thread_id firefox_thread(struct firefox_reader *r, const struct json *thread)
{
    const char *pid = id_text(thread, "pid"), *name = json_text(thread, "name");
    const char *process_name = json_text(thread, "processName");
    if (!process_name[0])
        process_name = name;
    if (!name[0] || strcmp(name, "GeckoMain") == 0) /* each process has a thread of that name */
        name = process_name;

    string_id key = builder_string(&r->builder, pid);
    struct thread added = { .process = map_get(&r->process_by_id, key) };
    if (added.process == MAP_ABSENT) {
        struct process process = { .pid = (uint32_t)strtoul(pid, NULL, 10) };
        process.name = builder_string(&r->builder, process_name);
        added.process = builder_process(&r->builder, process);
        r->builder.failed |= !map_put(&r->process_by_id, key, added.process);
    }
    const char *tid = id_text(thread, "tid"), *colon = strrchr(tid, ':'); /* as in PID:TID */
    added.tid = (uint32_t)strtoul(colon ? colon + 1 : tid, NULL, 10);
    added.name = builder_string(&r->builder, name);
    return builder_thread(&r->builder, added);
}

/* The format needs a time and a thread for each sample, so an export may have made them up. */
static uint32_t columns_of(const struct firefox_reader *r)
{
    if (!r->own)
        return SAMPLE_TIME | SAMPLE_THREAD;
    uint32_t columns = 0;
    if (json_kind(json_get(r->own, "hasTimes")) == JSON_KIND_TRUE)
        columns |= SAMPLE_TIME;
    if (json_kind(json_get(r->own, "hasThreads")) == JSON_KIND_TRUE)
        columns |= SAMPLE_THREAD;
    if (json_kind(json_get(r->own, "hasDurations")) == JSON_KIND_TRUE && columns & SAMPLE_TIME)
        columns |= SAMPLE_DURATION;
    return columns;
}

struct firefox_event *firefox_event(struct firefox_reader *r, const struct json *samples)
{
    static const struct {
        const char *type, *name, *unit;
    } kinds[] = {
        [FIREFOX_SAMPLES] = { "samples", "samples", UNIT_COUNT },
        [FIREFOX_MILLISECONDS] = { "tracing-ms", "time", UNIT_NANOSECONDS },
        [FIREFOX_BYTES] = { "bytes", "weight", UNIT_BYTES },
    };
    const char *type = json_text(samples, "weightType");
    size_t kind = 0;
    while (type[0] && kind < COUNT_OF(kinds) && strcmp(type, kinds[kind].type) != 0)
        kind++;
    if (kind == COUNT_OF(kinds)) {
        json_fail(&r->file, samples, "\"%.40s\" is not a type of weight", type);
        return NULL;
    }
    struct firefox_event *event = &r->events[kind];
    if (event->exists)
        return event;

    const char *name = kinds[kind].name, *unit = kinds[kind].unit;
    event->ns_per_weight = kind == FIREFOX_MILLISECONDS ? NS_PER_MS : 0;
    if (json_text(r->own, "event")[0] && !r->builder.profile->events.count) {
        name = json_text(r->own, "event");
        unit = json_text(r->own, "unit");
        if (kind == FIREFOX_SAMPLES && strcmp(unit, UNIT_NANOSECONDS) == 0)
            event->ns_per_weight =
                json_expect_number(&r->file, json_get(r->meta, "interval")) * NS_PER_MS;
    }
    if (r->own ? json_kind(json_get(r->own, "rowsAreSamples")) != JSON_KIND_TRUE
               : kind != FIREFOX_SAMPLES)
        import_note_uncounted(&r->builder, "record");
    struct error ignored; /* so few events can only run out of memory */
    event->exists = import_event(&r->builder, name, unit, columns_of(r), &event->index, &ignored);
    return event->exists ? event : NULL;
}

bool firefox_add_sample(struct firefox_reader *r, struct firefox_event *event, struct sample sample,
                        long double time_ms, long double weight)
{
    struct error cause;
    if (!sample.stack && weight == 0) /* it only ends the sample before it */
        return true;
    sample.time = import_time((r->own ? MAX(time_ms, 0) : time_ms) * NS_PER_MS);
    if (event->ns_per_weight != 0) {
        weight = rintl(weight * event->ns_per_weight);
        sample.duration = import_time(MAX(weight, 0));
    }
    r->builder.failed |= !vec_push(&event->weights, weight);
    return import_sample(&r->builder, event->index, &sample, &cause) ||
           json_fail_with(&r->file, r->file.root, &cause);
}

static void copy_own_fact(struct firefox_reader *r, const char *key, const char *fact)
{
    int64_t ns = import_time(json_expect_number(&r->file, json_get(r->own, key)));
    if (ns > 0)
        builder_fact_number(&r->builder, fact, ns);
}

static void set_facts(struct firefox_reader *r)
{
    struct builder *builder = &r->builder;
    const char *product = json_text(r->meta, "product");
    if (product[0])
        builder_fact_text(builder, FACT_COMMAND, product);
    if (!r->own) /* hearth's times already count from the start of the recording */
        import_rebase_times(builder);
    long double start_ns = json_expect_number(&r->file, json_get(r->meta, "startTime")) * NS_PER_MS;
    if (start_ns > 0 && start_ns < 0x1p62L)
        builder_fact_number(builder, FACT_START_UNIX_NS,
                            llrintl(start_ns) +
                                profile_fact_number(builder->profile, FACT_START_TIMESTAMP_NS, 0));
    copy_own_fact(r, "startTimestampNs", FACT_START_TIMESTAMP_NS);
    copy_own_fact(r, "durationNs", FACT_DURATION_NS);
}

bool firefox_finish(struct firefox_reader *r, struct error *err)
{
    struct profile *profile = r->builder.profile;
    if (!r->whole_threads && json_is_truncated(r->file.root))
        json_fail_missing(&r->file, r->file.root, "threads[0]");
    if (!profile->events.count)
        firefox_event(r, NULL);
    set_facts(r);
    if (!json_file_finish(&r->file, &r->builder, err) || !import_check_stacks(profile, err))
        return false;
    for (size_t i = 0; i < COUNT_OF(r->events); i++) {
        const struct firefox_event *event = &r->events[i];
        if (event->exists &&
            !import_set_weights(&profile->events.items[event->index], &event->weights, err))
            return false;
    }
    return true;
}
