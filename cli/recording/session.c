#include "cli/recording/session.h"

#include "cli/base/command.h"
#include "cli/base/process_setup.h"
#include "cli/input/naming_pass.h"
#include "cli/recording/ending.h"
#include "cli/recording/messages.h"
#include "cli/recording/target_time.h"
#include "cli/recording/then_push.h"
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
    struct recorder *recorder;
    int late_signal; /* the first after the recording that asked hearth itself to end */
    struct target_time time;
};

static void end_session(struct session *session)
{
    recorder_free(session->recorder);
    launch_cancel(&session->launch);
    target_time_free(&session->time);
}

static bool open_recorder(struct session *session, struct error *err)
{
    struct record_settings *settings = session->settings;
    struct target *target = &settings->recorder.target;
    struct launch_options launch = { settings->command,
                                     settings->has_account ? &settings->account : NULL,
                                     strcmp(settings->output, "-") == 0 };
    if (settings->command && !launch_prepare(&session->launch, &launch, err))
        return false;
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
    target_time_set_counting(&session->time, !paused);
    if (!session->settings->quiet)
        say_pause_changed(paused);
}

static struct interruption wait_for_end(struct session *session)
{
    const struct record_settings *settings = session->settings;
    int64_t began = monotonic_ns() + MAX(settings->delay_ns, 0);
    int64_t resume_at = settings->delay_ns > 0 ? began : INT64_MAX;
    int64_t end_at = settings->duration_ns ? began + settings->duration_ns : INT64_MAX;
    if (!settings->delay_ns && settings->recorder.target.kind == TARGET_COMMAND)
        target_time_start_at_zero(&session->time);
    else if (!settings->delay_ns)
        target_time_set_counting(&session->time, true);
    for (;;) {
        int64_t now = monotonic_ns();
        if (!target_remains(session) || now >= end_at || recorder_failed(session->recorder) ||
            is_asked_to_stop(session) || (settings->command && !launch_running(&session->launch)))
            return (struct interruption){ 0 };
        int64_t left = MAX(MIN(resume_at, end_at) - now, 0);
        struct interruption interruption =
            signals_wait(session->signals, MIN(left, check_interval_ns));
        if (interruption.number)
            return interruption;
        if (interruption.pauses || interruption.resumes || monotonic_ns() >= resume_at) {
            set_paused(session, interruption.pauses);
            resume_at = INT64_MAX;
        }
    }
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

/* A command whose recording has failed is not cut short for that. */
static int finish_command(struct session *session, struct interruption interruption)
{
    struct launch *launch = &session->launch;
    bool is_target = session->settings->recorder.target.kind == TARGET_COMMAND;
    if (!interruption.number && is_target && recorder_failed(session->recorder) &&
        launch_running(launch)) {
        say("recording has stopped early; %s runs on", launch->name);
        interruption = wait_for_command(launch, session->signals, INT64_MAX);
    }
    return end_command(launch, session->signals, interruption);
}

/* Ctrl-C only skips the step in hand, while any other signal must not be forgotten. */
static bool is_interrupted_within(struct session *session, int64_t timeout_ns)
{
    int number = signals_wait(session->signals, timeout_ns).number;
    if (number != SIGINT && !session->late_signal)
        session->late_signal = number;
    return number != 0;
}

/* Ctrl-C ends a script at once, while the JVM under it is still on its way to writing its names. */
static void wait_for_runtimes(struct session *session)
{
    for (int64_t began = monotonic_ns(); recorder_awaits_exit(session->recorder) &&
                                         monotonic_ns() - began < INTERRUPT_GRACE_NS &&
                                         !is_interrupted_within(session, 10 * NS_PER_MS);)
        continue;
}

static void settle(struct session *session)
{
    enum { WAIT_MS = 100, WAITS_BEFORE_SAYING = 15 };
    for (int waits = 1; !recorder_settle(session->recorder, WAIT_MS); waits++) {
        if (waits == WAITS_BEFORE_SAYING && !session->settings->quiet)
            say("reading debug info for inline frames and lines; Ctrl-C skips the rest");
        if (is_interrupted_within(session, 0))
            recorder_skip_lines(session->recorder);
    }
}

static bool is_interrupted(void *session)
{
    return is_interrupted_within(session, 0);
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

/* Gives 0, or the exit status of a failure. */
static int begin(struct session *session, struct destination *destination, struct error *err)
{
    const struct record_settings *settings = session->settings;
    if (!destination_open(destination, settings->output, settings->command, err) ||
        !open_recorder(session, err))
        return EXIT_CANNOT_RECORD;
    if (!recorder_start(session->recorder, destination->fd, err)) {
        explain_write_failure(destination, false, err);
        return EXIT_CANNOT_RECORD;
    }
    if (!destination_claim(destination, err))
        return EXIT_CANNOT_RECORD;
    if (settings->command && !launch_release(&session->launch, err))
        return session->launch.status;
    if (!settings->quiet)
        say_recording_began(settings, recorder_plan(session->recorder));
    if (session->watcher)
        session->watcher->began(session->watcher->context, destination->name);
    return 0;
}

static void complete_names_and_code(struct session *session)
{
    struct record_settings *settings = session->settings;
    settle(session);
    if (settings->downloads.urls.size && !recorder_failed(session->recorder))
        run_naming_pass(recorder_builder(session->recorder),
                        &(struct naming_request){ &settings->recorder.paths, &settings->downloads,
                                                  .while_recording = true, settings->quiet });
    recorder_embed(session->recorder, settings->embedding, is_interrupted, session);
}

static bool finish_file(struct session *session, struct destination *destination,
                        bool command_ended_itself, struct error *err)
{
    if (recorder_finish(session->recorder, err))
        return destination_finish(destination, recorder_builder(session->recorder)->profile,
                                  command_ended_itself ? &session->launch : NULL, err);
    if (destination_finish(destination, NULL, NULL, err))
        explain_write_failure(destination, true, err);
    destination_report(destination, false);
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
    add_closing_facts(&session, command_ended_itself);
    if (!finish_file(&session, &destination, command_ended_itself, err))
        return (struct session_result){ EXIT_CANNOT_RECORD };
    if (!settings->quiet)
        say_recording_ended(session.recorder, &destination,
                            command_ended_itself ? &session.launch : NULL);
    destination_report(&destination, settings->quiet);
    struct session_result result = { status, true,
                                     session.late_signal ? session.late_signal
                                                         : interruption.number };
    snprintf(result.path, sizeof result.path, "%s", destination.name);
    return result;
}

int record_as_asked(struct record_settings *settings, const struct args *args, struct error *err)
{
    if (!record_settings_parse(settings, args, err))
        return status_of_bad_options(err);
    SCOPED(push_plan_free) struct push_plan plan = { 0 };
    int status = then_push_plan(&plan, args, settings, err);
    if (status)
        return status;
    SCOPED(signals_restore) struct signals signals = { 0 };
    signals_block(&signals);
    return then_push(&plan, record_session(settings, &signals, NULL, err));
}
