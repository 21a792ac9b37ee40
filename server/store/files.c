#include "server/store/files.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/sendfile.h>

struct file_name {
    char text[48];
};

static struct file_name name_of(const char *id)
{
    struct file_name name;
    snprintf(name.text, sizeof name.text, "%.16s.hearth", id);
    return name;
}

void files_close(struct files *files)
{
    close_fd(&files->folder);
    vec_each(file, &files->temporary)
        close(file->fd);
    vec_free(&files->temporary);
}

static bool keep_temporary(struct files *files, struct short_id id, int fd, struct error *err)
{
    SCOPED(close_fd) int own = fcntl(fd, F_DUPFD_CLOEXEC, 0);
    if (own < 0)
        return error_errno(err, "cannot keep one more upload; remove some, or serve with --store");
    pthread_mutex_lock(&files->lock);
    bool kept = vec_push(&files->temporary, (struct temp_file){ id, own });
    pthread_mutex_unlock(&files->lock);
    if (kept)
        take_fd(&own);
    return kept || error_no_memory(err);
}

static bool copy_bytes(int to, int from, int64_t size)
{
    for (off_t at = 0; at < size;) {
        ssize_t sent = TEMP_FAILURE_RETRY(sendfile(to, from, &at, (size_t)(size - at)));
        if (sent == 0)
            errno = EIO;
        if (sent <= 0)
            return false;
    }
    return true;
}

bool files_put(struct files *files, struct short_id id, int fd, int64_t size, struct error *err)
{
    if (files->folder < 0)
        return keep_temporary(files, id, fd, err);
    SCOPED(close_fd)
    int copy =
        openat(files->folder, name_of(id.text).text, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (copy >= 0 && copy_bytes(copy, fd, size) && fsync(copy) == 0 && fsync(files->folder) == 0)
        return true;
    if (errno == ENOSPC || errno == EDQUOT)
        return error_set(err, ENOSPC, "the store's disk is full; free some space on it");
    return error_errno(err, "cannot write the profile to the store");
}

/* The caller must hold the lock. */
static struct temp_file *find_temporary(struct files *files, const char *id)
{
    vec_each(file, &files->temporary)
        if (strcmp(file->id.text, id) == 0)
            return file;
    return NULL;
}

/* Opened anew, since a duplicate would share its position with other readers. */
static int open_temporary(struct files *files, const char *id)
{
    struct file_name path = { "" };
    pthread_mutex_lock(&files->lock);
    const struct temp_file *file = find_temporary(files, id);
    if (file)
        snprintf(path.text, sizeof path.text, "/proc/self/fd/%d", file->fd);
    int fd = open(path.text, O_RDONLY | O_CLOEXEC);
    pthread_mutex_unlock(&files->lock);
    return fd;
}

int files_open(struct files *files, const char *id, struct error *err)
{
    int fd = files->folder < 0 ? open_temporary(files, id)
                               : openat(files->folder, name_of(id).text, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        error_errno(err, "cannot open the store's file %s", name_of(id).text);
    return fd;
}

bool files_remove(struct files *files, const char *id)
{
    if (files->folder >= 0)
        return (unlinkat(files->folder, name_of(id).text, 0) == 0 || errno == ENOENT) &&
               fsync(files->folder) == 0;
    pthread_mutex_lock(&files->lock);
    struct temp_file *file = find_temporary(files, id);
    if (file) {
        close(file->fd);
        *file = files->temporary.items[--files->temporary.count];
    }
    pthread_mutex_unlock(&files->lock);
    return true;
}
