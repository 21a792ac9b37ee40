#include "cli/base/replacement.h"

#include "cli/base/command.h"
#include "core/base/oom.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

static const char *volatile unfinished_path;

static void remove_unfinished_and_die(int number)
{
    if (unfinished_path)
        unlink(unfinished_path);
    signal(number, SIG_DFL);
    raise(number);
}

static void remove_if_interrupted(const char *path)
{
    static const int endings[] = { SIGINT, SIGTERM, SIGHUP };
    unfinished_path = path;
    for (size_t i = 0; i < COUNT_OF(endings); i++)
        if (signal(endings[i], remove_unfinished_and_die) == SIG_IGN)
            signal(endings[i], SIG_IGN);
}

static int open_beside(struct replacement *file, const char *path)
{
    if (access(path, W_OK) != 0 && errno != ENOENT)
        return -1;
    int fd = open_temporary_beside(path, file->target, &file->temporary);
    if (fd >= 0)
        remove_if_interrupted(file->temporary.text);
    return fd;
}

static bool is_standard_output(const struct stat *status)
{
    struct stat out;
    return fstat(STDOUT_FILENO, &out) == 0 && is_same_inode(&out, status);
}

bool replacement_open(struct replacement *file, const char *path, struct error *err)
{
    struct stat status;
    file->name = path;
    bool exists = stat(path, &status) == 0;
    if (strcmp(path, "-") == 0 || (exists && is_standard_output(&status)))
        file->fd = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
    else if (exists && !S_ISREG(status.st_mode))
        file->fd = open(path, O_WRONLY | O_CLOEXEC | O_NOCTTY);
    else if (check_output_path(path, err))
        file->fd = open_beside(file, path);
    else
        return false;
    return file->fd >= 0 || error_set(err, errno, "%s", strerror(errno));
}

/* With a hard link, the earlier file has its own name until the new one takes it. */
static bool replace_and_keep_earlier(const struct replacement *file, struct error *err)
{
    struct sibling_path old = unused_path(file->target, ".old");
    bool is_linked = link(file->target, old.text) == 0;
    if (!is_linked && rename(file->target, old.text) != 0)
        return error_set(err, errno, "%s", strerror(errno));
    if (rename(file->temporary.text, file->target) == 0) {
        say("kept the earlier %s, which is not a .hearth file, as %s", file->name, old.text);
        return true;
    }
    error_set(err, errno, "%s", strerror(errno));
    if (is_linked)
        unlink(old.text);
    else if (rename(old.text, file->target) != 0)
        error_append(err, "; the earlier file is at %s", old.text);
    return false;
}

static bool replace_target(const struct replacement *file, struct error *err)
{
    bool is_profile = file_content(file->temporary.text) == CONTENT_HEARTH;
    enum file_content earlier = file_content(file->target);
    if (!check_output_path(file->name, err) ||
        (!is_profile && !refuse_replacing_recording(file->name, err)))
        return false;
    if (is_profile && earlier != CONTENT_NONE && earlier != CONTENT_HEARTH)
        return replace_and_keep_earlier(file, err);
    return rename(file->temporary.text, file->target) == 0 ||
           error_set(err, errno, "%s", strerror(errno));
}

bool replacement_commit(struct replacement *file, struct error *err)
{
    if (oom_thread_count())
        return error_no_memory(err);
    if (close(take_fd(&file->fd)) != 0)
        return error_set(err, errno, "%s", strerror(errno));
    if (file->temporary.text[0] && !replace_target(file, err))
        return false;
    unfinished_path = NULL;
    file->temporary.text[0] = '\0';
    return true;
}

void replacement_close(struct replacement *file)
{
    close_fd(&file->fd);
    if (file->temporary.text[0])
        unlink(file->temporary.text);
    unfinished_path = NULL;
}
