/* `hearth agent`. The recorder's threads make segments, this one puts them in the spool, and the
 * sender's takes them from there, so that neither the disk nor the network holds up sampling. */
#include "cli/agent/sender.h"
#include "cli/agent/settings.h"
#include "cli/base/command.h"
#include "cli/base/process_setup.h"
#include "cli/base/signals.h"
#include "collector/permissions/perf_access.h"
#include "core/base/io.h"
#include "core/base/oom.h"
#include "core/base/text.h"
#include "core/profile/file/writer.h"

#include <errno.h>
#include <inttypes.h>
#include <malloc.h>
#include <sys/random.h>

enum { CHECK_MS = 100 };
static const int64_t target_check_ns = 500 * NS_PER_MS;
/* Both count from the stop. Docker kills a container ten seconds after SIGTERM. */
static const int64_t lines_grace_ns = 3 * NS_PER_SECOND, sending_grace_ns = 8 * NS_PER_SECOND;

struct agent {
    struct agent_settings settings;
    struct signals signals;
    struct spool spool;
    struct recorder *recorder;
    struct sender *sender; /* or NULL */
    int64_t stopped_at;    /* 0 while it samples */
    bool is_hurried;       /* by a signal after the stop */
    int64_t next_target_check, segments;
    unsigned failed_allocations;
    struct complaint about_memory;
};

static void agent_free(struct agent *agent)
{
    recorder_free(agent->recorder);
    sender_free(agent->sender);
    spool_close(&agent->spool);
    agent_settings_free(&agent->settings);
}

static bool name_segment(struct segment_file *file, const struct profile *segment,
                         struct error *err)
{
    uint64_t random[2];
    if (TEMP_FAILURE_RETRY(getrandom(random, sizeof random, 0)) != sizeof random)
        return error_errno(err, "cannot get random bytes");
    snprintf(file->id.text, sizeof file->id.text, "%016" PRIx64 "%016" PRIx64, random[0],
             random[1]);
    file->start = profile_fact_number(segment, FACT_START_UNIX_NS, 0);
    file->duration_ms = profile_fact_number(segment, FACT_DURATION_NS, 0) / NS_PER_MS;
    return true;
}

static bool add_facts(struct profile *segment, const struct segment_file *file,
                      const struct label_pairs *labels, int64_t drops, struct error *err)
{
    SCOPED(builder_free) struct builder builder = { segment };
    SCOPED(buffer_free) struct buffer lines = { 0 };
    label_pairs_print(labels, &lines);
    builder_fact_text(&builder, FACT_SEGMENT_ID, file->id.text);
    builder_fact_text(&builder, FACT_SEGMENT_LABELS, buffer_text(&lines));
    if (drops)
        builder_fact_number(&builder, FACT_SEGMENTS_DROPPED, drops);
    builder.failed |= lines.failed;
    return builder_check(&builder, err);
}

static bool keep_segment(struct agent *agent, struct profile **segment, struct error *err)
{
    /* Without --source a name can still hold some, such as a regular expression. */
    struct embed_limits limits = { .source = agent->settings.rotation.source_bytes };
    struct segment_file file;
    SCOPED(buffer_free) struct buffer bytes = { 0 };
    int64_t drops = spool_unreported_drops(&agent->spool);
    if (!strip_embedded(segment, &limits, err) || !name_segment(&file, *segment, err) ||
        !add_facts(*segment, &file, &agent->settings.labels, drops, err) ||
        !profile_encode(*segment, &bytes, err))
        return false;
    if (!spool_add(&agent->spool, &file, &bytes, drops))
        return error_no_memory(err);
    agent->segments++;
    if (agent->sender)
        sender_wake(agent->sender);
    return true;
}

static void say_start(const struct agent_settings *settings)
{
    SCOPED(buffer_free) struct buffer where = { 0 };
    if (settings->folder)
        buffer_printf(&where, "; keeping up to %s in %s", size_text(settings->keep_bytes).text,
                      settings->folder);
    if (settings->has_server)
        buffer_printf(&where, "; sending stacks, names%s%s to %s",
                      settings->recording.recorder.sampling.without_arguments ? ""
                                                                              : ", command lines",
                      settings->rotation.source_bytes ? ", source and labels" : " and labels",
                      settings->remote.address.base);
    note("recording %s in segments of %s%s", settings->recording.recorder.description,
         duration_text((double)settings->rotation.every_ns).text, buffer_text(&where));
    if (probe_access(ACCESS_WHOLE_CPUS) != 0)
        note("each thread has its own timer, so one that runs for less than %s in all is never "
             "sampled; raise -F, or %s",
             duration_text(1e9 / (double)settings->recording.recorder.sampling.frequency).text,
             remedy_for_full_rights().text);
}

static bool start(struct agent *agent, const struct args *args, struct error *err)
{
    struct agent_settings *settings = &agent->settings;
    prepare_process_for_recording();
    if (!spool_open(&agent->spool, settings->folder, settings->keep_bytes, settings->has_server,
                    err))
        return false;
    agent->recorder = recorder_open(&settings->recording.recorder, err);
    if (!agent->recorder || !recorder_start_rotating(agent->recorder, &settings->rotation, err))
        return false;
    say_start(settings);
    if (settings->has_server)
        agent->sender = sender_start(&agent->spool, &settings->remote, args, err);
    return agent->sender || !settings->has_server;
}

static void stop_if_due(struct agent *agent, int64_t end)
{
    const struct record_settings *recording = &agent->settings.recording;
    bool is_signalled = signals_wait(&agent->signals, 0).number != 0;
    int64_t now = monotonic_ns();
    if (agent->stopped_at) {
        agent->is_hurried |= is_signalled;
        if (agent->is_hurried || now > agent->stopped_at + lines_grace_ns)
            recorder_skip_lines(agent->recorder);
        return;
    }
    bool has_target = true;
    if (now >= agent->next_target_check) {
        has_target = target_is_running(&recording->recorder.target);
        agent->next_target_check = now + target_check_ns;
    }
    if (!is_signalled && now < end && has_target)
        return;
    recorder_stop(agent->recorder);
    agent->stopped_at = now;
    if (!has_target)
        note("%s has exited", recording->recorder.description);
}

/* The other threads go on without what they had no memory for. A segment's notice says so, but a
 * roll-up does not keep it. */
static void warn_if_memory_ran_out(struct agent *agent)
{
    unsigned count = oom_process_count();
    if (count != agent->failed_allocations && complaint_is_due(&agent->about_memory, 0))
        say("memory ran out, so segments may lack samples or names, or be sent late; free some, or "
            "raise the agent's limit");
    agent->failed_allocations = count;
}

static bool keep_segments(struct agent *agent, struct error *err)
{
    int64_t duration_ns = agent->settings.recording.duration_ns;
    int64_t end = duration_ns ? monotonic_ns() + duration_ns : INT64_MAX;
    for (;;) {
        SCOPED(profile_release) struct profile *segment = NULL;
        enum segment_wait result = recorder_take_segment(agent->recorder, CHECK_MS, &segment, err);
        if (result == SEGMENTS_ENDED || result == SEGMENTS_FAILED)
            return result == SEGMENTS_ENDED;
        if (segment && !keep_segment(agent, &segment, err))
            return false;
        if (segment) /* A burst would otherwise keep its memory for good. */
            malloc_trim(0);
        warn_if_memory_ran_out(agent);
        stop_if_due(agent, end);
    }
}

static void send_the_rest(struct agent *agent)
{
    int64_t deadline = (agent->stopped_at ? agent->stopped_at : monotonic_ns()) + sending_grace_ns;
    sender_finish(agent->sender);
    while (!sender_has_ended(agent->sender) && !agent->is_hurried && monotonic_ns() < deadline)
        agent->is_hurried = signals_wait(&agent->signals, 10 * NS_PER_MS).number != 0;
    sender_free(agent->sender);
    agent->sender = NULL;
}

static void say_end(struct agent *agent)
{
    struct spool_counts counts = spool_count(&agent->spool);
    int64_t lost = counts.drops + counts.unsent_in_memory;
    note("stopped after %s segment%s", count_text(agent->segments).text,
         agent->segments == 1 ? "" : "s");
    if (agent->settings.has_server && counts.unsent_files)
        say("segments that wait in %s, to be sent at the next start: %s", agent->settings.folder,
            count_text(counts.unsent_files).text);
    if (lost)
        say("segments dropped: %s%s", count_text(lost).text,
            agent->settings.folder ? "" : "; with --dir, unsent ones outlast the agent");
}

static int run_agent(const struct args *args, struct error *err)
{
    SCOPED(agent_free) struct agent agent = { .spool = SPOOL_NONE };
    signals_block(&agent.signals);
    if (!agent_settings_parse(&agent.settings, args, err))
        return status_of_bad_options(err) == EXIT_USAGE ? EXIT_USAGE : EXIT_FAILURE;
    if (!start(&agent, args, err))
        return EXIT_FAILURE;
    bool is_kept = keep_segments(&agent, err);
    if (agent.sender)
        send_the_rest(&agent);
    warn_if_memory_ran_out(&agent);
    say_end(&agent);
    return is_kept ? EXIT_SUCCESS : EXIT_FAILURE;
}

const struct command agent_command = {
    .name = "agent",
    .summary = "Record all the time, into a folder or to a team server",
    .usage = "[--dir DIR] [--server URL] [OPTIONS]",
    .details = "Samples at a low rate until it is stopped, and makes a whole profile of every 10 "
               "seconds. Samples are labelled with their host, service and build ID. With both "
               "--dir and --server, the folder also keeps what could not be sent yet. SIGTERM or "
               "Ctrl-C finishes and sends the last segment.",
    .examples =
        "sudo hearth agent --dir history --keep 2G\n"
        "hearth agent -p 1234 --dir history --label version=1.4\n"
        "sudo hearth agent --dir spool --server https://hearth.example.com --token-file token\n",
    .options = { .tables = { agent_options, search_options } },
    .run = run_agent,
};
