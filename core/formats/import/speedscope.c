/* speedscope's own format. Its profiles, sampled or evented, become threads. Those with one unit
 * share an event; where units differ, each profile is an event. */
#include "core/formats/import/json_file.h"
#include "core/formats/import/parts.h"

#include <inttypes.h>
#include <string.h>

/* One of the file's profiles. */
struct part {
    const struct json *json;
    string_id name, unit;
    bool evented;
    uint32_t event;
    thread_id thread;
};

struct reader {
    struct builder builder;
    struct json_file file;
    u32_vec locations; /* by frame number */
    VEC(struct part) parts;
    VEC(weight_list) weights; /* by event */
    struct map process_by_pid;
};

static void reader_free(struct reader *r)
{
    builder_free(&r->builder);
    json_file_free(&r->file);
    vec_free(&r->locations);
    vec_free(&r->parts);
    vec_each(list, &r->weights)
        vec_free(list);
    vec_free(&r->weights);
    map_free(&r->process_by_pid);
}

static bool recognise_speedscope(const void *bytes, size_t size)
{
    SCOPED(json_file_free) struct json_file file = { 0 };
    const struct json *root = json_file_peek(&file, bytes, size);
    if (json_get(root, "$schema"))
        return strstr(json_text(root, "$schema"), "speedscope");
    /* Other files have "profiles" or "shared" too, and the Firefox Profiler's have "meta". */
    const struct json *profiles = json_get(root, "profiles"), *shared = json_get(root, "shared");
    if (profiles)
        return shared || json_is_truncated(profiles) || json_contains(profiles, "sampled") ||
               json_contains(profiles, "evented");
    return !json_get(root, "meta") && json_contains(shared, "frames");
}

static void read_frame(struct reader *r, const struct json *frame, module_id module)
{
    const char *name = json_as_string(json_get(frame, "name")), *file = json_text(frame, "file");
    if (!name) {
        json_fail_missing(&r->file, frame, "name");
        return;
    }
    SCOPED(buffer_free) struct buffer identity = { 0 };
    buffer_printf(&identity, "%s%s%s", name, file[0] ? " " : "", file);
    int64_t line = json_as_whole(json_get(frame, "line"), 0);
    struct frame place = { .file = builder_string(&r->builder, file),
                           .line = (uint32_t)MAX(line, 0) };
    /* With a column, the line is where the function starts. Otherwise it is often the line that
     * ran. */
    const struct json *column = json_get(frame, "col");
    if (json_kind(column) == JSON_KIND_NUMBER) {
        buffer_printf(&identity, ":%" PRId64 ":%" PRId64, line, json_as_whole(column, 0));
        place.declaration_line = place.line;
    }
    location_id location =
        import_named_location(&r->builder, module, name, buffer_text(&identity), place);
    r->builder.failed |= identity.failed || !vec_push(&r->locations, location);
}

static void read_frames(struct reader *r)
{
    const struct json *frames = json_get(json_get(r->file.root, "shared"), "frames");
    if (!frames || json_is_truncated(frames))
        json_fail_missing(&r->file, r->file.root, "shared.frames");
    module_id module = import_module(&r->builder, "");
    json_each(frame, json_expect_array(&r->file, frames))
        read_frame(r, frame, module);
}

static void add_part(struct reader *r, const struct json *json)
{
    const char *type = json_text(json, "type"), *unit = json_text(json, "unit");
    bool evented = type[0] ? strcmp(type, "evented") == 0 : json_get(json, "events") != NULL;
    const char *needed = "events";
    if (!evented)
        needed = json_get(json, "samples") ? "weights" : "samples";
    if (json_is_truncated(json) && (!json_get(json, needed) || !json_get(json, "unit")))
        return;
    if (type[0] && !evented && strcmp(type, "sampled") != 0)
        json_fail(&r->file, json, "a profile is \"sampled\" or \"evented\", not \"%.40s\"", type);
    if (!json_get(json, needed))
        json_fail_missing(&r->file, json, needed);
    if (!unit[0] || strcmp(unit, "none") == 0)
        unit = UNIT_COUNT;
    struct part part = { .json = json, .evented = evented };
    part.name = builder_string(&r->builder, json_text(json, "name"));
    part.unit = builder_string(&r->builder, unit);
    r->builder.failed |= !vec_push(&r->parts, part);
}

/* Returns 0 unless the unit is one of time. */
static long double ns_per_unit(const struct reader *r, const struct part *part)
{
    static const char *const units[] = { "nanoseconds", "microseconds", "milliseconds", "seconds" };
    long double ns = 1;
    for (size_t i = 0; i < COUNT_OF(units); i++, ns *= 1000)
        if (strcmp(profile_string(r->builder.profile, part->unit), units[i]) == 0)
            return ns;
    return 0;
}

/* hearth's own export names a profile "NAME (pid 1, tid 2)". Any other gets its place as its tid.
 */
static thread_id thread_of(struct reader *r, const struct part *part)
{
    const char *name = profile_string(r->builder.profile, part->name), *ids = strrchr(name, '(');
    struct thread thread = { .tid = (uint32_t)(part - r->parts.items) + 1, .name = part->name };
    uint32_t pid = 0;
    char *end = NULL;
    if (ids && ids > name && starts_with(ids - 1, " (pid ")) {
        pid = (uint32_t)strtoul(ids + strlen("(pid "), &end, 10);
        if (starts_with(end, ", tid ")) {
            thread.tid = (uint32_t)strtoul(end + strlen(", tid "), NULL, 10);
            thread.name = builder_bytes(&r->builder, name, (size_t)(ids - 1 - name));
        }
    }
    return import_thread(&r->builder, &r->process_by_pid, pid, thread);
}

/* A lone profile is the whole program unless its name says that it is a thread. */
static bool has_threads(const struct reader *r)
{
    return r->parts.count > 1 ||
           strstr(profile_string(r->builder.profile, r->parts.items[0].name), ", tid ");
}

static bool assign_events(struct reader *r, struct error *err)
{
    const struct profile *profile = r->builder.profile;
    SCOPED(map_free) struct map event_by_kind = { 0 };
    SCOPED(map_free) struct map names_taken = { 0 };
    bool mixed = false;
    vec_each(part, &r->parts)
        mixed |= part->unit != r->parts.items[0].unit;
    vec_each(part, &r->parts) {
        bool timed = ns_per_unit(r, part) > 0, threaded = !mixed && has_threads(r);
        uint64_t kind = pair_key(mixed ? part->name : 0, part->unit);
        part->thread = threaded ? thread_of(r, part) : 0;
        part->event = map_get(&event_by_kind, kind);
        if (part->event != MAP_ABSENT)
            continue;
        const char *unit = profile_string(profile, part->unit);
        char name[256];
        snprintf(name, sizeof name, "%s", timed ? "time" : "weight");
        if (mixed)
            snprintf(name, sizeof name,
                     part->name && map_get(&names_taken, part->name) == MAP_ABSENT ? "%.200s"
                                                                                   : "%.200s/%.40s",
                     profile_string(profile, part->name), unit);
        uint32_t columns =
            (threaded ? SAMPLE_THREAD : 0) | (timed ? SAMPLE_TIME | SAMPLE_DURATION : 0);
        if (!import_event(&r->builder, name, unit, columns, &part->event, err))
            return false;
        if (!map_put(&event_by_kind, kind, part->event) || !map_put(&names_taken, part->name, 0))
            return error_no_memory(err);
    }
    return vec_resize(&r->weights, profile->events.count) || error_no_memory(err);
}

/* How far the reading of one profile has come. */
struct position {
    const struct part *part;
    long double at, ns_per_unit;
    stack_id stack;
    size_t depth;
};

static void add_sample(struct reader *r, struct position *position, long double weight)
{
    struct error cause;
    struct sample sample = { position->stack,
                             .time = import_time(position->at * position->ns_per_unit),
                             .duration = import_time(MAX(weight, 0) * position->ns_per_unit),
                             .thread = position->part->thread };
    r->builder.failed |= !vec_push(&r->weights.items[position->part->event], weight);
    if (!import_sample(&r->builder, position->part->event, &sample, &cause))
        json_fail_with(&r->file, position->part->json, &cause);
}

static location_id location_of(struct reader *r, const struct json *frame)
{
    long double number = json_expect_number(&r->file, frame);
    if (number >= 0 && number < r->locations.count && number == (uint32_t)number)
        return r->locations.items[(uint32_t)number];
    json_fail(&r->file, frame, "there is no frame %Lg among the %zu in shared.frames", number,
              r->locations.count);
    return 0;
}

static void enter(struct reader *r, struct position *position, const struct json *frame)
{
    struct error cause;
    position->stack = builder_stack(&r->builder, position->stack, location_of(r, frame));
    if (!import_check_depth(++position->depth, &cause))
        json_fail_with(&r->file, frame, &cause);
}

static void read_sampled(struct reader *r, struct position *position)
{
    const struct json *json = position->part->json;
    const struct json *sample = json_first(json_expect_array(&r->file, json_get(json, "samples")));
    const struct json *weight = json_first(json_expect_array(&r->file, json_get(json, "weights")));
    for (; sample && weight; sample = json_next(sample), weight = json_next(weight)) {
        if (json_is_truncated(sample) || r->file.failed)
            return;
        position->stack = 0;
        position->depth = 0;
        json_each(frame, json_expect_array(&r->file, sample))
            enter(r, position, frame);
        long double value = json_expect_number(&r->file, weight);
        add_sample(r, position, value);
        position->at += value;
    }
    if ((sample || weight) && !json_is_truncated(json))
        json_fail(&r->file, json, "\"samples\" and \"weights\" differ in length");
}

static void advance(struct reader *r, struct position *position, long double to)
{
    if (position->depth && to > position->at)
        add_sample(r, position, to - position->at);
    position->at = to;
}

static bool read_event(struct reader *r, struct position *position, const struct json *event,
                       bool is_first)
{
    const struct json *time = json_get(event, "at"), *frame = json_get(event, "frame");
    const char *type = json_text(event, "type");
    if (!time || !frame)
        return json_fail_missing(&r->file, event, time ? "frame" : "at");
    long double at = json_expect_number(&r->file, time);
    /* Writers that sum fractions can step back by a rounding error. */
    if (!is_first && position->at - at > MAX(at, -at) * 1e-12L)
        return json_fail(&r->file, event, "an event is earlier than the one before it");
    advance(r, position, is_first ? at : MAX(at, position->at));
    if (strcmp(type, "O") == 0) {
        enter(r, position, frame);
        return true;
    }
    if (strcmp(type, "C") != 0)
        return json_fail(&r->file, event, "an event's type is \"O\" or \"C\"");
    struct stack top = r->builder.profile->stacks.items[position->stack];
    if (!position->depth || top.location != location_of(r, frame))
        return json_fail(&r->file, event,
                         "an event closes a frame that is not the innermost open one");
    position->stack = top.caller;
    position->depth--;
    return true;
}

static void read_evented(struct reader *r, struct position *position)
{
    const struct json *events = json_get(position->part->json, "events");
    const struct json *first = json_first(events),
                      *end = json_get(position->part->json, "endValue");
    json_each(event, json_expect_array(&r->file, events))
        if (json_is_truncated(event) || !read_event(r, position, event, event == first))
            break;
    if (end && !json_is_truncated(events))
        advance(r, position, json_expect_number(&r->file, end));
    import_note_uncounted(&r->builder, "interval");
}

/* An entry of a sampled profile is a stack with a weight, which may represent any number of
 * samples. Entries are single samples only if all have the same duration, or all have the weight
 * 1. */
static bool entries_are_samples(const struct reader *r)
{
    const struct profile *profile = r->builder.profile;
    if (starts_with(profile_fact_text(profile, FACT_RECORDER), "hearth@"))
        return false;
    for (size_t i = 0; i < r->weights.count; i++) {
        const weight_list *weights = &r->weights.items[i];
        bool is_timed = profile->events.items[i].columns & SAMPLE_TIME;
        vec_each(weight, weights)
            if (*weight != (is_timed ? weights->items[0] : 1))
                return false;
    }
    return true;
}

static bool read_speedscope(struct source *source, struct profile *profile, void *context,
                            struct error *err)
{
    (void)context;
    SCOPED(reader_free) struct reader r = { { profile } };
    if (!json_file_read(&r.file, source, err))
        return false;
    const struct json *root = r.file.root;
    read_frames(&r);
    json_each(part, json_expect_array(&r.file, json_get(root, "profiles")))
        add_part(&r, part);
    if (!r.parts.count)
        json_fail_missing(&r.file, root, "profiles[0]");
    if (!json_file_check(&r.file, err) || !builder_check(&r.builder, err) ||
        !assign_events(&r, err))
        return false;
    vec_each(part, &r.parts) {
        struct position position = {
            part, json_expect_number(&r.file, json_get(part->json, "startValue")),
            ns_per_unit(&r, part)
        };
        if (part->evented)
            read_evented(&r, &position);
        else
            read_sampled(&r, &position);
    }
    const char *title = json_as_string(json_get(root, "name"));
    if (!title && !has_threads(&r))
        title = json_as_string(json_get(r.parts.items[0].json, "name"));
    if (title)
        builder_fact_text(&r.builder, FACT_COMMAND, title);
    if (json_get(root, "exporter"))
        builder_fact_text(&r.builder, FACT_RECORDER, json_text(root, "exporter"));
    if (!profile_fact(profile, FACT_SAMPLE_IS) && !entries_are_samples(&r))
        import_note_uncounted(&r.builder, "record");
    import_rebase_times(&r.builder);
    if (!json_file_finish(&r.file, &r.builder, err))
        return false;
    for (size_t i = 0; i < r.weights.count; i++)
        if (!import_set_weights(&profile->events.items[i], &r.weights.items[i], err))
            return false;
    return true;
}

const struct importer speedscope_importer = { "speedscope", recognise_speedscope, read_speedscope };
