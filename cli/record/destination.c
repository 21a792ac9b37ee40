#include "cli/record/destination.h"

#include "cli/base/account.h"
#include "cli/base/command.h"
#include "core/formats/import/load.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/sendfile.h>

/* A command that fails within both limits has done no more than start up. */
static const int64_t startup_wall_ns = NS_PER_SECOND, startup_cpu_ns = 100 * NS_PER_MS;

static bool cannot_write(const char *name, struct error *err)
{
    error_errno(err, "cannot write %s", name);
    return error_append(err, "; choose another location with -o FILE");
}

static bool open_temporary(struct destination *destination, struct error *err)
{
    const char *name = destination->name;
    if (!refuse_file_of_command(name, destination->command, err) || !check_output_path(name, err))
        return false;
    destination->fd = open_temporary_beside(name, destination->path, &destination->temporary);
    if (destination->fd < 0)
        return cannot_write(name, err);
    destination->is_file = true;
    /* On a file system without locks, destination_finish still notices a second recorder. */
    flock(destination->fd, LOCK_EX | LOCK_NB);
    return true;
}

bool destination_is_file(const char *name)
{
    struct stat info;
    return strcmp(name, "-") != 0 && (stat(name, &info) != 0 || S_ISREG(info.st_mode));
}

bool destination_open(struct destination *destination, const char *name, char *const *command,
                      struct error *err)
{
    destination->name = destination->asked = name;
    destination->command = command;
    if (strcmp(name, "-") == 0) {
        if (isatty(STDOUT_FILENO))
            return error_set(err, EINVAL, "a profile is not text; pipe or redirect `-o -`");
        destination->name = "standard output";
        destination->fd = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
        return destination->fd >= 0 || cannot_write(destination->name, err);
    }
    if (name[0] && destination_is_file(name))
        return open_temporary(destination, err);
    destination->fd = open(name, O_WRONLY | O_CLOEXEC | O_NOCTTY);
    return destination->fd >= 0 || cannot_write(name, err);
}

static bool is_at(int fd, const char *path)
{
    struct stat opened, named;
    return fstat(fd, &opened) == 0 && stat(path, &named) == 0 && is_same_inode(&opened, &named);
}

/* Locks the file that has the name, and creates it empty if there is none. Returns false if another
 * recorder has the lock. */
static bool lock_name(struct destination *destination)
{
    do {
        close_fd(&destination->earlier_fd);
        /* NFS grants an exclusive lock only on a file that is open for writing. */
        destination->earlier_fd =
            open(destination->path, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600);
        if (destination->earlier_fd < 0)
            return !file_is_being_recorded(destination->path);
        if (flock(destination->earlier_fd, LOCK_EX | LOCK_NB) != 0)
            return errno != EWOULDBLOCK;
    } while (!is_at(destination->earlier_fd, destination->path));
    return true;
}

/* Adds a new name for the file, and keeps the old name too if hard links are supported. The caller
 * renames another file over the old name, so a second recorder never finds that name free. */
static bool link_or_rename(const char *path, const char *new_path)
{
    unlink(new_path);
    return link(path, new_path) == 0 || rename(path, new_path) == 0;
}

static bool keep_earlier(struct destination *destination)
{
    if (file_content(destination->path) == CONTENT_NONE)
        return true;
    struct sibling_path old = backup_path(destination->path, ".old", destination->command);
    struct sibling_path aside = backup_path(destination->path, ".old.tmp", destination->command);
    if (rename(old.text, aside.text) == 0)
        destination->set_aside = aside;
    else if (errno != ENOENT)
        return false;
    if (!link_or_rename(destination->path, old.text))
        return false;
    destination->earlier = old;
    return true;
}

static void restore_earlier(struct destination *destination)
{
    struct sibling_path old = destination->earlier;
    if (!old.text[0])
        old = unused_path(destination->path, ".old");
    else if (rename(old.text, destination->path) != 0)
        return;
    /* If both were names of one file, rename has left them both. */
    unlink(old.text);
    if (destination->set_aside.text[0])
        rename(destination->set_aside.text, old.text);
    destination->earlier.text[0] = destination->set_aside.text[0] = '\0';
}

static void use_other_name(struct destination *destination, const struct sibling_path *name)
{
    destination->elsewhere = *name;
    destination->name = destination->elsewhere.text;
}

bool destination_claim(struct destination *destination, struct error *err)
{
    if (!destination->is_file)
        return true;
    if (!lock_name(destination))
        return explain_being_recorded(destination->name, err);
    destination->is_claimed =
        keep_earlier(destination) && rename(destination->temporary.text, destination->path) == 0;
    if (!destination->is_claimed) {
        say("cannot replace %s: %s; recording to %s instead", destination->name, strerror(errno),
            destination->temporary.text);
        restore_earlier(destination);
        use_other_name(destination, &destination->temporary);
    }
    destination->temporary.text[0] = '\0';
    return true;
}

/* A server that was stopped with Ctrl-C or `kill` has not failed. */
static bool is_failure(int64_t status)
{
    return status != 0 && status != EXIT_SIGNALLED + SIGINT && status != EXIT_SIGNALLED + SIGTERM;
}

static bool is_failed_run(const char *path)
{
    struct error ignored;
    SCOPED(profile_release) struct profile *profile = profile_load(path, NULL, &ignored);
    return profile && (profile->ending != PROFILE_WHOLE ||
                       is_failure(profile_fact_number(profile, FACT_EXIT_STATUS, 0)));
}

static bool failed_at_once(const struct profile *profile, const struct launch *ended)
{
    return profile && ended && is_failure(ended->status) &&
           profile_fact_number(profile, FACT_DURATION_NS, 0) < startup_wall_ns &&
           ended->user_time_ns + ended->system_time_ns < startup_cpu_ns;
}

static void restore_after_failure(struct destination *destination)
{
    struct sibling_path failed = backup_path(destination->path, ".failed", destination->command);
    if (!link_or_rename(destination->path, failed.text))
        return;
    restore_earlier(destination);
    use_other_name(destination, &failed);
    destination->outcome = DESTINATION_FAILED_AT_ONCE;
}

/* A failed run does not displace a successful one. After one failure, the older success is kept as
 * NAME.older. After several failures in a row, the last success stays as NAME.old. */
static void keep_successes(struct destination *destination)
{
    const char *set_aside = destination->set_aside.text;
    if (!set_aside[0] || is_failed_run(set_aside))
        return;
    if (is_failed_run(destination->earlier.text)) {
        struct sibling_path failed =
            backup_path(destination->path, ".failed", destination->command);
        if (rename(destination->earlier.text, failed.text) == 0) {
            rename(set_aside, destination->earlier.text);
            destination->earlier = failed;
        }
    } else {
        struct sibling_path older = backup_path(destination->path, ".older", destination->command);
        if (rename(set_aside, older.text) == 0)
            destination->older = older;
    }
    destination->set_aside.text[0] = '\0';
}

/* Rewrites a file that was removed, for example by `git clean`. The descriptor still has the whole
 * recording. */
static bool write_again(struct destination *destination, struct error *err)
{
    struct sibling_path name = unused_path(destination->path, "");
    SCOPED(close_fd) int copy = open(name.text, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    off_t offset = 0;
    ssize_t sent = copy < 0 ? -1 : 1;
    while (sent > 0)
        sent = sendfile(copy, destination->fd, &offset, INT_MAX);
    if (sent < 0) {
        error_errno(err,
                    "%s was removed or replaced while it was recorded, and %s cannot be written",
                    destination->name, name.text);
        return error_append(err,
                            "; use -o FILE to choose a location that the command does not touch");
    }
    give_to_sudo_caller(copy);
    use_other_name(destination, &name);
    destination->outcome = DESTINATION_REWRITTEN;
    return true;
}

bool destination_finish(struct destination *destination, const struct profile *profile,
                        const struct launch *ended, struct error *err)
{
    destination->is_finished = true;
    if (!destination->is_claimed)
        return true;
    if (!is_at(destination->fd, destination->path)) {
        if (!write_again(destination, err))
            return false;
    } else if (destination->earlier.text[0] && failed_at_once(profile, ended)) {
        restore_after_failure(destination);
        return true;
    } else if (!profile || (ended && is_failure(ended->status))) {
        keep_successes(destination);
    }
    if (destination->set_aside.text[0])
        unlink(destination->set_aside.text);
    return true;
}

void destination_report(const struct destination *destination)
{
    const char *earlier = destination->earlier.text;
    if (destination->outcome == DESTINATION_FAILED_AT_ONCE)
        say("the command failed immediately, so %s is unchanged, and this run is in %s",
            destination->asked, destination->name);
    else if (destination->outcome == DESTINATION_REWRITTEN)
        say("%s was moved, removed or replaced while it was recorded, so the profile was written "
            "again, to %s",
            destination->asked, destination->name);
    if (!earlier[0] || file_content(earlier) == CONTENT_NONE)
        return;
    if (access(earlier, R_OK) != 0)
        say("kept the earlier %s, which you cannot read, as %s", destination->asked, earlier);
    else if (!content_is_recording(file_content(earlier)))
        say("kept the earlier %s, which is not a recorded profile, as %s", destination->asked,
            earlier);
    else if (destination->older.text[0])
        note("kept the earlier profile as %s, and the one before it as %s", earlier,
             destination->older.text);
    else
        note("kept the earlier profile as %s", earlier);
}

void destination_explain_failure(const struct destination *destination, bool had_begun,
                                 struct error *err)
{
    bool is_full = err->code == ENOSPC || err->code == EDQUOT || err->code == EFBIG;
    if (is_full || err->code == EPIPE || err->code == EIO)
        error_prefix(err, "%s", destination->name);
    if (is_full)
        error_append(err, "; free some space or choose another location with -o FILE");
    else if (err->code == EPIPE)
        error_append(err, "; its reader has closed the pipe");
    if (had_begun && destination->is_file)
        error_append(err, ". What was recorded until then is kept in %s", destination->name);
}

void destination_close(struct destination *destination)
{
    if (destination->temporary.text[0])
        unlink(destination->temporary.text);
    destination->temporary.text[0] = '\0';
    if (destination->is_file && !destination->is_finished) {
        if (!destination->is_claimed && destination->elsewhere.text[0])
            unlink(destination->elsewhere.text);
        else if (destination->earlier.text[0])
            restore_earlier(destination);
        else if (destination->is_claimed)
            unlink(destination->path);
    }
    destination->is_file = false;
    close_fd(&destination->fd);
    close_fd(&destination->earlier_fd);
}
