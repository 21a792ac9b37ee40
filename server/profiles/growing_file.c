#include "server/profiles/growing_file.h"

#include "core/base/io.h"
#include "core/profile/display_names.h"
#include "core/profile/file/reader.h"
#include "core/profile/heap.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <time.h>

enum {
    READ_SIZE = 1 << 20,
    QUIET_SECONDS = 5, /* a recorder writes twice a second */
};

struct growing_file {
    int fd;
    off_t offset;
    struct profile *profile;
    struct file_reader *reader;
    bool has_grown;
};

/* A lease cannot detect a writer on another machine, or one that reopens the file for each
 * write. */
static bool is_live(const struct growing_file *file, const struct stat *info)
{
    enum writers writers = file_writers(file->fd);
    bool is_fresh = time(NULL) - info->st_mtime < QUIET_SECONDS;
    return writers == WRITERS_SOME || (is_fresh && (writers == WRITERS_UNKNOWN || file->has_grown));
}

struct growing_file *growing_file_open(const char *path, struct profile *profile)
{
    struct growing_file *file = calloc(1, sizeof *file);
    struct stat info;
    if (!file)
        return NULL;
    *file = (struct growing_file){ open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC | O_NOCTTY), 0,
                                   profile, file_reader_new(profile) };
    if (file->fd >= 0 && file->reader && fstat(file->fd, &info) == 0 && S_ISREG(info.st_mode)) {
        growing_file_catch_up(file);
        if (profile->events.count)
            return file;
    }
    growing_file_close(file);
    return NULL;
}

void growing_file_close(struct growing_file *file)
{
    if (!file)
        return;
    close_fd(&file->fd);
    file_reader_free(file->reader);
    free(file);
}

bool growing_file_has_changed(struct growing_file *file)
{
    struct stat info;
    return fstat(file->fd, &info) == 0 &&
           (info.st_size > file->offset ||
            is_live(file, &info) != (file->profile->ending == PROFILE_GROWING));
}

static bool read_new_chunks(struct growing_file *file)
{
    struct profile *profile = file->profile;
    SCOPED(buffer_free) struct buffer bytes = { 0 };
    struct stat info;
    struct error ignored;
    /* This is checked first, so that a writer that finishes meanwhile is not mistaken for one that
     * died. */
    bool was_live = fstat(file->fd, &info) != 0 || is_live(file, &info);
    off_t start = file->offset;
    if (profile->ending == PROFILE_GROWING)
        profile->ending = PROFILE_UNFINISHED;
    for (; read_some(file->fd, &bytes, READ_SIZE) > 0; bytes.size = 0) {
        file->offset += (off_t)bytes.size;
        if (!file_reader_feed(file->reader, bytes.data, bytes.size, &ignored)) {
            profile->ending = PROFILE_DAMAGED;
            return false;
        }
    }
    bool has_grown = start > 0 && file->offset > start;
    file->has_grown |= has_grown && !was_live;
    if (profile->ending != PROFILE_UNFINISHED)
        return false;
    if (was_live || (fstat(file->fd, &info) == 0 && is_live(file, &info)))
        profile->ending = PROFILE_GROWING;
    return true;
}

bool growing_file_catch_up(struct growing_file *file)
{
    profile_clear_display_names(file->profile);
    profile_clear_derived_heap(file->profile);
    bool may_grow = read_new_chunks(file);
    if (!profile_derive_heap(file->profile))
        profile_clear_derived_heap(file->profile);
    if (!profile_set_display_names(file->profile))
        profile_clear_display_names(file->profile);
    return may_grow;
}
