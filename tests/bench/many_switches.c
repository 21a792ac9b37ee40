/* Writes a made-up schedule to standard output: `many_switches SWITCHES THREADS CPUS`. Each CPU
 * runs its own threads in turn. Each thread wakes the next, and then sleeps or waits for I/O. */
#include "core/base/io.h"
#include "core/profile/builder.h"
#include "core/profile/file/writer.h"

#include <math.h>
#include <stdio.h>

enum { THREADS_IN_PROCESS = 16, FIRST_TID = 1000, PLACES = 5 };

struct schedule {
    struct builder builder;
    uint32_t threads, cpus;
    uint64_t random;
    i64_vec waiting_since; /* by thread */
    stack_id stacks[PLACES];
};

/* From `least` to `most`, with each order of magnitude as likely as the others. */
static int64_t some_ns(struct schedule *schedule, double least, double most)
{
    double fraction = (double)(hash_mix(++schedule->random, 0) >> 11) / (double)(UINT64_C(1) << 53);
    return (int64_t)(least * pow(most / least, fraction));
}

static stack_id call(struct builder *builder, stack_id caller, const char *name)
{
    struct module module = { builder_string(builder, "server"), .kind = MODULE_USER };
    string_id text = builder_string(builder, name);
    struct function function = { builder_module(builder, module), text, text };
    frame_id frame = builder_frame(builder, (struct frame){ builder_function(builder, function) });
    struct location location = { frame, function.module, 0, frame };
    return builder_stack(builder, caller, builder_location(builder, location));
}

static void add_threads(struct schedule *schedule)
{
    static const char *const places[PLACES] = { "read_page", "take_job", "lock_table",
                                                "await_reply", "back_off" };
    struct builder *builder = &schedule->builder;
    process_id process = 0;
    for (uint32_t i = 0; i < schedule->threads; i++) {
        char name[32];
        snprintf(name, sizeof name, "worker-%u", i);
        if (i % THREADS_IN_PROCESS == 0)
            process = builder_process(
                builder, (struct process){ FIRST_TID + i, builder_string(builder, "server") });
        builder_thread(builder,
                       (struct thread){ process, FIRST_TID + i, builder_string(builder, name) });
    }
    for (size_t i = 0; i < PLACES; i++)
        schedule->stacks[i] =
            call(builder, call(builder, call(builder, 0, "main"), "serve"), places[i]);
}

/* Takes the thread from where its last state ended up to `until`. */
static void add_state(struct schedule *schedule, thread_id thread, uint32_t kind, int64_t until,
                      stack_id stack)
{
    int64_t *since = &schedule->waiting_since.items[thread];
    struct thread_state state = {
        *since, until - *since, thread, kind, (thread - 1) % schedule->cpus, stack
    };
    schedule->builder.failed |= !vec_push(&schedule->builder.profile->thread_states, state);
    *since = until;
}

/* Returns the time at which the CPU's last thread stops. */
static int64_t fill_cpu(struct schedule *schedule, uint32_t cpu, size_t switches)
{
    uint32_t own = (schedule->threads - cpu + schedule->cpus - 1) / schedule->cpus;
    thread_id previous = 0;
    int64_t now = 1000;
    for (size_t turn = 0; turn < switches; turn++) {
        thread_id thread = 1 + cpu + schedule->cpus * (uint32_t)(turn % own);
        size_t place = hash_mix(thread, turn) % PLACES;
        struct wakeup wakeup = { now - some_ns(schedule, 10, 900), previous, thread };
        schedule->builder.failed |= !vec_push(&schedule->builder.profile->wakeups, wakeup);
        add_state(schedule, thread, place ? THREAD_SLEEPING : THREAD_IO_WAIT, wakeup.time,
                  schedule->stacks[place]);
        now += some_ns(schedule, 500, 2e5);
        add_state(schedule, thread, THREAD_RUNNABLE, now, 0);
        now += some_ns(schedule, 1000, 1e6);
        add_state(schedule, thread, THREAD_RUNNING, now, 0);
        previous = thread;
    }
    return now;
}

int main(int argc, char **argv)
{
    if (argc != 4)
        return 2;
    SCOPED(profile_release) struct profile *profile = profile_new();
    SCOPED(buffer_free) struct buffer file = { 0 };
    struct schedule schedule = { { profile },
                                 (uint32_t)strtoul(argv[2], NULL, 10),
                                 (uint32_t)strtoul(argv[3], NULL, 10) };
    struct builder *builder = &schedule.builder;
    struct error err;
    int64_t duration = 0;
    if (!profile || !schedule.cpus || schedule.threads < 2 * schedule.cpus ||
        !vec_resize(&schedule.waiting_since, schedule.threads + 1))
        return 2;
    struct event event = { builder_string(builder, "cpu-clock"), .columns = SAMPLE_TIME };
    event.unit = builder_string(builder, UNIT_NANOSECONDS);
    builder_event(builder, event);
    add_threads(&schedule);
    for (uint32_t cpu = 0; cpu < schedule.cpus; cpu++) {
        int64_t end = fill_cpu(&schedule, cpu, strtoul(argv[1], NULL, 10) / schedule.cpus);
        duration = MAX(duration, end);
    }
    builder_fact_number(builder, FACT_DURATION_NS, duration);
    builder_fact_number(builder, FACT_CPUS, schedule.cpus);
    builder_fact_number(builder, FACT_ALL_SWITCHES, 1);
    builder_fact_number(builder, FACT_WAKEUPS, 1);
    bool written = builder_check(builder, &err) && profile_encode(profile, &file, &err) &&
                   write_all(STDOUT_FILENO, file.data, file.size);
    builder_free(builder);
    vec_free(&schedule.waiting_since);
    return !written;
}
