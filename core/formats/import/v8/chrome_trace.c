/* Chrome's trace events, as an array or under "traceEvents". V8 writes a thread's CPU profile there
 * as one Profile event, and then ProfileChunk events with its id from the profiler's own thread. */
#include "core/formats/import/v8/ticks.h"
#include "core/formats/import/v8/tree.h"

#include <errno.h>

/* One event of a CPU profile. */
struct piece {
    uint64_t profile; /* the same for all its pieces */
    long double time;
    uint32_t pid, tid;
    bool is_start;
    const struct json *event, *data;
};

struct reader {
    struct builder builder;
    struct json_file file;
    VEC(struct piece) pieces;
    struct map process_by_pid;
    struct map process_names, thread_names;
    struct map internal_threads; /* those that the trace itself profiled */
    bool lacks_events;
};

static void reader_free(struct reader *r)
{
    builder_free(&r->builder);
    json_file_free(&r->file);
    vec_free(&r->pieces);
    map_free(&r->process_by_pid);
    map_free(&r->process_names);
    map_free(&r->thread_names);
    map_free(&r->internal_threads);
}

static bool recognise_trace(const void *bytes, size_t size)
{
    SCOPED(json_file_free) struct json_file file = { .may_be_array = true };
    const struct json *root = json_file_peek(&file, bytes, size);
    if (json_kind(root) == JSON_KIND_ARRAY)
        return json_contains(root, "ph");
    /* DevTools may put whole scripts and source maps before the events. */
    const struct json *metadata = json_get(root, "metadata");
    return json_get(root, "traceEvents") || json_get(metadata, "enhancedTraceVersion") ||
           strcmp(json_text(metadata, "source"), "DevTools") == 0;
}

static uint64_t profile_key(const struct json *event, uint32_t pid)
{
    const struct json *id = json_get(event, "id");
    const char *text = json_as_string(id) ? json_as_string(id) : json_as_number(id);
    return hash_mix(pid, text ? hash_bytes(text, strlen(text)) : 0);
}

static bool is_internal(const struct piece *piece)
{
    return strcmp(json_text(piece->data, "source"), "Internal") == 0;
}

static void keep_name(struct reader *r, struct map *names, uint64_t key, const struct json *args)
{
    r->builder.failed |= !map_put(names, key, builder_string(&r->builder, json_text(args, "name")));
}

static void read_event(struct reader *r, const struct json *event)
{
    const char *name = json_text(event, "name");
    /* Older traces hold a whole .cpuprofile in one event. */
    bool is_whole = strcmp(name, "CpuProfile") == 0;
    if (!is_whole && !starts_with(name, "Profile") && !ends_with(name, "_name"))
        return;
    const struct json *args = json_get(event, "args");
    struct piece piece = { .event = event, .data = json_get(args, "data") };
    piece.pid = (uint32_t)json_as_whole(json_get(event, "pid"), 0);
    piece.tid = (uint32_t)json_as_whole(json_get(event, "tid"), 0);
    if (strcmp(name, "process_name") == 0)
        keep_name(r, &r->process_names, piece.pid, args);
    if (strcmp(name, "thread_name") == 0)
        keep_name(r, &r->thread_names, pair_key(piece.pid, piece.tid), args);

    piece.is_start = is_whole || strcmp(name, "Profile") == 0;
    if (!piece.data || (!piece.is_start && strcmp(name, "ProfileChunk") != 0))
        return;
    const struct json *start = json_get(json_get(piece.data, "cpuProfile"), "startTime");
    piece.time = json_expect_number(&r->file, is_whole && start ? start : json_get(event, "ts"));
    piece.profile = is_whole ? r->pieces.count : profile_key(event, piece.pid);
    r->builder.failed |= !vec_push(&r->pieces, piece);
    if (piece.is_start && is_internal(&piece))
        r->builder.failed |= !map_put(&r->internal_threads, pair_key(piece.pid, piece.tid), 0);
}

static int compare_pieces(const void *a, const void *b)
{
    const struct piece *left = a, *right = b;
    if (left->profile != right->profile)
        return COMPARE(left->profile, right->profile);
    if (left->is_start != right->is_start)
        return COMPARE(right->is_start, left->is_start);
    return left->time != right->time ? COMPARE(left->time, right->time)
                                     : COMPARE(left->event, right->event);
}

static string_id name_in(const struct map *names, uint64_t key)
{
    uint32_t name = map_get(names, key);
    return name == MAP_ABSENT ? 0 : name;
}

static thread_id thread_of(struct reader *r, const struct piece *piece)
{
    struct thread thread = { .tid = piece->tid };
    thread.name = name_in(&r->thread_names, pair_key(piece->pid, piece->tid));
    thread_id id = import_thread(&r->builder, &r->process_by_pid, piece->pid, thread);
    import_name_process(&r->builder, id, name_in(&r->process_names, piece->pid));
    return id;
}

/* The line is that of the innermost function which has a script. */
static stack_id stack_at_line(struct builder *builder, stack_id id, int64_t line)
{
    struct stack stack = builder->profile->stacks.items[id];
    location_id location = import_location_at_line(builder, stack.location, line);
    return location == stack.location ? id : builder_stack(builder, stack.caller, location);
}

/* Advances `now` by the piece's deltas. */
static void read_ticks(struct v8_tree *tree, const struct piece *piece, v8_tick_list *ticks,
                       long double *now)
{
    struct json_file *file = tree->file;
    const struct json *profile = json_get(piece->data, "cpuProfile");
    const struct json *deltas = json_get(piece->data, "timeDeltas");
    const struct json *delta =
        json_first(json_expect_array(file, deltas ? deltas : json_get(profile, "timeDeltas")));
    const struct json *line = json_first(json_get(piece->data, "lines"));
    json_each(sample, json_expect_array(file, json_get(profile, "samples"))) {
        if (!delta) {
            json_fail(file, piece->data, "there are more samples than times");
            return;
        }
        *now += json_expect_number(file, delta);
        struct v8_tick tick = { v8_time(*now), (uint32_t)ticks->count };
        tick.stack =
            stack_at_line(tree->builder, v8_tree_stack(tree, sample), json_as_whole(line, 0));
        tree->builder->failed |= !vec_push(ticks, tick);
        delta = json_next(delta);
        line = json_next(line);
    }
}

static bool add_profile(struct reader *r, const struct piece *first, const struct piece *end,
                        struct error *err)
{
    SCOPED(v8_tree_free) struct v8_tree tree = { &r->builder, &r->file, .may_lack_nodes = true };
    SCOPED(vec_release) v8_tick_list ticks = { 0 };
    for (const struct piece *piece = first; piece < end; piece++) {
        const struct json *nodes = json_get(json_get(piece->data, "cpuProfile"), "nodes");
        json_each(node, json_expect_array(&r->file, nodes))
            v8_tree_add(&tree, node);
    }
    v8_tree_find_stacks(&tree);
    long double now = 0, start = first->time;
    for (const struct piece *piece = first; piece < end; piece++) {
        read_ticks(&tree, piece, &ticks, &now);
        if (piece == first && !first->is_start)
            start -= now; /* a chunk is written after its last sample */
    }
    if (!json_file_check(&r->file, err) || !builder_check(&r->builder, err))
        return false;
    if (!ticks.count)
        return true;
    r->lacks_events |= tree.lacks_nodes || !first->is_start;
    return v8_add_ticks(&r->builder, &ticks, v8_time(start), thread_of(r, first), err);
}

/* A debugger or the page may have profiled the thread too, whose time would then count twice. */
static bool is_second_profile(const struct reader *r, const struct piece *first)
{
    return !is_internal(first) &&
           map_get(&r->internal_threads, pair_key(first->pid, first->tid)) != MAP_ABSENT;
}

static bool add_profiles(struct reader *r, struct error *err)
{
    if (!v8_add_time_event(&r->builder, SAMPLE_THREAD, err))
        return false;
    vec_sort(&r->pieces, compare_pieces);
    for (size_t first = 0, end = 0; first < r->pieces.count; first = end) {
        const struct piece *pieces = r->pieces.items;
        while (end < r->pieces.count && pieces[end].profile == pieces[first].profile)
            end++;
        if (!is_second_profile(r, &pieces[first]) &&
            !add_profile(r, &pieces[first], &pieces[end], err))
            return false;
    }
    if (r->lacks_events)
        builder_notice(&r->builder, IMPORT_WARNING "lost",
                       "The trace lacks some events of a CPU profile, so some stacks are "
                       "truncated and some times are approximate.",
                       "Trace for a shorter time, or with a larger buffer.");
    return true;
}

static bool refuse_without_samples(const struct reader *r, bool is_whole, struct error *err)
{
    if (!is_whole)
        return error_set(err, EBADMSG,
                         "truncated at byte %ju, before any CPU sample; save or copy the trace "
                         "again",
                         (uintmax_t)r->file.size);
    return error_set(err, EBADMSG,
                     "it has no CPU samples; record it in DevTools' Performance panel, or with the "
                     "category disabled-by-default-v8.cpu_profiler. To read its slices as stacks, "
                     "open it in speedscope.app and choose Export");
}

static bool read_trace(struct source *source, struct profile *profile, void *context,
                       struct error *err)
{
    (void)context;
    SCOPED(reader_free) struct reader r = { { profile }, { .may_be_array = true } };
    if (!json_file_read(&r.file, source, err))
        return false;
    const struct json *root = r.file.root;
    bool is_array = json_kind(root) == JSON_KIND_ARRAY;
    /* The format lets an array stay open, so that events can be appended. */
    bool is_whole = is_array || !json_is_truncated(root);
    json_each(event, json_expect_array(&r.file, is_array ? root : json_get(root, "traceEvents"))) {
        if (json_is_truncated(event))
            is_whole = false;
        else
            read_event(&r, event);
    }
    if (!json_file_check(&r.file, err) || !add_profiles(&r, err))
        return false;
    if (!profile->events.items[0].samples.rows)
        return refuse_without_samples(&r, is_whole, err);
    if (!json_file_finish(&r.file, &r.builder, err))
        return false;
    if (is_whole)
        profile->ending = PROFILE_WHOLE;
    return v8_finish_time_event(&r.builder, err);
}

const struct importer chrome_trace_importer = { "Chrome trace", recognise_trace, read_trace };
