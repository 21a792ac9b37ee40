#include "core/history/folder.h"

#include "core/base/io.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

struct segment_file_name segment_file_name(const struct segment_file *file)
{
    struct segment_file_name name;
    snprintf(name.text, sizeof name.text, "%020" PRId64 "-%" PRId64 "-%s.hearth", file->start,
             file->duration_ms, file->id.text);
    return name;
}

/* Returns what follows the number and its dash, or NULL. */
static const char *parse_number(const char *text, int64_t max, int64_t *number)
{
    char *end;
    *number = strtoll(text, &end, 10);
    return isdigit((unsigned char)text[0]) && *end == '-' && *number <= max ? end + 1 : NULL;
}

bool segment_file_parse(struct segment_file *file, const char *name)
{
    const char *rest = parse_number(name, LATEST_SEGMENT_START, &file->start);
    rest = rest ? parse_number(rest, LONGEST_SEGMENT / NS_PER_MS, &file->duration_ms) : NULL;
    if (!rest)
        return false;
    snprintf(file->id.text, sizeof file->id.text, "%s", rest);
    return is_segment_id(file->id.text) && strcmp(name, segment_file_name(file).text) == 0;
}

struct period segment_file_period(const struct segment_file *file)
{
    return (struct period){ file->start, file->start + (file->duration_ms + 1) * NS_PER_MS };
}

static int compare_files(const void *left, const void *right)
{
    const struct segment_file *a = left, *b = right;
    return a->start != b->start ? COMPARE(a->start, b->start) : strcmp(a->id.text, b->id.text);
}

static void close_listing(DIR **listing)
{
    if (*listing)
        closedir(*listing);
}

bool segment_folder_list(int folder, segment_file_list *files, struct error *err)
{
    SCOPED(close_fd) int own = openat(folder, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    SCOPED(close_listing) DIR *listing = own < 0 ? NULL : fdopendir(own);
    if (!listing)
        return error_errno(err, "cannot list the folder");
    take_fd(&own);
    for (;;) {
        errno = 0;
        const struct dirent *entry = readdir(listing);
        if (!entry)
            break;
        struct segment_file file;
        if (segment_file_parse(&file, entry->d_name) && !vec_push(files, file))
            return error_no_memory(err);
    }
    if (errno)
        return error_errno(err, "cannot list the folder");
    vec_sort(files, compare_files);
    return true;
}

/* A file is chosen by its name, so a sample that strayed outside that time would be missed. */
static void keep_samples_within(struct profile *profile, struct period period)
{
    vec_each(event, &profile->events) {
        struct samples *s = &event->samples;
        for (size_t row = 0; s->time && !s->duration && row < s->rows; row++)
            s->time[row] = MIN(MAX(s->time[row], 0), period.to - period.from - 1);
    }
}

struct profile *segment_folder_load(int folder, const struct segment_file *file, struct error *err)
{
    struct segment_file_name name = segment_file_name(file);
    SCOPED(close_fd) int fd = openat(folder, name.text, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    SCOPED(buffer_free) struct buffer bytes = { 0 };
    if (fd < 0 || !read_all(fd, &bytes)) {
        error_errno(err, "cannot read %s", name.text);
        return NULL;
    }
    struct profile *profile = history_decode(&bytes, err);
    if (profile)
        keep_samples_within(profile, segment_file_period(file));
    else
        error_prefix(err, "%s", name.text);
    return profile;
}
