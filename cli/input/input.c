#include "cli/input/input.h"

#include "cli/base/progress_line.h"
#include "cli/input/fetch.h"
#include "cli/input/perf_data_input.h"
#include "collector/perf_script/perf_script.h"
#include "core/base/io.h"
#include "core/base/text.h"
#include "core/query/summary/quality.h"

#include <string.h>
#include <sys/stat.h>

#define OWN_FILE "profile.hearth"
#define PERF_FILE "perf.data"

const struct importer *const collector_importers[] = { &perf_data_input, &perf_script_importer,
                                                       NULL };

const struct option_spec input_options[] = {
    { "input", 'i', "FILE",
      "The profile to read, in any format, gzipped or not, a URL, or - for standard input. The "
      "default is "
      "the newer of profile.hearth and perf.data." },
    { NULL },
};

const struct option_spec selection_options[] = {
    { "event", 0, "NAME",
      "The event to use. The default is wall-time, or else the first that has samples." },
    { "time", 0, "FROM,TO",
      "Only samples in this range, in seconds from the start. Either end may be left out. A wait "
      "counts with the part that lies inside." },
    { "pid", 0, "PIDS", "Only these processes, as in 120,130-135." },
    { "tid", 0, "TIDS", "Only these threads." },
    { "comm", 0, "NAMES", "Only threads with these names." },
    { "cpu", 'C', "CPUS", "Only samples on these CPUs." },
    { "no-inline", 0, NULL, "Count inlined functions as part of the function that holds them." },
    { "no-kernel", 0, NULL,
      "Count kernel frames as part of the function that entered the kernel." },
    { "no-idle", 0, NULL, "Leave out the kernel's idle task, which runs on CPUs without work." },
    { "no-recursion", 0, NULL, "Count a function that calls itself as one frame." },
    { "focus", 0, "FUNCTION", "Only stacks that hold this function, from it downward." },
    { "focus-callers", 0, "FUNCTION", "Only stacks that hold this function, down to it." },
    { "subtree", 0, "PATH",
      "Only stacks that begin with this path, as in '_start;main;parse', from its end downward." },
    { "drop", 0, "FUNCTION", "Leave out the stacks that hold this function." },
    { "dso", 0, "NAME", "Only samples that ran in this program or library." },
    { "merge", 0, "FUNCTION", "Count this function as part of its caller." },
    { "fold-dso", 0, "NAME",
      "Count calls within this library as part of the one that entered it." },
    { "fold-recursion", 0, "FUNCTION",
      "Count this function's calls of itself, even through others, as one frame." },
    { NULL },
};

/* Sets *passed_over to the other file if both exist. */
static const char *usual_path(const char **passed_over)
{
    struct stat own, perf;
    if (stat(PERF_FILE, &perf) != 0 || perf.st_size == 0)
        return OWN_FILE;
    if (stat(OWN_FILE, &own) != 0)
        return PERF_FILE;
    bool perf_is_newer = perf.st_mtim.tv_sec == own.st_mtim.tv_sec
                             ? perf.st_mtim.tv_nsec > own.st_mtim.tv_nsec
                             : perf.st_mtim.tv_sec > own.st_mtim.tv_sec;
    *passed_over = perf_is_newer ? OWN_FILE : PERF_FILE;
    return perf_is_newer ? PERF_FILE : OWN_FILE;
}

const char *input_path(const struct args *args)
{
    const char *passed_over;
    return args_value(args, "input", usual_path(&passed_over));
}

static const char *shown_name(const char *path)
{
    return strcmp(path, "-") == 0 ? "standard input" : path;
}

struct input_name input_name(const char *path)
{
    char shown[PATH_MAX];
    snprintf(shown, sizeof shown, "%s", strcmp(path, "-") == 0 ? "stdin" : path);
    hide_url_secrets(shown);
    for (size_t end = strlen(shown); end && shown[end - 1] == '/';)
        shown[--end] = '\0';
    struct input_name name;
    snprintf(name.text, sizeof name.text, "%.255s",
             is_url(path) && strstr(shown, "/s/...") ? "share link" : path_basename(shown));
    return name;
}

static struct profile *open_url(const struct args *args, const char *url, struct error *err)
{
    struct remote remote;
    SCOPED(buffer_free) struct buffer bytes = { 0 };
    return remote_of_url(&remote, args, url, err) ? fetch_profile(&remote, url, &bytes, err) : NULL;
}

struct profile *input_open(const struct args *args, const char *path, struct error *err)
{
    const char *passed_over = NULL;
    if (!path && !(path = args_value(args, "input", NULL)))
        path = usual_path(&passed_over);
    if (passed_over)
        say("reading %s, which is newer than %s", path, passed_over);
    if (is_url(path))
        return open_url(args, path, err);

    SCOPED(search_paths_free) struct search_paths paths = { 0 };
    if (!search_options_parse(&paths, args, err))
        return NULL;
    SCOPED(progress_line_end) struct progress_line line = progress_line_begin("reading");
    struct load_options options = { collector_importers, &paths, { progress_line_show, &line } };
    SCOPED(perf_pipe_release) bool guarded = perf_pipe_guard(path);
    return profile_load(path, &options, err);
}

void input_warn(const char *path, const struct profile *profile)
{
    struct finding ending;
    if (describe_ending(profile, &ending))
        say("%s: %s %s", shown_name(path), ending.text, ending.remedy);
    vec_each(notice, &profile->notices)
        if (strncmp(profile_string(profile, notice->kind), IMPORT_WARNING,
                    strlen(IMPORT_WARNING)) == 0)
            say("%s: %s%s%s", shown_name(path), profile_string(profile, notice->text),
                notice->remedy ? " " : "", profile_string(profile, notice->remedy));
}

struct profile *input_load(const struct args *args, const char *path, struct error *err)
{
    struct profile *profile = input_open(args, path, err);
    if (profile)
        input_warn(path ? path : input_path(args), profile);
    return profile;
}

bool params_from_options(struct params *params, const struct args *args,
                         const struct option_spec *table, struct error *err)
{
    vec_each(given, &args->given)
        for (const struct option_spec *spec = table; spec->name; spec++)
            if (given->spec == spec &&
                !params_add(params, spec->name, spec->value ? given->value : NULL))
                return error_no_memory(err);
    return true;
}
