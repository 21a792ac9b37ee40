#include "cli/base/existing_file.h"

#include "cli/base/account.h"
#include "core/base/io.h"
#include "core/base/text.h"
#include "core/profile/file/reader.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>

#define ANOTHER_NAME "; give -o another name"

/* Opening a pipe or a device can have effects, so only regular files are opened. */
static int open_regular(const char *path, struct stat *status)
{
    if (stat(path, status) != 0 || !S_ISREG(status->st_mode)) {
        *status = (struct stat){ 0 };
        return -1;
    }
    return open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
}

enum file_content file_content(const char *path)
{
    struct stat status;
    SCOPED(close_fd) int fd = open_regular(path, &status);
    char head[16] = "";
    if (status.st_size == 0)
        return CONTENT_NONE;
    if (fd < 0 || read(fd, head, sizeof head - 1) <= 0)
        return CONTENT_OTHER;
    if (is_hearth_file(head, sizeof head))
        return CONTENT_HEARTH;
    if (after_prefix(head, "PERFILE2"))
        return CONTENT_PERF_DATA;
    if (after_prefix(head, ELFMAG) || (after_prefix(head, "#!") && status.st_mode & 0111))
        return CONTENT_PROGRAM;
    return CONTENT_OTHER;
}

bool file_is_being_recorded(const char *path)
{
    struct stat status;
    SCOPED(close_fd) int fd = open_regular(path, &status);
    return fd >= 0 && flock(fd, LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK;
}

bool explain_being_recorded(const char *path, struct error *err)
{
    return error_set(err, EEXIST,
                     "another recording is using %s; wait for it to end, or give -o another name",
                     path);
}

bool check_output_path(const char *path, struct error *err)
{
    if (file_content(path) == CONTENT_PROGRAM)
        return error_set(err, EEXIST, "the output %s is a program or a library" ANOTHER_NAME, path);
    return !file_is_being_recorded(path) || explain_being_recorded(path, err);
}

bool refuse_replacing_recording(const char *path, struct error *err)
{
    if (!content_is_recording(file_content(path)))
        return true;
    return error_set(err, EEXIST,
                     "the output %s is a recorded profile, which would be lost" ANOTHER_NAME, path);
}

static bool names_file(const char *name, size_t length, const struct stat *file)
{
    char path[PATH_MAX];
    struct stat status;
    return length < sizeof path && snprintf(path, sizeof path, "%.*s", (int)length, name) > 0 &&
           stat(path, &status) == 0 && is_same_inode(&status, file);
}

/* Also finds it in `-iFILE`, in `--input=FILE` and among the words of a line for `sh -c`. */
static bool argument_names_file(const char *argument, const struct stat *file)
{
    static const char separators[] = " \t\n=,;:|&<>()'\"@";
    size_t length = strlen(argument);
    if (names_file(argument, length, file) ||
        (argument[0] == '-' && length > 2 && names_file(argument + 2, length - 2, file)))
        return true;
    for (const char *word = argument; *word; word += length + (word[length] != '\0')) {
        length = strcspn(word, separators);
        if (names_file(word, length, file))
            return true;
    }
    return false;
}

static bool is_program_on_path(const char *program, const struct stat *file)
{
    for (const char *folder = getenv("PATH"); folder && *folder;) {
        char path[2 * PATH_MAX];
        int length = (int)strcspn(folder, ":");
        snprintf(path, sizeof path, "%.*s/%s", length, folder, program);
        if (names_file(path, strlen(path), file))
            return true;
        folder += length + (folder[length] == ':');
    }
    return false;
}

bool command_uses_file(char *const *command, const char *path)
{
    struct stat file, input;
    if (!command || stat(path, &file) != 0 || !S_ISREG(file.st_mode))
        return false;
    for (char *const *argument = command; *argument; argument++)
        if (argument_names_file(*argument, &file))
            return true;
    return is_program_on_path(command[0], &file) ||
           (fstat(STDIN_FILENO, &input) == 0 && is_same_inode(&input, &file));
}

bool refuse_file_of_command(const char *path, char *const *command, struct error *err)
{
    if (file_content(path) == CONTENT_NONE || !command_uses_file(command, path))
        return true;
    return error_set(err, EEXIST, "the output %s is a file that the command uses" ANOTHER_NAME,
                     path);
}

static struct sibling_path numbered_path(const char *path, const char *suffix, unsigned number)
{
    struct sibling_path name;
    if (number)
        snprintf(name.text, sizeof name.text, "%s%s.%u", path, suffix, number);
    else
        snprintf(name.text, sizeof name.text, "%s%s", path, suffix);
    return name;
}

struct sibling_path backup_path(const char *path, const char *suffix, char *const *command)
{
    for (unsigned number = 0;; number++) {
        struct sibling_path name = numbered_path(path, suffix, number);
        struct stat status;
        if (lstat(name.text, &status) != 0)
            return name;
        if (S_ISREG(status.st_mode) && content_is_recording(file_content(name.text)) &&
            !file_is_being_recorded(name.text) && !command_uses_file(command, name.text))
            return name;
    }
}

struct sibling_path unused_path(const char *path, const char *suffix)
{
    for (unsigned number = 0;; number++) {
        struct sibling_path name = numbered_path(path, suffix, number);
        struct stat status;
        if (lstat(name.text, &status) != 0)
            return name;
    }
}

int open_temporary_beside(const char *path, char target[PATH_MAX], struct sibling_path *temporary)
{
    struct stat status;
    temporary->text[0] = '\0';
    bool is_link = lstat(path, &status) == 0 && S_ISLNK(status.st_mode);
    if (!(is_link && realpath(path, target)) &&
        snprintf(target, PATH_MAX, "%s", path) >= PATH_MAX) {
        errno = ENAMETOOLONG;
        return -1;
    }
    struct sibling_path name;
    snprintf(name.text, sizeof name.text, "%.*s.hearth-XXXXXX",
             (int)(path_basename(target) - target), target);
    int fd = mkostemp(name.text, O_CLOEXEC);
    if (fd < 0)
        return -1;
    *temporary = name;
    give_to_sudo_caller(fd);
    return fd;
}
