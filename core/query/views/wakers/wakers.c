#include "core/query/views/wakers/wakers.h"

#include "core/profile/process_tree.h"
#include "core/query/select/function_ref.h"
#include "core/query/select/selection_params.h"
#include "core/query/views/sched/latency_view.h"

static bool is_in_kernel(const struct profile *profile, stack_id stack)
{
    location_id location = profile->stacks.items[stack].location;
    return profile->modules.items[profile->locations.items[location].module].kind == MODULE_KERNEL;
}

struct waker_frames waker_frames_of(const struct profile *profile, stack_id stack)
{
    enum { DEEPEST_KERNEL_STACK = 256 };
    struct waker_frames frames = { .count = 0 };
    stack_id user = stack;
    for (size_t i = 0; user && i < DEEPEST_KERNEL_STACK && is_in_kernel(profile, user); i++)
        user = profile->stacks.items[user].caller;
    for (stack_id at = user ? user : stack; at && frames.count < MAX_WAKER_FRAMES;
         at = profile->stacks.items[at].caller) {
        frame_id frame = profile->locations.items[profile->stacks.items[at].location].frame;
        do {
            frames.functions[frames.count++] = profile->frames.items[frame].function;
            frame = profile->frames.items[frame].inlined_into;
        } while (frame && frames.count < MAX_WAKER_FRAMES);
    }
    return frames;
}

static const char *name_of(const struct profile *profile, function_id id)
{
    return profile_string(profile, profile->functions.items[id].name);
}

static void write_function(struct json_writer *json, const char *key, const struct profile *profile,
                           function_id id)
{
    if (!id) {
        jw_literal(json, key, "null");
        return;
    }
    jw_object(json, key);
    jw_string(json, "name", name_of(profile, id));
    jw_string(json, "key", function_key(profile, id).text);
    jw_end_object(json);
}

static void write_row(struct json_writer *json, const void *context, size_t index)
{
    const struct waker_table *table = context;
    const struct profile *profile = table->profile;
    const struct waker_row *row = &table->rows.items[index];
    jw_object(json, NULL);
    if (table->by_thread) {
        task_write_identity(json, profile, row->thread);
        jw_string(json, "label", labelled_thread_name(profile, row->thread));
    }
    if (table->by_function)
        write_function(json, "function", profile, row->function);
    jw_int(json, "waited_ns", row->waited_ns);
    jw_double(json, "share", (double)row->waited_ns / (double)table->slept_ns);
    jw_int(json, "direct_ns", row->direct_ns);
    jw_int(json, "wakeups", row->wakeups);
    jw_int(json, "waiters", row->waiters);
    write_function(json, "waited_in", profile, row->waited_in);
    jw_int(json, "stack_ns", row->stack_ns);
    struct waker_frames frames = waker_frames_of(profile, row->stack);
    jw_array(json, "stack");
    for (size_t i = 0; i < frames.count; i++)
        jw_string(json, NULL, name_of(profile, frames.functions[i]));
    jw_end_array(json);
    jw_end_object(json);
}

void wakers_write_members(struct json_writer *json, const struct waker_table *table,
                          struct paging paging)
{
    jw_int(json, "slept_ns", table->slept_ns);
    jw_int(json, "external_ns", table->external_ns);
    jw_int(json, "unfinished_ns", table->unfinished_ns);
    paging_write_rows(json, paging, table->rows.count, write_row, table);
}

bool wakers_reply(const struct profile *profile, struct params *params, struct sink *out,
                  struct error *err)
{
    SCOPED(selection_free) struct selection selection = { 0 };
    SCOPED(waker_table_free) struct waker_table table = { profile };
    struct paging paging;
    if (!waker_table_set_keys(&table, params_text(params, "group", WAKER_DEFAULT_KEYS), err) ||
        !paging_parse(&paging, params, DEFAULT_PAGE_ROWS, NO_LIMIT, err) ||
        !selection_take_rest(&selection, profile, params, err) ||
        !waker_table_build(&table, &selection, err))
        return false;
    struct json_writer json = json_reply_begin(out);
    wakers_write_members(&json, &table, paging);
    json_reply_end(&json);
    return true;
}
