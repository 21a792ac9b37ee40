#include "core/formats/import/jfr/events.h"

#include "core/base/text.h"
#include "core/formats/import/jfr/records.h"

#define CPU_EVENT "cpu-clock"

/* async-profiler's defaults, in nanoseconds. */
enum { DEFAULT_CPU_INTERVAL = 10000000, DEFAULT_WALL_INTERVAL = 50000000 };

enum role {
    IGNORED,
    SETTING,
    JVM_INFORMATION,
    LOST_SAMPLES,
    EXECUTION_SAMPLE, /* this and the rest have stacks */
    NATIVE_SAMPLE,
    CPU_TIME_SAMPLE,
    WALL_SAMPLE,
    ALLOCATION_SAMPLE,
    ALLOCATION_IN_TLAB,
    ALLOCATION_OUTSIDE_TLAB,
    LIVE_OBJECT,
};

static const char *const type_names[] = {
    [SETTING] = "jdk.ActiveSetting",
    [JVM_INFORMATION] = "jdk.JVMInformation",
    [LOST_SAMPLES] = "jdk.CPUTimeSamplesLost",
    [EXECUTION_SAMPLE] = "jdk.ExecutionSample",
    [NATIVE_SAMPLE] = "jdk.NativeMethodSample",
    [CPU_TIME_SAMPLE] = "jdk.CPUTimeSample",
    [WALL_SAMPLE] = "profiler.WallClockSample",
    [ALLOCATION_SAMPLE] = "jdk.ObjectAllocationSample",
    [ALLOCATION_IN_TLAB] = "jdk.ObjectAllocationInNewTLAB",
    [ALLOCATION_OUTSIDE_TLAB] = "jdk.ObjectAllocationOutsideTLAB",
    [LIVE_OBJECT] = "profiler.LiveObject",
};

enum { TIMED = SAMPLE_TIME | SAMPLE_THREAD };

static const struct {
    const char *name, *unit;
    uint32_t columns;
} measures[] = {
    [JFR_CPU_TIME] = { CPU_EVENT, UNIT_NANOSECONDS, TIMED },
    [JFR_COUNTER] = { NULL, UNIT_COUNT, TIMED },
    [JFR_EXECUTION] = { "execution-samples", UNIT_COUNT, TIMED },
    [JFR_WALL_TIME] = { "wall", UNIT_NANOSECONDS,
                        TIMED | SAMPLE_COUNT | SAMPLE_DURATION | SAMPLE_LABELS },
    [JFR_NATIVE] = { "native-samples", UNIT_COUNT, TIMED },
    [JFR_ALLOCATED_BYTES] = { EVENT_ALLOC_BYTES, UNIT_BYTES, TIMED | SAMPLE_LABELS },
    [JFR_ALLOCATED_OBJECTS] = { EVENT_ALLOC_COUNT, UNIT_COUNT, TIMED | SAMPLE_LABELS },
    [JFR_LIVE_BYTES] = { EVENT_LIVE_BYTES, UNIT_BYTES, SAMPLE_THREAD | SAMPLE_LABELS },
};

/* The reading of one chunk. */
struct pass {
    struct jfr_events *events;
    struct builder *builder;
    struct jfr_chunk *chunk;
    const struct jfr_clock *clock;
    struct error *err;

    VEC(enum role) roles;            /* by type */
    uint32_t event_of[JFR_MEASURES]; /* the event's index plus 1, or 0 */
    bool is_async_profiler, has_tlab_events, has_allocation_samples;
    struct jfr_object event; /* the current one */
    struct buffer text;
};

static void pass_free(struct pass *p)
{
    vec_free(&p->roles);
    buffer_free(&p->text);
}

void jfr_events_free(struct jfr_events *events)
{
    jfr_maker_free(&events->maker);
    map_free(&events->event_by_name);
    vec_free(&events->measures);
}

static int64_t number(struct pass *p, enum jfr_key key)
{
    return jfr_get_number(p->chunk, p->event.fields[key]);
}

static const char *text(struct pass *p, enum jfr_key key)
{
    return jfr_get_text(p->chunk, p->event.fields[key], &p->text);
}

static bool find_roles(struct pass *p)
{
    if (!vec_resize(&p->roles, p->chunk->types.count))
        return error_no_memory(p->err);
    for (uint32_t type = 1; type < p->roles.count; type++) {
        const char *name = jfr_type_name(p->chunk, type);
        p->is_async_profiler |= starts_with(name, "profiler.");
        for (enum role role = SETTING; role < COUNT_OF(type_names); role++)
            if (strcmp(name, type_names[role]) == 0)
                p->roles.items[type] = role;
    }
    return true;
}

static void read_setting(struct pass *p)
{
    struct jfr_settings *settings = &p->events->settings;
    uint32_t owner = jfr_type_with_id(p->chunk, (uint64_t)number(p, JFR_ID));
    const char *name = text(p, JFR_NAME);
    if (strcmp(name, "event") == 0) { /* the first that a recording has */
        *settings = (struct jfr_settings){ builder_string(p->builder, text(p, JFR_VALUE)) };
    } else if (strcmp(name, "interval") == 0 && p->roles.items[owner] == EXECUTION_SAMPLE) {
        settings->interval = strtoll(text(p, JFR_VALUE), NULL, 10);
    } else if (strcmp(name, "wall") == 0) {
        settings->wall_interval = strtoll(text(p, JFR_VALUE), NULL, 10);
        settings->has_wall = true;
    }
}

/* What applies to all samples may lie anywhere among them. */
static void survey(struct pass *p)
{
    for (struct jfr_record record = { 0 }; jfr_next_record(p->chunk, &record);) {
        uint32_t type = jfr_type_with_id(p->chunk, record.type_id);
        enum role role = p->roles.items[type];
        p->has_tlab_events |= role == ALLOCATION_IN_TLAB;
        p->has_allocation_samples |= role == ALLOCATION_SAMPLE;
        if (role == SETTING && p->is_async_profiler &&
            jfr_read_object(p->chunk, &record.body, type, &p->event))
            read_setting(p);
        if (role == JVM_INFORMATION && jfr_read_object(p->chunk, &record.body, type, &p->event)) {
            p->events->maker.pid = (uint32_t)number(p, JFR_PID);
            p->events->command = builder_string(p->builder, text(p, JFR_JAVA_ARGUMENTS));
        }
    }
}

static bool find_event(struct jfr_events *events, enum jfr_measure measure, uint32_t more_columns,
                       uint32_t *event, struct error *err)
{
    struct builder *builder = events->maker.builder;
    string_id name = measure == JFR_COUNTER ? events->settings.event
                                            : builder_string(builder, measures[measure].name);
    uint64_t key = pair_key(measure, name);
    *event = map_get(&events->event_by_name, key);
    if (*event != MAP_ABSENT)
        return true;
    if (!import_event(builder, profile_string(builder->profile, name), measures[measure].unit,
                      measures[measure].columns | more_columns, event, err))
        return false;
    return (map_put(&events->event_by_name, key, *event) && vec_push(&events->measures, measure)) ||
           error_no_memory(err);
}

/* Pyroscope's async-profiler numbers the labels of a sample. `set` has one label at most. */
static label_set_id add_context(struct pass *p, label_set_id set)
{
    int64_t context = number(p, JFR_CONTEXT_ID);
    if (!context)
        return set;
    struct sample_label labels[] = { { .flags = LABEL_IS_NUMBER },
                                     p->builder->profile->labels.items[set] };
    labels[0].key = builder_string(p->builder, "context_id");
    labels[0].value = builder_string(p->builder, decimal_text(context, 0).text);
    return builder_labels(p->builder, labels, set ? 2 : 1);
}

static bool add(struct pass *p, enum jfr_measure measure, struct sample sample, long double weight)
{
    if (!p->event_of[measure]) {
        uint32_t event;
        uint32_t columns = p->event.fields[JFR_CONTEXT_ID].type ? SAMPLE_LABELS : 0;
        if (!find_event(p->events, measure, columns, &event, p->err))
            return false;
        p->event_of[measure] = event + 1;
        if (measure == JFR_LIVE_BYTES) /* a later snapshot replaces an earlier one */
            p->builder->profile->events.items[event].samples.rows = 0;
    }
    sample.labels = add_context(p, sample.labels);
    sample.weight = sample.duration = import_time(MAX(weight, 0));
    return import_sample(p->builder, p->event_of[measure] - 1, &sample, p->err);
}

/* One event stands for a run of samples in which a thread slept. */
static bool add_wall_sample(struct pass *p, struct sample sample, int64_t count)
{
    const struct jfr_settings *settings = &p->events->settings;
    int64_t interval = settings->has_wall ? settings->wall_interval : settings->interval;
    bool sleeps = strcmp(text(p, JFR_STATE), "STATE_SLEEPING") == 0;
    sample.labels = jfr_label(p->builder, "state", sleeps ? "sleeping" : "running");
    sample.count = (uint32_t)MAX(count, 1);
    return add(p, JFR_WALL_TIME, sample,
               (long double)sample.count * (interval > 0 ? interval : DEFAULT_WALL_INTERVAL));
}

static bool is_cpu_timer(const char *event)
{
    static const char *const timers[] = { "cpu", "itimer", "ctimer", CPU_EVENT, "task-clock" };
    for (size_t i = 0; i < COUNT_OF(timers); i++)
        if (strcmp(event, timers[i]) == 0)
            return true;
    return false;
}

/* The JDK samples only a few threads in each period, so its samples are no measure of time.
 * async-profiler uses the same type for whatever it was asked to sample. */
static bool add_execution_sample(struct pass *p, struct sample sample)
{
    const struct jfr_settings *settings = &p->events->settings;
    const char *event = profile_string(p->builder->profile, settings->event);
    if (!p->is_async_profiler)
        return add(p, JFR_EXECUTION, sample, 1);
    if (strcmp(event, "wall") == 0 ||
        (settings->has_wall && strcmp(text(p, JFR_STATE), "STATE_DEFAULT") != 0))
        return add_wall_sample(p, sample, 1);
    if (is_cpu_timer(event))
        return add(p, JFR_CPU_TIME, sample,
                   settings->interval > 0 ? settings->interval : DEFAULT_CPU_INTERVAL);
    if (event[0] && settings->interval > 0)
        return add(p, JFR_COUNTER, sample, settings->interval);
    return add(p, JFR_EXECUTION, sample, 1);
}

/* The object that began a thread's new buffer stands for all that the buffer will hold. */
static bool add_allocation(struct pass *p, enum role role, struct sample sample)
{
    sample.labels = jfr_class_label(&p->events->maker, p->chunk, p->event.fields[JFR_OBJECT_CLASS]);
    int64_t size = number(p, JFR_ALLOCATION_SIZE);
    if (role == LIVE_OBJECT)
        return add(p, JFR_LIVE_BYTES, sample, size);
    if (role == ALLOCATION_SAMPLE)
        return add(p, JFR_ALLOCATED_BYTES, sample, number(p, JFR_WEIGHT));
    long double bytes = role == ALLOCATION_IN_TLAB ? number(p, JFR_TLAB_SIZE) : 0;
    bytes = MAX(bytes, size);
    return add(p, JFR_ALLOCATED_BYTES, sample, bytes) &&
           add(p, JFR_ALLOCATED_OBJECTS, sample, size > 0 ? bytes / size : 1);
}

static int64_t time_of(struct pass *p)
{
    long double ticks = (long double)number(p, JFR_START_TIME) - p->clock->start_ticks;
    return import_time(p->clock->start_ns + ticks * p->clock->ns_per_tick);
}

static bool add_sample(struct pass *p, enum role role)
{
    struct jfr_maker *maker = &p->events->maker;
    const struct jfr_value *fields = p->event.fields;
    if (p->chunk->is_truncated && !jfr_constant(p->chunk, fields[JFR_STACK_TRACE]))
        return true;
    struct sample sample = { .time = time_of(p) };
    sample.stack = jfr_stack(maker, p->chunk, fields[JFR_STACK_TRACE]);
    enum jfr_key thread = fields[JFR_SAMPLED_THREAD].type ? JFR_SAMPLED_THREAD : JFR_EVENT_THREAD;
    sample.thread = jfr_thread(maker, p->chunk, fields[thread]);
    switch (role) {
    case EXECUTION_SAMPLE:
        return add_execution_sample(p, sample);
    case NATIVE_SAMPLE:
        return add(p, JFR_NATIVE, sample, 1);
    case CPU_TIME_SAMPLE:
        return add(p, JFR_CPU_TIME, sample, number(p, JFR_SAMPLING_PERIOD) * p->clock->ns_per_tick);
    case WALL_SAMPLE:
        return add_wall_sample(p, sample, number(p, JFR_SAMPLES));
    default:
        return add_allocation(p, role, sample);
    }
}

static void add_loss(struct pass *p)
{
    int64_t lost = (int32_t)number(p, JFR_LOST_SAMPLES);
    if (lost > 0)
        builder_loss(p->builder, (struct loss){ time_of(p), lost, LOSS_SAMPLES });
}

/* Both kinds of allocation event estimate all allocations, so only the finer one is read. */
static bool is_wanted(const struct pass *p, enum role role)
{
    if (role == ALLOCATION_SAMPLE)
        return !p->has_tlab_events;
    if (role == ALLOCATION_OUTSIDE_TLAB)
        return p->has_tlab_events || !p->has_allocation_samples;
    return role >= LOST_SAMPLES;
}

bool jfr_add_events(struct jfr_events *events, struct jfr_chunk *chunk,
                    const struct jfr_clock *clock, struct error *err)
{
    SCOPED(pass_free)
    struct pass p = { .events = events,
                      .builder = events->maker.builder,
                      .chunk = chunk,
                      .clock = clock,
                      .err = err };
    if (!find_roles(&p))
        return false;
    survey(&p);
    for (struct jfr_record record = { 0 }; jfr_next_record(chunk, &record);) {
        uint32_t type = jfr_type_with_id(chunk, record.type_id);
        enum role role = p.roles.items[type];
        if (!is_wanted(&p, role) || !jfr_read_object(chunk, &record.body, type, &p.event))
            continue;
        if (role == LOST_SAMPLES)
            add_loss(&p);
        else if (!add_sample(&p, role))
            return false;
    }
    return builder_check(p.builder, err);
}

static void add_facts(struct jfr_events *events)
{
    struct builder *builder = events->maker.builder;
    SCOPED(buffer_free) struct buffer command = { 0 };
    buffer_printf(&command, "java %s", profile_string(builder->profile, events->command));
    builder->failed |= command.failed;
    if (events->command)
        builder_fact_text(builder, FACT_COMMAND, buffer_text(&command));
    int64_t lost = 0;
    vec_each(loss, &builder->profile->losses)
        lost += loss->amount;
    if (lost)
        builder_fact_number(builder, FACT_LOST_OF CPU_EVENT, lost);
    if (events->maker.has_truncated_stacks)
        builder_notice(builder, "stack_depth",
                       "The recorder kept only the inner frames of deep stacks.",
                       "Start Java with -XX:FlightRecorderOptions:stackdepth=2048.");
}

bool jfr_finish_events(struct jfr_events *events, struct error *err)
{
    struct builder *builder = events->maker.builder;
    uint32_t empty;
    if (!events->measures.count) {
        builder_notice(builder, IMPORT_WARNING "empty",
                       "The recording has no execution or allocation samples.",
                       "Record with settings=profile while the program is busy.");
        if (!find_event(events, JFR_EXECUTION, 0, &empty, err))
            return false;
    }
    struct event *sorted = builder->profile->events.items;
    enum jfr_measure *ranks = events->measures.items;
    for (size_t end = 0; end < events->measures.count; end++) {
        struct event event = sorted[end];
        enum jfr_measure rank = ranks[end];
        if (!import_check_total(&event, err))
            return false;
        size_t at = end;
        for (; at && ranks[at - 1] > rank; at--) {
            sorted[at] = sorted[at - 1];
            ranks[at] = ranks[at - 1];
        }
        sorted[at] = event;
        ranks[at] = rank;
    }
    add_facts(events);
    return builder_check(builder, err);
}
