#include "cli/record/session.h"

#include "cli/base/command.h"
#include "cli/base/process_setup.h"
#include "cli/input/symbolize_pass.h"
#include "cli/record/messages.h"
#include "cli/record/target_time.h"
#include "cli/target/timer.h"
#include "collector/sources/heap/preload_setup.h"
#include "core/base/io.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>

static const int64_t check_interval_ns = 100 * NS_PER_MS;

struct session {
    struct record_settings *settings;
    const struct signals *signals;
    const struct session_watcher *watcher;
    struct launch launch;
    struct heap_setup heap;
    struct recorder *recorder;
    int late_signal; /* the first signal after the recording that asked hearth to exit */
    struct target_time time;
    bool was_paused;
};

static void end_session(struct session *session)
{
    recorder_free(session->recorder);
    launch_cancel(&session->launch);
    heap_setup_close(&session->heap);
    target_time_free(&session->time);
}

static bool prepare_heap(struct session *session, struct launch_options *launch, struct error *err)
{
    struct heap_setup *heap = &session->heap;
    uid_t user = launch->account ? launch->account->uid : geteuid();
    if (!heap_setup_open(heap, session->settings->heap_rate, user, err))
        return false;
    launch->variables[0] = (char *)buffer_text(&heap->preload);
    launch->variables[1] = (char *)buffer_text(&heap->address);
    session->settings->recorder.sampling.heap = heap;
    return true;
}

static bool open_recorder(struct session *session, struct error *err)
{
    struct record_settings *settings = session->settings;
    struct target *target = &settings->recorder.target;
    struct launch_options launch = { settings->command,
                                     settings->has_account ? &settings->account : NULL,
                                     strcmp(settings->output, "-") == 0 };
    if ((settings->heap_rate && !prepare_heap(session, &launch, err)) ||
        (settings->command && !launch_prepare(&session->launch, &launch, err)))
        return false;
    session->heap.command_pid = (uint32_t)session->launch.pid;
    prepare_process_for_recording();
    session->time.target = target;
    if (target->kind == TARGET_COMMAND && !vec_push(&target->ids, (uint32_t)session->launch.pid))
        return error_no_memory(err);
    session->recorder = recorder_open(&settings->recorder, err);
    return session->recorder != NULL;
}

static bool target_remains(struct session *session)
{
    if (session->settings->recorder.target.kind == TARGET_COMMAND)
        return launch_running(&session->launch);
    return target_time_poll(&session->time);
}

static bool is_asked_to_stop(const struct session *session)
{
    char byte;
    return session->watcher && recv(session->watcher->stop_fd, &byte, 1, MSG_DONTWAIT) > 0;
}

static void set_paused(struct session *session, bool paused)
{
    if (paused == recorder_is_paused(session->recorder))
        return;
    recorder_set_paused(session->recorder, paused);
    session->was_paused = true;
    target_time_set_counting(&session->time, !paused);
    say_pause_changed(paused);
}

static bool should_continue(struct session *session)
{
    if (!target_remains(session) || recorder_failed(session->recorder) || is_asked_to_stop(session))
        return false;
    return !session->settings->command || launch_running(&session->launch);
}

static struct interruption wait_for_end(struct session *session)
{
    const struct record_settings *settings = session->settings;
    struct timer timer = timer_start(monotonic_ns(), settings->delay_ns, settings->duration_ns);
    session->was_paused = settings->delay_ns != 0;
    if (!settings->delay_ns && settings->recorder.target.kind == TARGET_COMMAND)
        target_time_start_at_zero(&session->time);
    else if (!settings->delay_ns)
        target_time_set_counting(&session->time, true);
    while (should_continue(session) && monotonic_ns() < timer.end_at) {
        struct interruption interruption = timer_wait(&timer, session->signals, check_interval_ns);
        if (interruption.number)
            return interruption;
        if (interruption.pauses || interruption.resumes)
            set_paused(session, interruption.pauses);
    }
    return (struct interruption){ 0 };
}

static void stop(struct session *session, struct interruption interruption)
{
    const struct launch *launch = &session->launch;
    recorder_stop(session->recorder);
    bool has_ended = !target_remains(session);
    if (has_ended && session->settings->recorder.target.kind == TARGET_COMMAND)
        target_time_note_end(&session->time,
                             (struct cpu_times){ launch->user_time_ns, launch->system_time_ns });
    if (has_ended && !interruption.number)
        recorder_note_survivors(session->recorder, &session->time.descendants);
    target_time_set_counting(&session->time, false);
}

/* The command keeps running even if its recording has failed. */
static int finish_command(struct session *session, struct interruption interruption)
{
    struct launch *launch = &session->launch;
    bool is_target = session->settings->recorder.target.kind == TARGET_COMMAND;
    if (!interruption.number && is_target && recorder_failed(session->recorder) &&
        launch_running(launch)) {
        say("recording has stopped early; %s is still running", launch->name);
        interruption = launch_wait(launch, session->signals, INT64_MAX);
    }
    return launch_end(launch, session->signals, interruption);
}

/* Ctrl-C only skips the current step, but any other signal must be remembered. */
static bool is_interrupted_within(struct session *session, int64_t timeout_ns)
{
    int number = signals_wait(session->signals, timeout_ns).number;
    if (number != SIGINT && !session->late_signal)
        session->late_signal = number;
    return number != 0;
}

/* Ctrl-C ends a script at once, while a runtime that it started may still be writing its names. */
static void wait_for_runtimes(struct session *session)
{
    int64_t deadline = monotonic_ns() + INTERRUPT_GRACE_NS;
    while (recorder_awaits_exit(session->recorder) && monotonic_ns() < deadline)
        if (is_interrupted_within(session, 10 * NS_PER_MS))
            return;
}

static void wait_for_lines(struct session *session)
{
    enum { WAIT_MS = 100, WAITS_BEFORE_SAYING = 15 };
    for (int waits = 1; !recorder_settle(session->recorder, WAIT_MS); waits++) {
        if (waits == WAITS_BEFORE_SAYING)
            note("reading debug info for inline frames and lines; Ctrl-C skips the rest");
        if (is_interrupted_within(session, 0))
            recorder_skip_lines(session->recorder);
    }
}

static bool is_interrupted(void *session)
{
    return is_interrupted_within(session, 0);
}

static void add_run(struct session *session, bool was_stopped)
{
    const struct launch *launch = &session->launch;
    struct run run = { .number = 1, .status = (uint32_t)launch->status };
    if (was_stopped)
        run.flags |= RUN_WAS_STOPPED;
    if (session->was_paused)
        run.flags |= RUN_PARTLY_RECORDED;
    if (!was_stopped) {
        run.wall_ns = launch->ended_at - launch->released_at;
        run.cpu_ns = launch->user_time_ns + launch->system_time_ns;
        run.peak_rss = launch->peak_rss;
        if (launch_knows_peak(launch))
            recorder_set_target_peak(session->recorder, launch->peak_rss);
    }
    builder_row(recorder_builder(session->recorder), TABLE_RUNS, &run);
}

static void add_closing_facts(struct session *session, bool command_ended_itself)
{
    struct builder *builder = recorder_builder(session->recorder);
    enum target_kind kind = session->settings->recorder.target.kind;
    if (target_time_is_known(&session->time))
        recorder_set_target_time(session->recorder, session->time.total);
    if (kind == TARGET_COMMAND && command_ended_itself)
        builder_fact_number(builder, FACT_EXIT_STATUS, session->launch.status);
}

/* Returns 0, or the exit status of a failure. */
static int begin(struct session *session, struct destination *destination, struct error *err)
{
    const struct record_settings *settings = session->settings;
    if (!destination_open(destination, settings->output, settings->command, err) ||
        !open_recorder(session, err))
        return EXIT_CANNOT_RECORD;
    if (!recorder_start(session->recorder, destination->fd, err)) {
        destination_explain_failure(destination, false, err);
        return EXIT_CANNOT_RECORD;
    }
    if (!destination_claim(destination, err))
        return EXIT_CANNOT_RECORD;
    if (settings->command && !launch_release(&session->launch, err))
        return session->launch.status;
    say_recording_began(settings, recorder_plan(session->recorder));
    if (session->watcher)
        session->watcher->began(session->watcher->context, destination->name);
    return 0;
}

static void complete_names_and_code(struct session *session)
{
    struct record_settings *settings = session->settings;
    wait_for_lines(session);
    if (settings->downloads.urls.size && !recorder_failed(session->recorder))
        run_symbolize_pass(recorder_builder(session->recorder),
                           &(struct symbolize_request){ &settings->recorder.paths,
                                                        &settings->downloads,
                                                        .while_recording = true, is_quiet });
    recorder_embed(session->recorder, settings->embedding, is_interrupted, session);
}

static bool finish_file(struct session *session, struct destination *destination,
                        bool command_ended_itself, struct error *err)
{
    if (recorder_finish(session->recorder, err))
        return destination_finish(destination, recorder_builder(session->recorder)->profile,
                                  command_ended_itself ? &session->launch : NULL, err);
    if (destination_finish(destination, NULL, NULL, err))
        destination_explain_failure(destination, true, err);
    destination_report(destination);
    return false;
}

struct session_result record_session(struct record_settings *settings,
                                     const struct signals *signals,
                                     const struct session_watcher *watcher, struct error *err)
{
    SCOPED(destination_close) struct destination destination = DESTINATION_NONE;
    SCOPED(end_session) struct session session = { settings, signals, watcher };
    int status = begin(&session, &destination, err);
    if (status)
        return (struct session_result){ status };

    struct interruption interruption = wait_for_end(&session);
    stop(&session, interruption);
    bool command_ended_itself = !launch_running(&session.launch);
    status = finish_command(&session, interruption);
    if (interruption.number && settings->recorder.target.kind == TARGET_COMMAND)
        wait_for_runtimes(&session);
    complete_names_and_code(&session);
    if (settings->recorder.target.kind == TARGET_COMMAND)
        add_run(&session, !command_ended_itself || interruption.number);
    add_closing_facts(&session, command_ended_itself);
    if (!finish_file(&session, &destination, command_ended_itself, err))
        return (struct session_result){ EXIT_CANNOT_RECORD };
    if (!is_quiet)
        say_recording_ended(session.recorder, &destination,
                            command_ended_itself ? &session.launch : NULL);
    if (!is_quiet && session.heap.totals.samples)
        say_heap_totals(&session.heap, destination.name);
    destination_report(&destination);
    struct session_result result = { status, true,
                                     session.late_signal ? session.late_signal
                                                         : interruption.number };
    snprintf(result.path, sizeof result.path, "%s", destination.name);
    return result;
}
