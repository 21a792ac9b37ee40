/* speedscope's own format. Its profiles, sampled or evented, become threads. Those with one unit
 * share an event; where units differ, each profile is an event. */
#include "core/formats/import/json_spans.h"
#include "core/formats/import/parts.h"

#include <inttypes.h>
#include <string.h>

enum { SCHEMA, SHARED, PROFILES, TITLE, EXPORTER, META, ROOT_MEMBERS };
static const char *const root_names[] = { "$schema",  "shared", "profiles", "name",
                                          "exporter", "meta",   NULL };

enum { TYPE, NAME, UNIT, START, END, SAMPLES, WEIGHTS, EVENTS, PART_MEMBERS };
static const char *const part_names[] = { "type",    "name",    "unit",   "startValue", "endValue",
                                          "samples", "weights", "events", NULL };

/* One of the file's profiles. */
struct part {
    struct span whole, members[PART_MEMBERS];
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
    json_close(&r->file);
    vec_free(&r->locations);
    vec_free(&r->parts);
    vec_each(list, &r->weights)
        vec_free(list);
    vec_free(&r->weights);
    map_free(&r->process_by_pid);
}

static bool recognise_speedscope(const void *bytes, size_t size)
{
    SCOPED(json_close) struct json_file file = { 0 };
    struct span root[ROOT_MEMBERS] = { 0 };
    if (!json_peek(&file, bytes, size))
        return false;
    json_members(&file, file.root, root_names, root);
    struct span schema = root[SCHEMA];
    if (schema.start)
        return memmem(schema.start, (size_t)(schema.end - schema.start), "speedscope",
                      strlen("speedscope"));
    /* Other files have "profiles" or "shared" too, and the Firefox Profiler's have "meta". */
    if (root[PROFILES].start)
        return root[SHARED].start || strstr(root[PROFILES].start, "\"sampled\"") ||
               strstr(root[PROFILES].start, "\"evented\"") || root[PROFILES].cut;
    return root[SHARED].start && !root[META].start && strstr(root[SHARED].start, "\"frames\"");
}

static string_id string_of(struct reader *r, struct span value)
{
    SCOPED(json_release) json_t *text = json_build(&r->file, value);
    return builder_string(&r->builder, json_string_value(text));
}

static void read_frame(struct reader *r, struct span span, module_id module)
{
    SCOPED(json_release) json_t *frame = json_build(&r->file, span);
    SCOPED(buffer_free) struct buffer identity = { 0 };
    if (!json_is_string(json_object_get(frame, "name"))) {
        json_fail_missing(&r->file, span, "name");
        return;
    }
    const char *name = json_text_at(frame, "name"), *file = json_text_at(frame, "file");
    buffer_printf(&identity, "%s%s%s", name, file[0] ? " " : "", file);
    int64_t line = json_whole_at(frame, "line", 0);
    /* With a column, the line is where the function begins. Without, it is often the line that ran.
     */
    if (json_is_number(json_object_get(frame, "col")))
        buffer_printf(&identity, ":%" PRId64 ":%" PRId64, line, json_whole_at(frame, "col", 0));
    struct frame place = { .file = builder_string(&r->builder, file),
                           .line = (uint32_t)MAX(line, 0) };
    if (json_is_number(json_object_get(frame, "col")))
        place.declaration_line = place.line;
    location_id location =
        import_named_location(&r->builder, module, name, buffer_text(&identity), place);
    r->builder.failed |= identity.failed || !vec_push(&r->locations, location);
}

static void read_frames(struct reader *r, struct span shared)
{
    struct span frames = { 0 };
    json_members(&r->file, shared, (const char *[]){ "frames", NULL }, &frames);
    if (!frames.start || frames.cut)
        json_fail_missing(&r->file, r->file.root, "shared.frames");
    module_id module = import_module(&r->builder, "");
    for (struct span frame = { 0 }; json_next(&r->file, frames, &frame);)
        read_frame(r, frame, module);
}

static void find_part(struct reader *r, struct span whole)
{
    struct part part = { whole };
    json_members(&r->file, whole, part_names, part.members);
    const char *type = profile_string(r->builder.profile, string_of(r, part.members[TYPE]));
    part.evented = type[0] ? strcmp(type, "evented") == 0 : part.members[EVENTS].start != NULL;
    size_t needed = part.evented ? EVENTS : part.members[SAMPLES].start ? WEIGHTS : SAMPLES;
    if (whole.cut && (!part.members[needed].start || !part.members[UNIT].start))
        return;
    if (type[0] && !part.evented && strcmp(type, "sampled") != 0)
        json_fail(&r->file, whole.start, "a profile is \"sampled\" or \"evented\", not \"%.40s\"",
                  type);
    if (!part.members[needed].start)
        json_fail_missing(&r->file, whole, part_names[needed]);
    part.name = string_of(r, part.members[NAME]);
    part.unit = string_of(r, part.members[UNIT]);
    if (!part.unit || part.unit == builder_string(&r->builder, "none"))
        part.unit = builder_string(&r->builder, UNIT_COUNT);
    r->builder.failed |= !vec_push(&r->parts, part);
}

/* 0 unless the unit is one of time. */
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
    if (ids && ids > name && starts_with_text(ids - 1, " (pid ")) {
        pid = (uint32_t)strtoul(ids + strlen("(pid "), &end, 10);
        if (starts_with_text(end, ", tid ")) {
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
struct walk {
    const struct part *part;
    long double at, ns_per_unit;
    stack_id stack;
    size_t depth;
};

static void spend(struct reader *r, struct walk *walk, long double weight)
{
    struct error cause;
    struct sample sample = { walk->stack, .time = import_time(walk->at * walk->ns_per_unit),
                             .duration = import_time(MAX(weight, 0) * walk->ns_per_unit),
                             .thread = walk->part->thread };
    r->builder.failed |= !vec_push(&r->weights.items[walk->part->event], weight);
    if (!import_sample(&r->builder, walk->part->event, &sample, &cause))
        json_fail_with(&r->file, walk->part->whole, &cause);
}

static location_id location_of(struct reader *r, struct span frame)
{
    long double number = json_span_number(&r->file, frame);
    if (number >= 0 && number < r->locations.count && number == (uint32_t)number)
        return r->locations.items[(uint32_t)number];
    json_fail(&r->file, frame.start, "there is no frame %Lg among the %zu in shared.frames", number,
              r->locations.count);
    return 0;
}

static void enter(struct reader *r, struct walk *walk, struct span frame)
{
    struct error cause;
    walk->stack = builder_stack(&r->builder, walk->stack, location_of(r, frame));
    if (!import_check_depth(++walk->depth, &cause))
        json_fail_with(&r->file, frame, &cause);
}

static void read_sampled(struct reader *r, struct walk *walk)
{
    const struct part *part = walk->part;
    struct span sample = { 0 }, weight = { 0 };
    for (;;) {
        bool has_sample = json_next(&r->file, part->members[SAMPLES], &sample) && !sample.cut;
        bool has_weight = json_next(&r->file, part->members[WEIGHTS], &weight);
        if (has_sample != has_weight && !part->whole.cut)
            json_fail(&r->file, part->whole.start, "\"samples\" and \"weights\" differ in length");
        if (!has_sample || !has_weight)
            return;
        walk->stack = 0;
        walk->depth = 0;
        for (struct span frame = { 0 }; json_next(&r->file, sample, &frame);)
            enter(r, walk, frame);
        long double value = json_span_number(&r->file, weight);
        spend(r, walk, value);
        walk->at += value;
    }
}

static void advance(struct reader *r, struct walk *walk, long double to)
{
    if (walk->depth && to > walk->at)
        spend(r, walk, to - walk->at);
    walk->at = to;
}

static bool read_event(struct reader *r, struct walk *walk, struct span event, bool is_first)
{
    enum { KIND, AT, FRAME, MEMBERS };
    static const char *const names[] = { "type", "at", "frame", NULL };
    struct span members[MEMBERS] = { 0 };
    json_members(&r->file, event, names, members);
    for (size_t i = 0; i < MEMBERS; i++)
        if (!members[i].start)
            return json_fail_missing(&r->file, event, names[i]);
    long double at = json_span_number(&r->file, members[AT]);
    /* Writers that add up fractions go back by a rounding error. */
    if (!is_first && walk->at - at > MAX(at, -at) * 1e-12L)
        return json_fail(&r->file, event.start, "an event is earlier than the one before it");
    advance(r, walk, is_first ? at : MAX(at, walk->at));
    if (starts_with_text(members[KIND].start, "\"O\"")) {
        enter(r, walk, members[FRAME]);
        return true;
    }
    if (!starts_with_text(members[KIND].start, "\"C\""))
        return json_fail(&r->file, event.start, "an event's type is \"O\" or \"C\"");
    struct stack top = r->builder.profile->stacks.items[walk->stack];
    if (!walk->depth || top.location != location_of(r, members[FRAME]))
        return json_fail(&r->file, event.start,
                         "an event closes a frame that is not the innermost open one");
    walk->stack = top.caller;
    walk->depth--;
    return true;
}

static void read_evented(struct reader *r, struct walk *walk)
{
    const struct part *part = walk->part;
    bool is_first = true;
    for (struct span event = { 0 };
         json_next(&r->file, part->members[EVENTS], &event) && !event.cut; is_first = false)
        read_event(r, walk, event, is_first);
    if (!part->members[EVENTS].cut && part->members[END].start)
        advance(r, walk, json_span_number(&r->file, part->members[END]));
    import_note_uncounted(&r->builder, "interval");
}

/* An entry of a sampled profile is a stack with a weight, which may stand for any number of
 * samples. Entries are single samples only where a timer gave them all one weight, or each
 * weighs 1. */
static bool entries_are_samples(const struct reader *r)
{
    const struct profile *profile = r->builder.profile;
    if (starts_with_text(profile_fact_text(profile, FACT_RECORDER), "hearth@"))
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
    struct span root[ROOT_MEMBERS] = { 0 };
    if (!json_open(&r.file, source, err))
        return false;
    json_members(&r.file, r.file.root, root_names, root);
    read_frames(&r, root[SHARED]);
    for (struct span part = { 0 }; json_next(&r.file, root[PROFILES], &part);)
        find_part(&r, part);
    if (!r.parts.count)
        json_fail_missing(&r.file, r.file.root, "profiles[0]");
    if (!json_check(&r.file, err) || !builder_check(&r.builder, err) || !assign_events(&r, err))
        return false;
    vec_each(part, &r.parts) {
        struct walk walk = { part, json_span_number(&r.file, part->members[START]),
                             ns_per_unit(&r, part) };
        (part->evented ? read_evented : read_sampled)(&r, &walk);
    }
    if (!root[TITLE].start && !has_threads(&r))
        root[TITLE] = r.parts.items[0].members[NAME];
    if (root[TITLE].start)
        builder_fact_text(&r.builder, FACT_COMMAND,
                          profile_string(profile, string_of(&r, root[TITLE])));
    if (root[EXPORTER].start)
        builder_fact_text(&r.builder, FACT_RECORDER,
                          profile_string(profile, string_of(&r, root[EXPORTER])));
    if (!profile_fact(profile, FACT_SAMPLE_IS) && !entries_are_samples(&r))
        import_note_uncounted(&r.builder, "record");
    import_rebase_times(&r.builder);
    if (!json_finish(&r.file, &r.builder, err))
        return false;
    for (size_t i = 0; i < r.weights.count; i++)
        if (!import_set_weights(&profile->events.items[i], &r.weights.items[i], err))
            return false;
    return true;
}

const struct importer speedscope_importer = { "speedscope", recognise_speedscope, read_speedscope };
