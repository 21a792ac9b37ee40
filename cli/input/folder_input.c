#include "cli/input/folder_input.h"

#include "cli/base/command.h"
#include "core/base/text.h"
#include "core/history/folder.h"
#include "core/history/sum/sum.h"
#include "core/query/select/time_range.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <time.h>

enum { MAX_RANGES = 2 }; /* `diff` takes one for each side */

struct history {
    int fd;
    segment_file_list files;
    struct period extent;
    struct period ranges[MAX_RANGES], loaded;
    size_t range_count;
    size_t unreadable;
    struct error first_failure;
};

static void history_free(struct history *history)
{
    close_fd(&history->fd);
    vec_free(&history->files);
}

bool is_folder(const char *path)
{
    struct stat status;
    return strcmp(path, "-") != 0 && stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

static bool open_history(struct history *history, const char *path, struct error *err)
{
    history->fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (history->fd < 0)
        return error_errno(err, "cannot open the folder");
    if (!segment_folder_list(history->fd, &history->files, err))
        return false;
    if (!history->files.count)
        return error_set(err, EISDIR,
                         "a directory without segments, not a profile; name a file inside it, or "
                         "the --dir of `hearth agent`");
    vec_each(file, &history->files)
        history->extent = period_around(history->extent, segment_file_period(file));
    return true;
}

/* Both sides of a comparison must have a range for any segment to be left out. A range that is not
 * valid is left for the command to refuse. */
static size_t find_range_texts(const struct args *args, const char *texts[MAX_RANGES])
{
    const char *common = args_value(args, OPT_TIME, NULL);
    texts[0] = args_value(args, OPT_BASE_TIME, common);
    texts[1] = args_value(args, OPT_NEW_TIME, common);
    for (size_t i = 0; i < MAX_RANGES; i++)
        if (!texts[i] || !time_range_check("time", texts[i], &(struct error){ 0 }))
            return 0;
    return texts[0] == texts[1] ? 1 : MAX_RANGES;
}

/* Seconds count from the folder's start, so with those the profile must begin there too. */
static bool choose_ranges(struct history *history, const struct args *args, struct error *err)
{
    const char *texts[MAX_RANGES];
    size_t count = find_range_texts(args, texts);
    bool is_by_calendar = count > 0;
    for (size_t i = 0; i < count; i++) {
        struct history_range range;
        if (!history_range_resolve(&range, "time", texts[i], history->extent.from,
                                   history->extent.to, err))
            return false;
        is_by_calendar &= range.is_by_calendar;
        history->ranges[history->range_count++] = (struct period){ range.from, range.to };
        history->loaded = period_around(history->loaded, history->ranges[i]);
    }
    if (!count)
        history->ranges[history->range_count++] = history->extent;
    history->loaded =
        is_by_calendar ? period_within(history->loaded, history->extent) : history->extent;
    return true;
}

static bool is_needed(const struct history *history, const struct segment_file *file)
{
    for (size_t i = 0; i < history->range_count; i++)
        if (periods_overlap(history->ranges[i], segment_file_period(file)))
            return true;
    return false;
}

static struct short_text local_time_text(int64_t unix_ns)
{
    time_t seconds = unix_ns / NS_PER_SECOND;
    struct tm date;
    struct short_text result;
    strftime(result.text, sizeof result.text, "%Y-%m-%dT%H:%M:%S", localtime_r(&seconds, &date));
    return result;
}

static bool keep_needed_files(struct history *history, struct error *err)
{
    size_t kept = 0;
    vec_each(file, &history->files)
        if (is_needed(history, file))
            history->files.items[kept++] = *file;
    history->files.count = kept;
    return kept ||
           error_set(err, ERANGE, "nothing was recorded then; its segments are from %s to %s",
                     local_time_text(history->extent.from).text,
                     local_time_text(history->extent.to).text);
}

/* The agent may delete a file at any moment. */
static bool add_file(struct history *history, struct sum *sum, const struct segment_file *file,
                     struct error *err)
{
    SCOPED(segment_free) struct segment_info segment = { 0 };
    SCOPED(profile_release) struct profile *profile = segment_folder_load(history->fd, file, err);
    if (profile && segment_describe(&segment, profile, err)) {
        struct sum_input input = { .profile = profile,
                                   .start = segment.start,
                                   .sender = &segment.labels,
                                   .period = history->loaded };
        return sum_add(sum, &input, err);
    }
    if (!is_damage(err) && err->code != ENOENT)
        return false;
    if (is_damage(err) && !history->unreadable++)
        history->first_failure = *err;
    *err = (struct error){ 0 };
    return true;
}

static void tell_about_damage(const struct history *history, struct sum *sum)
{
    char text[sizeof history->first_failure.text + 100];
    snprintf(text, sizeof text, "%zu of the %zu segments could not be read and are left out: %s.",
             history->unreadable, history->files.count, history->first_failure.text);
    builder_notice(sum_builder(sum), INCOMPLETE_NOTICE, text, "");
}

static struct profile *add_files(struct history *history, const struct progress *progress,
                                 struct error *err)
{
    uint64_t memory = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE);
    struct sum_options options = { .form = SUM_SAMPLES,
                                   .period = history->loaded,
                                   .memory_limit = memory / 2 };
    SCOPED(sum_release) struct sum *sum = sum_new(&options);
    if (!sum) {
        error_no_memory(err);
        return NULL;
    }
    for (size_t i = 0; i < history->files.count; i++) {
        if (!add_file(history, sum, &history->files.items[i], err))
            return NULL;
        progress->report(progress->context, i + 1, history->files.count);
    }
    if (history->unreadable)
        tell_about_damage(history, sum);
    return sum_finish(sum, err);
}

struct profile *folder_input_load(const struct args *args, const char *path,
                                  const struct progress *progress, struct error *err)
{
    SCOPED(history_free) struct history history = { .fd = -1 };
    bool is_planned = open_history(&history, path, err) && choose_ranges(&history, args, err) &&
                      keep_needed_files(&history, err);
    struct profile *profile = is_planned ? add_files(&history, progress, err) : NULL;
    if (profile)
        return profile;
    if (err->code == E2BIG)
        error_append(err, "; choose a part with --time, or open it with `hearth serve %s`", path);
    error_prefix(err, "%s", path);
    return NULL;
}
