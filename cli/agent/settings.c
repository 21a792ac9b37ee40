#include "cli/agent/settings.h"

#include "cli/remote/libcurl.h"
#include "core/history/segment.h"

#include <errno.h>
#include <string.h>
#include <sys/utsname.h>

/* A prime, so that it keeps step with no periodic work. */
enum { AGENT_FREQUENCY = 19, AGENT_WAIT_STACK_RATE = 500 };
enum { DEFAULT_KEEP_ON_DISK = 1 << 30, DEFAULT_KEEP_IN_MEMORY = 16 << 20 };
static const int64_t default_every_ns = 10 * NS_PER_SECOND, shortest_every_ns = 100 * NS_PER_MS;

const struct option_spec agent_options[] = {
    { OPT_DIR, 0, "DIR", "Keep the segments in this folder, for `serve DIR` and `report -i DIR`." },
    { OPT_KEEP, 0, "SIZE",
      "Delete the oldest segments beyond this size (default 1G, or 16M in memory without --dir)." },
    { OPT_SERVER, 0, "URL", "Send the segments to this team server." },
    { OPT_TOKEN_FILE, 0, "FILE",
      "Read the server's token from this file, and again if it is refused. The default is "
      "HEARTH_TOKEN or ~/.config/hearth/config." },
    { OPT_TOKEN, 0, "TOKEN", "The token itself. Other users can see it until the agent starts." },
    { OPT_CA_FILE, 0, "FILE", "Trust the certificate authorities in this PEM file." },
    { OPT_LABEL, 0, "KEY=VALUE",
      "Give every sample this label. It may be repeated, and replaces one that the agent finds, "
      "such as host or service." },
    { OPT_ALL_CPUS, 'a', NULL, "Record the whole machine, which is the default and needs root." },
    { OPT_PID, 'p', "PIDS", "Record these processes and their descendants, until they exit." },
    { OPT_CGROUP, 'G', "CGROUP", "Record a container or service by its cgroup (needs root)." },
    { OPT_FREQ, 'F', "HZ", "Samples a second on each busy CPU (default 19)." },
    { OPT_WALL, 0, NULL, "Also record where threads wait, which costs more." },
    { OPT_WAIT_FREQ, 0, "HZ",
      "With --wall as root, the most wait stacks a second on each CPU (default 500), or max." },
    { OPT_EVERY, 0, "TIME", "The length of a segment (default 10s)." },
    { OPT_SOURCE, 0, NULL, "Put the source of sampled functions in each segment." },
    { OPT_NO_ARGUMENTS, 0, NULL, "Do not record the arguments and titles of processes." },
    { OPT_NO_BPF, 0, NULL, "Load no BPF program, and copy at most 64 KB of each stack." },
    { OPT_DURATION, 0, "SECONDS", "Stop after this long." },
    { 0 },
};

static bool parse_label(struct label_pairs *labels, const char *text, struct error *err)
{
    const char *equals = strchr(text, '=');
    if (!equals || !equals[1])
        return error_set(err, EINVAL, "--label takes KEY=VALUE, as in env=prod, not '%.80s'", text);
    SCOPED(free_pointer) char *key = strndup(text, (size_t)(equals - text));
    if (!key)
        return error_no_memory(err);
    return label_pairs_set(labels, key, equals + 1, err) || error_prefix(err, "--label");
}

static bool parse_labels(struct label_pairs *labels, const struct args *args, struct error *err)
{
    struct utsname machine = { 0 };
    uname(&machine);
    if (!label_pairs_set(labels, HOST_LABEL, machine.nodename, err))
        return false;
    vec_each(given, &args->given)
        if (given->spec->id == OPT_LABEL && !parse_label(labels, given->value, err))
            return false;
    return true;
}

static bool parse_rotation(struct agent_settings *settings, const struct args *args,
                           struct error *err)
{
    int64_t every_ns = default_every_ns;
    if (!args_duration(args, OPT_EVERY, &every_ns, err))
        return false;
    if (every_ns < shortest_every_ns || every_ns > NS_PER_HOUR)
        return error_set(err, EINVAL, "--every takes a time from 100ms to 1h, not '%s'",
                         args_value(args, OPT_EVERY, ""));
    settings->rotation = (struct rotation_options){
        .first_ns = every_ns,
        .every_ns = every_ns,
        .waits_for_lines = true,
        .source_bytes = args_has(args, OPT_SOURCE) ? DEFAULT_SOURCE_LIMIT : 0,
        .labels = &settings->labels,
    };
    return parse_labels(&settings->labels, args, err);
}

static bool parse_recording(struct record_settings *recording, const struct args *args,
                            struct error *err)
{
    struct target *target = &recording->recorder.target;
    struct sampling_request *sampling = &recording->recorder.sampling;
    *sampling = (struct sampling_request){ .frequency = AGENT_FREQUENCY,
                                           .wait_stack_rate = AGENT_WAIT_STACK_RATE,
                                           .only_sampled_processes = true,
                                           .without_counters = true,
                                           .with_cgroups = true,
                                           .is_frugal = true };
    if (!target_options_parse(target, args, err))
        return false;
    if (target->kind == TARGET_COMMAND)
        target->kind = TARGET_CPUS;
    if (!record_settings_parse_waits(sampling, false, args, err) ||
        !record_settings_parse_sampling(recording, args, "dwarf", err))
        return false;
    /* A history shows the CPU time that was used. */
    sampling->events.items[0].modifiers.not_idle = true;
    return true;
}

/* The values point into argv, which is what `ps` shows. */
static void hide_tokens(const struct args *args)
{
    vec_each(given, &args->given) {
        char *secret = given->spec->id == OPT_TOKEN    ? (char *)given->value
                       : given->spec->id == OPT_SERVER ? strchr(given->value, '#')
                                                       : NULL;
        if (secret)
            memset(secret, '*', strlen(secret));
    }
}

static bool parse_destinations(struct agent_settings *settings, const struct args *args,
                               struct error *err)
{
    settings->folder = args_value(args, OPT_DIR, NULL);
    settings->has_server = args_has(args, OPT_SERVER);
    settings->keep_bytes = settings->folder ? DEFAULT_KEEP_ON_DISK : DEFAULT_KEEP_IN_MEMORY;
    if (!settings->folder && !settings->has_server)
        return error_set(err, EINVAL,
                         "say where the segments go, with --dir DIR, --server URL or both");
    if (settings->has_server &&
        (!remote_of_team(&settings->remote, args, err) || !libcurl_load(err)))
        return false;
    hide_tokens(args);
    settings->remote.retries = 0; /* The sender has its own pauses. */
    /* Whoever types 30 means days or gigabytes, and would lose the folder's history at once. */
    if (args_lacks_unit(args, OPT_KEEP))
        return error_set(err, EINVAL, "--keep takes a size with a unit, as in 500M or 20G");
    return args_size(args, OPT_KEEP, &settings->keep_bytes, err);
}

bool agent_settings_parse(struct agent_settings *settings, const struct args *args,
                          struct error *err)
{
    return args_refuse_operands(
               args, "the agent records what is running, and `hearth record` starts a command",
               err) &&
           parse_destinations(settings, args, err) && parse_rotation(settings, args, err) &&
           parse_recording(&settings->recording, args, err);
}

void agent_settings_free(struct agent_settings *settings)
{
    record_settings_free(&settings->recording);
    label_pairs_free(&settings->labels);
}
