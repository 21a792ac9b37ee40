#include "cli/agent/folder.h"

#include "cli/base/account.h"
#include "core/base/io.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>

#define STATE_FILE ".agent"
#define UNFINISHED_FILE ".unfinished"
enum { UNSENT_MODE = 0640, SETTLED_MODE = 0440, COUNT_SIZE = 20 };
enum { SAFELY = O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK };

static bool lock_folder(struct agent_folder *folder, struct error *err)
{
    folder->state_fd = openat(folder->fd, STATE_FILE, O_RDWR | O_CREAT | SAFELY, UNSENT_MODE);
    if (folder->state_fd < 0)
        return error_errno(err, "--dir: cannot write to %s", folder->path);
    struct flock lock = { .l_type = F_WRLCK };
    if (fcntl(folder->state_fd, F_SETLK, &lock) == 0)
        return true;
    if (errno != EAGAIN && errno != EACCES)
        return error_errno(err, "--dir: cannot lock %s/" STATE_FILE, folder->path);
    error_set(err, EBUSY, "another hearth agent");
    if (fcntl(folder->state_fd, F_GETLK, &lock) == 0 && lock.l_pid > 0)
        error_append(err, " (pid %d)", lock.l_pid);
    return error_append(err, " is using %s; stop it, or give this one another --dir", folder->path);
}

bool agent_folder_open(struct agent_folder *folder, const char *path, struct error *err)
{
    folder->path = path;
    bool is_new = mkdir(path, 0700) == 0;
    if (!is_new && errno != EEXIST)
        return error_errno(err, "--dir: cannot create %s", path);
    folder->fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC | (is_new ? O_NOFOLLOW : 0));
    if (folder->fd < 0)
        return error_errno(err, "--dir: cannot open the folder %s", path);
    if (is_new)
        give_to_sudo_caller(folder->fd);
    if (!lock_folder(folder, err))
        return false;
    if (is_new)
        give_to_sudo_caller(folder->state_fd);
    agent_folder_set_dropped(folder, agent_folder_dropped(folder)); /* This reserves its space. */
    return true;
}

void agent_folder_close(struct agent_folder *folder)
{
    close_fd(&folder->state_fd);
    close_fd(&folder->fd);
}

int64_t agent_folder_dropped(const struct agent_folder *folder)
{
    char text[COUNT_SIZE + 1] = "";
    int64_t count = pread(folder->state_fd, text, COUNT_SIZE, 0) > 0 ? strtoll(text, NULL, 10) : 0;
    return count > 0 && count <= UINT32_MAX ? count : 0;
}

void agent_folder_set_dropped(const struct agent_folder *folder, int64_t count)
{
    char text[COUNT_SIZE + 2];
    snprintf(text, sizeof text, "%019" PRId64 "\n", count);
    if (folder->state_fd >= 0)
        (void)!pwrite(folder->state_fd, text, COUNT_SIZE, 0);
}

bool agent_folder_write(const struct agent_folder *folder, const struct segment_file *file,
                        const struct buffer *bytes)
{
    unlinkat(folder->fd, UNFINISHED_FILE, 0);
    SCOPED(close_fd)
    int fd = openat(folder->fd, UNFINISHED_FILE, O_WRONLY | O_CREAT | O_EXCL | SAFELY, UNSENT_MODE);
    if (fd < 0)
        return false;
    give_to_sudo_caller(fd);
    if (write_all(fd, bytes->data, bytes->size) && fsync(fd) == 0 &&
        renameat(folder->fd, UNFINISHED_FILE, folder->fd, segment_file_name(file).text) == 0) {
        fsync(folder->fd);
        return true;
    }
    int code = errno;
    unlinkat(folder->fd, UNFINISHED_FILE, 0);
    errno = code;
    return false;
}

static int open_segment(const struct agent_folder *folder, const struct segment_file *file)
{
    return openat(folder->fd, segment_file_name(file).text, O_RDONLY | SAFELY);
}

bool agent_folder_read(const struct agent_folder *folder, const struct segment_file *file,
                       struct buffer *bytes)
{
    SCOPED(close_fd) int fd = open_segment(folder, file);
    return fd >= 0 && read_all(fd, bytes);
}

bool agent_folder_inspect(const struct agent_folder *folder, const struct segment_file *file,
                          uint64_t *size, bool *is_settled)
{
    struct stat info;
    if (fstatat(folder->fd, segment_file_name(file).text, &info, AT_SYMLINK_NOFOLLOW) != 0)
        return false;
    *size = (uint64_t)info.st_size;
    *is_settled = !(info.st_mode & S_IWUSR);
    errno = EINVAL;
    return S_ISREG(info.st_mode);
}

void agent_folder_settle(const struct agent_folder *folder, const struct segment_file *file)
{
    SCOPED(close_fd) int fd = open_segment(folder, file);
    if (fd >= 0)
        fchmod(fd, SETTLED_MODE);
}

void agent_folder_delete(const struct agent_folder *folder, const struct segment_file *file)
{
    unlinkat(folder->fd, segment_file_name(file).text, 0);
}
