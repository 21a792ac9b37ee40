#include "cli/recording/destination.h"

#include "cli/base/account.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

static bool cannot_write(const char *name, struct error *err)
{
    error_errno(err, "cannot write %s", name);
    return error_append(err, "; choose another place with -o FILE");
}

static bool open_temporary(struct destination *destination, bool exists, struct error *err)
{
    /* Through a link, it is the file that is replaced. */
    if (!exists || !realpath(destination->name, destination->path))
        snprintf(destination->path, sizeof destination->path, "%s", destination->name);
    char temporary[sizeof destination->temporary];
    snprintf(temporary, sizeof temporary, "%s.XXXXXX", destination->path);
    destination->fd = mkostemp(temporary, O_CLOEXEC);
    if (destination->fd < 0)
        return cannot_write(destination->name, err);
    memcpy(destination->temporary, temporary, sizeof temporary);
    destination->is_file = true;
    give_to_sudo_caller(destination->fd);
    return true;
}

bool destination_open(struct destination *destination, const char *name, struct error *err)
{
    destination->name = name;
    if (strcmp(name, "-") == 0) {
        if (isatty(STDOUT_FILENO))
            return error_set(err, EINVAL, "a profile is not text; pipe or redirect `-o -`");
        destination->name = "standard output";
        destination->fd = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
        return destination->fd >= 0 || cannot_write(destination->name, err);
    }
    struct stat info;
    bool exists = stat(name, &info) == 0;
    if (name[0] && (!exists || S_ISREG(info.st_mode)))
        return open_temporary(destination, exists, err);
    destination->fd = open(name, O_WRONLY | O_CLOEXEC | O_NOCTTY);
    return destination->fd >= 0 || cannot_write(name, err);
}

bool destination_claim(struct destination *destination, struct error *err)
{
    if (!destination->is_file)
        return true;
    char old[PATH_MAX + 8], temporary[sizeof destination->temporary];
    snprintf(old, sizeof old, "%s.old", destination->path);
    memcpy(temporary, destination->temporary, sizeof temporary);
    destination->temporary[0] = '\0';
    struct stat info;
    bool occupied = stat(destination->path, &info) == 0 && info.st_size > 0;
    if ((!occupied || rename(destination->path, old) == 0) &&
        rename(temporary, destination->path) == 0)
        return true;
    error_errno(err, "cannot replace %s", destination->name);
    memcpy(destination->path, temporary, sizeof destination->path - 1);
    destination->name = destination->path;
    return error_append(err, "; recording to %s instead", destination->name);
}

void destination_close(struct destination *destination)
{
    if (destination->temporary[0])
        unlink(destination->temporary);
    destination->temporary[0] = '\0';
    close_fd(&destination->fd);
}
