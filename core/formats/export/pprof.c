/* pprof's profile.proto. Its strings are those of the extract, under their ids, and then a few
 * more. A location's id is one above its row, since pprof has no id 0. */
#include "core/base/text.h"
#include "core/commands/credentials.h"
#include "core/formats/export/export.h"
#include "core/profile/heap.h"
#include "core/profile/labels.h"
#include "core/query/states/wall_events.h"

/* Field numbers. */
enum {
    PROFILE_SAMPLE_TYPE = 1,
    PROFILE_SAMPLE = 2,
    PROFILE_MAPPING = 3,
    PROFILE_LOCATION = 4,
    PROFILE_FUNCTION = 5,
    PROFILE_STRING = 6,
    PROFILE_TIME_NANOS = 9,
    PROFILE_DURATION_NANOS = 10,
    PROFILE_PERIOD_TYPE = 11,
    PROFILE_PERIOD = 12,
    PROFILE_COMMENT = 13,
    PROFILE_DEFAULT_TYPE = 14,
};
enum { TYPE_NAME = 1, TYPE_UNIT = 2 };
enum { SAMPLE_LOCATIONS = 1, SAMPLE_VALUES = 2, SAMPLE_LABEL = 3 };
enum { LABEL_KEY = 1, LABEL_TEXT = 2, LABEL_NUMBER = 3, LABEL_UNIT = 4 };
enum { MAPPING_ID = 1, MAPPING_LIMIT = 3, MAPPING_FILE = 5, MAPPING_BUILD_ID = 6 };
enum { MAPPING_HAS_FUNCTIONS = 7, MAPPING_HAS_INLINE_FRAMES = 10 };
enum { LOCATION_ID = 1, LOCATION_MAPPING = 2, LOCATION_ADDRESS = 3, LOCATION_LINE = 4 };
enum { LINE_FUNCTION = 1, LINE_NUMBER = 2 };
enum { FUNCTION_ID = 1, FUNCTION_NAME, FUNCTION_SYSTEM_NAME, FUNCTION_FILE, FUNCTION_START_LINE };
enum { WIRE_VARINT = 0, WIRE_BYTES = 2 };

/* In the order that pprof's heap profiles have. */
static const struct {
    enum event_measure measure;
    const char *name, *unit;
} heap_types[] = {
    { MEASURES_ALLOCATIONS, "alloc_objects", UNIT_COUNT },
    { MEASURES_ALLOCATED_BYTES, "alloc_space", UNIT_BYTES },
    { MEASURES_LIVE_ALLOCATIONS, "inuse_objects", UNIT_COUNT },
    { MEASURES_LIVE_BYTES, "inuse_space", UNIT_BYTES },
};

struct sum {
    stack_id stack;
    thread_id thread;
    label_set_id labels;
    struct amount amount; /* of the chosen event */
    int64_t heap[COUNT_OF(heap_types)];
};

struct writer {
    const struct export_job *job;
    const struct profile *profile;
    struct sink *out;
    struct buffer top, message, inner;
    size_t string_count;
    VEC(struct sum) sums;
    struct map functions;            /* by function and file, since one of pprof's has one file */
    struct map sum_by_key, contexts; /* the latter numbers each pair of a thread and a label set */
    bool has_counts, has_weights;
    int64_t divisor; /* takes the decimals that no weight uses */
    bool failed;
};

static void writer_free(struct writer *w)
{
    buffer_free(&w->top);
    buffer_free(&w->message);
    buffer_free(&w->inner);
    vec_free(&w->sums);
    map_free(&w->functions);
    map_free(&w->sum_by_key);
    map_free(&w->contexts);
}

static void put_number(struct buffer *into, unsigned field, uint64_t value)
{
    if (!value)
        return;
    buffer_add_varint(into, field << 3 | WIRE_VARINT);
    buffer_add_varint(into, value);
}

/* Empties the contents. */
static void put_bytes(struct buffer *into, unsigned field, struct buffer *contents)
{
    buffer_add_varint(into, field << 3 | WIRE_BYTES);
    buffer_add_varint(into, contents->size);
    if (contents->size)
        buffer_add(into, contents->data, contents->size);
    into->failed |= contents->failed;
    contents->size = 0;
}

static void send_message(struct writer *w, unsigned field, struct buffer *message)
{
    put_bytes(&w->top, field, message);
    if (!w->top.failed)
        sink_write(w->out, w->top.data, w->top.size);
    w->top.size = 0;
}

/* Returns its index. Most readers of protocol buffers refuse a string that is not UTF-8. */
static uint64_t send_string(struct writer *w, const char *text)
{
    SCOPED(buffer_free) struct buffer valid = { 0 };
    for (size_t length; *text; text += MAX(length, (size_t)1)) {
        length = utf8_length(text);
        buffer_add(&valid, length ? text : UTF8_REPLACEMENT,
                   length ? length : strlen(UTF8_REPLACEMENT));
    }
    send_message(w, PROFILE_STRING, &valid);
    return w->string_count++;
}

/* Samples with the same stack, thread and labels become one. Returns NULL if memory runs out. */
static struct sum *sum_for(struct writer *w, const struct samples *samples, size_t row)
{
    struct sum sum = { samples->stack[row], samples->thread ? samples->thread[row] : 0,
                       samples_labels_at(samples, row) };
    uint32_t context = sum.thread;
    if (w->profile->labels.count > 1) {
        uint64_t pair = pair_key(sum.thread, sum.labels);
        context = MIN(map_get(&w->contexts, pair), (uint32_t)w->contexts.count);
        if (!map_put(&w->contexts, pair, context))
            return NULL;
    }
    uint32_t at = map_get(&w->sum_by_key, pair_key(sum.stack, context));
    if (at == MAP_ABSENT) {
        at = (uint32_t)w->sums.count;
        if (!map_put(&w->sum_by_key, pair_key(sum.stack, context), at) || !vec_push(&w->sums, sum))
            return NULL;
    }
    return &w->sums.items[at];
}

static bool add_up(struct writer *w)
{
    const struct samples *samples = &w->job->tree.event->samples;
    for (size_t row = 0; row < samples->rows; row++) {
        struct sum *sum = sum_for(w, samples, row);
        if (!sum)
            return false;
        amount_add(&sum->amount, spans_amount(&w->job->tree.spans, row));
    }
    for (size_t type = 0; w->job->keeping.with_heap && type < COUNT_OF(heap_types); type++) {
        const struct event *event = heap_event(w->profile, heap_types[type].measure);
        for (size_t row = 0; event && row < event->samples.rows; row++) {
            struct sum *sum = sum_for(w, &event->samples, row);
            if (!sum)
                return false;
            sum->heap[type] += event->samples.weight[row];
        }
    }
    return true;
}

static unsigned drop_unused_decimals(struct writer *w)
{
    unsigned decimals = w->job->tree.event->decimals;
    for (w->divisor = 1; decimals; decimals--, w->divisor *= 10)
        vec_each(sum, &w->sums)
            if (sum->amount.weight / w->divisor % 10)
                return decimals;
    return 0;
}

static void send_type(struct writer *w, unsigned field, const char *name, const char *unit)
{
    put_number(&w->message, TYPE_NAME, send_string(w, name));
    put_number(&w->message, TYPE_UNIT, send_string(w, unit));
    send_message(w, field, &w->message);
}

static void send_period(struct writer *w, const char *name, const char *unit)
{
    const struct event *event = w->job->tree.event;
    bool is_clock = strcmp(unit, UNIT_NANOSECONDS) == 0 && event->frequency;
    put_number(&w->top, PROFILE_PERIOD,
               is_clock ? (uint64_t)NS_PER_SECOND / event->frequency : event->period);
    send_type(w, PROFILE_PERIOD_TYPE, name, unit);
}

static bool weights_are_counts(const struct writer *w)
{
    vec_each(sum, &w->sums)
        if (sum->amount.weight != sum->amount.samples)
            return false;
    return true;
}

/* Values are integers, so fractions of a unit become a unit such as count/1000. */
static void send_event_types(struct writer *w)
{
    const struct event *event = w->job->tree.event;
    const char *whole_name = profile_string(w->profile, event->name);
    const char *whole_unit = profile_string(w->profile, event->unit);
    const char *slash = strrchr(whole_name, '/');
    SCOPED(buffer_free) struct buffer name = { 0 };
    SCOPED(buffer_free) struct buffer unit = { 0 };
    buffer_add(&name, whole_name,
               slash && strcmp(slash + 1, whole_unit) == 0 ? (size_t)(slash - whole_name)
                                                           : strlen(whole_name));
    buffer_add_text(&unit, whole_unit);
    unsigned decimals = drop_unused_decimals(w);
    if (decimals)
        buffer_printf(&unit, "/1%0*d", (int)decimals, 0);

    /* Readers take a type named "samples" for the count, so it must hold nothing else. */
    bool is_counted = profile_counts_samples(w->profile) && !event_is_wall_time(w->profile, event);
    bool is_named_samples = strcmp(buffer_text(&name), "samples") == 0;
    if (is_named_samples && !(is_counted && weights_are_counts(w))) {
        is_named_samples = false;
        name.size = 0;
        buffer_add_text(&name, "weight");
    }
    w->has_weights = !w->job->counts_samples;
    w->has_counts = !w->has_weights || (is_counted && !is_named_samples);
    if (w->has_counts)
        send_type(w, PROFILE_SAMPLE_TYPE, event_is_off_cpu(w->profile, event) ? "waits" : "samples",
                  UNIT_COUNT);
    if (w->has_weights)
        send_type(w, PROFILE_SAMPLE_TYPE, buffer_text(&name), buffer_text(&unit));
    if (w->job->keeping.with_heap)
        put_number(&w->top, PROFILE_DEFAULT_TYPE, send_string(w, buffer_text(&name)));
    send_period(w, buffer_text(&name), whole_unit);
    w->failed |= name.failed || unit.failed;
}

static void send_types(struct writer *w)
{
    const struct event *event = w->job->tree.event;
    bool with_heap = w->job->keeping.with_heap;
    if (with_heap && event_is_of_heap(event))
        send_period(w, "space", UNIT_BYTES);
    else
        send_event_types(w);
    for (size_t type = 0; with_heap && type < COUNT_OF(heap_types); type++) {
        send_type(w, PROFILE_SAMPLE_TYPE, heap_types[type].name, heap_types[type].unit);
        if (heap_types[type].measure == event->measure)
            put_number(&w->top, PROFILE_DEFAULT_TYPE, send_string(w, heap_types[type].name));
    }
}

static void put_label(struct writer *w, uint64_t key, unsigned field, uint64_t value)
{
    if (!value)
        return;
    put_number(&w->inner, LABEL_KEY, key);
    put_number(&w->inner, field, value);
    put_bytes(&w->message, SAMPLE_LABEL, &w->inner);
}

/* Returns whether the labels identify the sample's thread. */
static bool put_sample_labels(struct writer *w, label_set_id set, uint64_t mask_string)
{
    bool names_thread = false;
    labels_each(label, w->profile, set) {
        put_number(&w->inner, LABEL_KEY, label->key);
        if (label->flags & LABEL_IS_NUMBER)
            put_number(&w->inner, LABEL_NUMBER,
                       (uint64_t)strtoll(label_value(w->profile, label), NULL, 10));
        else
            put_number(&w->inner, LABEL_TEXT,
                       label->flags & LABEL_IS_MASKED ? mask_string : label->value);
        put_number(&w->inner, LABEL_UNIT, label->unit);
        put_bytes(&w->message, SAMPLE_LABEL, &w->inner);
        names_thread |= label->flags & LABEL_NAMES_THREAD;
    }
    return names_thread;
}

static void send_samples(struct writer *w)
{
    const struct profile *profile = w->profile;
    uint64_t name_key = send_string(w, "thread");
    uint64_t pid_key = send_string(w, "pid");
    uint64_t tid_key = send_string(w, "tid");
    uint64_t mask_string = profile->labels.count > 1 ? send_string(w, CREDENTIAL_MASK) : 0;
    vec_each(sum, &w->sums) {
        stack_id stack = sum->stack;
        do
            buffer_add_varint(&w->inner, profile->stacks.items[stack].location + UINT64_C(1));
        while ((stack = profile->stacks.items[stack].caller));
        put_bytes(&w->message, SAMPLE_LOCATIONS, &w->inner);
        if (w->has_counts)
            buffer_add_varint(&w->inner, (uint64_t)sum->amount.samples);
        if (w->has_weights)
            buffer_add_varint(&w->inner, (uint64_t)(sum->amount.weight / w->divisor));
        for (size_t type = 0; w->job->keeping.with_heap && type < COUNT_OF(heap_types); type++)
            buffer_add_varint(&w->inner, (uint64_t)sum->heap[type]);
        put_bytes(&w->message, SAMPLE_VALUES, &w->inner);
        const struct thread *thread = &profile->threads.items[sum->thread];
        if (!put_sample_labels(w, sum->labels, mask_string)) {
            put_label(w, name_key, LABEL_TEXT, thread->name);
            put_label(w, pid_key, LABEL_NUMBER, profile->processes.items[thread->process].pid);
            put_label(w, tid_key, LABEL_NUMBER, thread->tid);
        }
        send_message(w, PROFILE_SAMPLE, &w->message);
        if (w->out->failure)
            return;
    }
}

static bool is_mapped(const struct profile *profile, module_id id)
{
    return id && profile->modules.items[id].kind != MODULE_MARKER;
}

/* pprof takes the first mapping for the program. */
static module_id find_program(const struct profile *profile)
{
    for (module_id id = 1; id < profile->modules.count; id++) {
        const char *name = profile_string(profile, profile->modules.items[id].name);
        if (profile->modules.items[id].kind == MODULE_USER && name[0] != '[' &&
            !strstr(name, ".so"))
            return id;
    }
    return 0;
}

/* Each says that it is named already, so that pprof looks for no binary. */
static bool send_mappings(struct writer *w)
{
    const struct profile *profile = w->profile;
    SCOPED(free_pointer) uint64_t *highest = calloc(profile->modules.count, sizeof *highest);
    if (!highest)
        return false;
    vec_each(location, &profile->locations)
        highest[location->module] = MAX(highest[location->module], location->address);
    for (module_id program = find_program(profile), turn = 0; turn < profile->modules.count;
         turn++) {
        module_id id = turn == 0 ? program : turn == program ? 0 : turn;
        const struct module *module = &profile->modules.items[id];
        if (!is_mapped(profile, id))
            continue;
        put_number(&w->message, MAPPING_ID, id);
        put_number(&w->message, MAPPING_LIMIT, MIN(highest[id], UINT64_MAX - 1) + 1);
        put_number(&w->message, MAPPING_FILE, module->path ? module->path : module->name);
        put_number(&w->message, MAPPING_BUILD_ID, module->build_id);
        for (unsigned has = MAPPING_HAS_FUNCTIONS; has <= MAPPING_HAS_INLINE_FRAMES; has++)
            put_number(&w->message, has, 1);
        send_message(w, PROFILE_MAPPING, &w->message);
    }
    return true;
}

static uint64_t function_for(struct writer *w, const struct frame *frame)
{
    uint32_t id = map_get(&w->functions, pair_key(frame->function, frame->file));
    if (id != MAP_ABSENT)
        return id;
    id = (uint32_t)w->functions.count + 1;
    w->failed |= !map_put(&w->functions, pair_key(frame->function, frame->file), id);
    const struct function *function = &w->profile->functions.items[frame->function];
    put_number(&w->inner, FUNCTION_ID, id);
    put_number(&w->inner, FUNCTION_NAME, function->name);
    put_number(&w->inner, FUNCTION_SYSTEM_NAME, function->linkage_name);
    put_number(&w->inner, FUNCTION_FILE, frame->file);
    put_number(&w->inner, FUNCTION_START_LINE, frame->declaration_line);
    send_message(w, PROFILE_FUNCTION, &w->inner);
    return id;
}

static void send_locations(struct writer *w)
{
    const struct profile *profile = w->profile;
    for (location_id id = 0; id < profile->locations.count; id++) {
        const struct location *location = &profile->locations.items[id];
        put_number(&w->message, LOCATION_ID, id + UINT64_C(1));
        if (is_mapped(profile, location->module)) {
            put_number(&w->message, LOCATION_MAPPING, location->module);
            put_number(&w->message, LOCATION_ADDRESS, location->address);
        }
        frame_id at = location->frame;
        do {
            const struct frame *frame = &profile->frames.items[at];
            uint64_t function = function_for(w, frame);
            put_number(&w->inner, LINE_FUNCTION, function);
            put_number(&w->inner, LINE_NUMBER, frame->line);
            put_bytes(&w->message, LOCATION_LINE, &w->inner);
            at = frame->inlined_into;
        } while (at);
        send_message(w, PROFILE_LOCATION, &w->message);
    }
}

static bool write_pprof(const struct export_job *job, struct sink *out)
{
    const struct profile *profile = job->extract;
    SCOPED(writer_free) struct writer w = { job, profile, out };
    if (!add_up(&w))
        return false;
    for (string_id id = 0; id < profile->strings.entries.count; id++)
        send_string(&w, profile_string(profile, id));
    const struct fact *command = profile_fact(profile, FACT_COMMAND);
    put_number(&w.top, PROFILE_COMMENT, command ? command->text : 0);
    put_number(&w.top, PROFILE_TIME_NANOS,
               (uint64_t)profile_fact_number(profile, FACT_START_UNIX_NS, 0));
    put_number(&w.top, PROFILE_DURATION_NANOS,
               (uint64_t)profile_fact_number(profile, FACT_DURATION_NS, 0));
    send_types(&w);
    send_samples(&w);
    if (!send_mappings(&w))
        return false;
    send_locations(&w);
    return !w.failed && !w.top.failed;
}

/* Each distinct stack is written at least once, with at least a byte for each location. */
static bool check_depth(struct export_job *job, const struct profile *profile, struct error *err)
{
    (void)profile;
    const struct samples *samples = &job->tree.event->samples;
    SCOPED(vec_release) u32_vec depths = { 0 };
    if (!stack_depths(job->extract, &depths))
        return error_no_memory(err);
    uint64_t bytes = 0;
    for (size_t row = 0; row < samples->rows; row++) {
        uint32_t *depth = &depths.items[samples->stack[row]];
        bytes += MAX(*depth, USUAL_STACK_DEPTH) - USUAL_STACK_DEPTH;
        *depth = 0;
    }
    return check_deep_frames(bytes, job->max_bytes, err);
}

const struct exporter pprof_exporter = {
    .name = "pprof",
    .prepare = check_depth,
    .write = write_pprof,
    .suffix = ".pb.gz",
    .media_type = "application/gzip",
    .gzipped = true,
    .needs_extract = true,
    .joins_heap_events = true,
};
