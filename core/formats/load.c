#include "core/formats/load.h"

#include "core/formats/format.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

static const struct format *recognise(const struct buffer *start, struct error *err)
{
    static const struct {
        const char *magic, *advice;
    } strangers[] = {
        { "\177ELF", "a program, not a profile; profile it with `hearth run`" },
        { "PERFILE2", "a perf.data file, which hearth does not read; record with `hearth record`" },
        { "", "not a hearth profile; make one with `hearth record`" },
    };
    if (start->size == 0) {
        error_set(err, EBADMSG, "empty, so not a profile; make one with `hearth record`");
        return NULL;
    }
    for (const struct format *const *format = formats; *format; format++)
        if ((*format)->recognise && (*format)->recognise(start->data, start->size))
            return *format;
    for (size_t i = 0; i < COUNT_OF(strangers); i++) {
        size_t length = strlen(strangers[i].magic);
        if (length <= start->size && memcmp(start->data, strangers[i].magic, length) == 0) {
            error_set(err, EBADMSG, "%s", strangers[i].advice);
            break;
        }
    }
    return NULL;
}

struct profile *profile_load_from(struct source *source, struct error *err)
{
    const struct format *format = source_begin(source, err) ? recognise(&source->data, err) : NULL;
    if (!format)
        return NULL;
    struct profile *profile = profile_new();
    if (profile ? format->read(source, profile, err) : error_no_memory(err))
        return profile;
    profile_free(profile);
    return NULL;
}

static bool check_input(int fd, struct error *err)
{
    struct stat status;
    if (fd < 0 && errno == ENOENT)
        return error_set(err, ENOENT,
                         "no such file; check the path, or make a profile with `hearth record`");
    if (fd < 0 && errno == EACCES)
        return error_set(err, EACCES,
                         "permission denied; profiles are private to whoever recorded them, so ask "
                         "its owner for a copy or use sudo");
    if (fd < 0 || fstat(fd, &status) != 0)
        return error_errno(err, "cannot be opened");
    if (S_ISDIR(status.st_mode))
        return error_set(err, EISDIR, "a directory, not a profile; name a file inside it");
    return !isatty(fd) ||
           error_set(err, EINVAL, "a terminal, not a profile; pipe one in or name a file");
}

struct profile *profile_load(const char *path, struct error *err)
{
    bool piped = strcmp(path, "-") == 0;
    SCOPED(close_fd)
    int fd = piped ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                   : open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    SCOPED(source_free) struct source source = { fd, SOURCE_USUAL_LIMIT };
    struct profile *profile = check_input(fd, err) ? profile_load_from(&source, err) : NULL;
    if (!profile)
        error_prefix(err, "%s", piped ? "standard input" : path);
    return profile;
}
