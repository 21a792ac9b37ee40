#include "cli/input/input.h"

#include "cli/base/progress_line.h"
#include "cli/input/fetch.h"
#include "cli/input/folder_input.h"
#include "cli/input/perf_data_input.h"
#include "core/base/io.h"
#include "core/base/text.h"
#include "core/query/views/summary/notices.h"

#include <string.h>
#include <sys/stat.h>

#define OWN_FILE "profile.hearth"
#define PERF_FILE "perf.data"

const struct option_spec input_options[] = {
    { OPT_INPUT, 'i', "FILE",
      "The profile to read, in any format, gzipped or not, an agent's folder, a URL, or - for "
      "standard input. The default is the newer of profile.hearth and perf.data." },
    { OPT_FORCE, 'f', NULL, "Accepted as in perf; a file's owner is never checked." },
    { 0 },
};

bool operand_is_input(const struct args *args)
{
    (void)args;
    return true;
}

bool looks_like_input(const char *word)
{
    return is_url(word) || strcmp(word, "-") == 0 || ends_with(word, ".hearth") ||
           (strpbrk(word, "./") && access(word, F_OK) == 0);
}

bool input_refuse_operands(const struct args *args, struct error *err)
{
    return args_refuse_operands(args, "name one profile; `hearth import` merges several", err);
}

/* Sets *passed_over to the other file if both exist. */
static const char *default_path(const char **passed_over)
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
    return args_value(args, OPT_INPUT, default_path(&passed_over));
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

static struct profile *open_input(const struct args *args, const char *path, bool only_states,
                                  struct error *err)
{
    const char *passed_over = NULL;
    if (!path && !(path = args_value(args, OPT_INPUT, NULL)))
        path = default_path(&passed_over);
    if (passed_over)
        note("reading %s, which is newer than %s", path, passed_over);
    if (is_url(path))
        return open_url(args, path, err);

    SCOPED(search_paths_free) struct search_paths paths = { 0 };
    if (!search_options_parse(&paths, args, err))
        return NULL;
    SCOPED(progress_line_end) struct progress_line line = progress_line_begin("reading");
    struct load_options options = {
        collector_importers, &paths, { progress_line_show, &line }, .only_states = only_states
    };
    if (is_folder(path))
        return folder_input_load(args, path, &options.progress, err);
    SCOPED(perf_pipe_release) __attribute__((unused)) bool guarded = perf_pipe_guard(path);
    return profile_load(path, &options, err);
}

struct profile *input_open(const struct args *args, const char *path, struct error *err)
{
    return open_input(args, path, false, err);
}

void input_warn(const char *path, const struct profile *profile)
{
    struct finding ending;
    if (describe_ending(profile, &ending))
        note("%s: %s %s", shown_name(path), ending.text, ending.remedy);
    vec_each(notice, &profile->notices)
        if (strncmp(profile_string(profile, notice->kind), IMPORT_WARNING,
                    strlen(IMPORT_WARNING)) == 0)
            note("%s: %s%s%s", shown_name(path), profile_string(profile, notice->text),
                 notice->remedy ? " " : "", profile_string(profile, notice->remedy));
}

struct profile *input_load(const struct args *args, const char *path, struct error *err)
{
    struct profile *profile = input_open(args, path, err);
    if (profile)
        input_warn(path ? path : input_path(args), profile);
    return profile;
}

struct profile *input_load_states(const struct args *args, struct error *err)
{
    struct profile *profile = open_input(args, NULL, true, err);
    if (profile)
        input_warn(input_path(args), profile);
    return profile;
}
