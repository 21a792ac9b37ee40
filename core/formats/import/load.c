#include "core/formats/import/load.h"

#include "core/base/oom.h"
#include "core/formats/import/other_formats.h"
#include "core/formats/import/parts.h"
#include "core/profile/display_names.h"
#include "core/profile/file/expansion.h"
#include "core/profile/heap.h"
#include "core/profile/masking.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

static const struct importer *find_in(const struct importer *const *table,
                                      const struct buffer *start)
{
    for (; table && *table; table++)
        if ((*table)->recognise(start->data, start->size))
            return *table;
    return NULL;
}

static bool read_source(struct source *source, struct profile *profile,
                        const struct load_options *options, struct error *err)
{
    if (!source_begin(source, err))
        return false;
    if (source->data.size == 0)
        return error_set(err, EBADMSG, "empty, so not a profile; make one with `hearth record`");
    const char *lookalike = describe_lookalike(source->data.data, source->data.size);
    if (lookalike)
        return error_set(err, EBADMSG, "%s", lookalike);
    const struct importer *importer = find_in(options->extra_importers, &source->data);
    if (!importer)
        importer = find_in(importers, &source->data);
    if (!importer)
        return explain_unknown_format(source->data.data, source->data.size, err);
    if (!importer->read(source, profile, options->context, err)) {
        if (importer != &hearth_importer)
            error_prefix(err, "%s", importer->name);
        return false;
    }
    if (!check_inline_expansion(profile, MAX(source->taken, source->size), err))
        return false;
    if (source->truncated && profile->ending == PROFILE_WHOLE)
        import_mark_truncated(profile, source->delivered);
    profile->is_local_import = options->context && importer != &hearth_importer;
    SCOPED(builder_free) struct builder builder = { profile };
    if (importer != &hearth_importer)
        builder_fact_text(&builder, FACT_IMPORTED_FROM, importer->name);
    builder.failed |= !profile_mask_credentials(profile);
    builder.failed |= !profile_derive_heap(profile) || !profile_set_display_names(profile);
    return builder_check(&builder, err);
}

static struct profile *load(struct source input, const struct load_options *options,
                            struct error *err)
{
    static const struct load_options defaults;
    options = options ? options : &defaults;
    SCOPED(source_free) struct source source = input;
    source.inflation_limit =
        options->inflation_limit ? options->inflation_limit : SOURCE_DEFAULT_LIMIT;
    source.progress = options->progress;
    source.only_states = options->only_states;
    struct profile *profile = profile_new();
    unsigned oom_before = oom_thread_count();
    bool loaded = profile && read_source(&source, profile, options, err);
    if (!profile || oom_thread_count() != oom_before)
        error_no_memory(err);
    else if (loaded)
        return profile;
    profile_free(profile);
    return NULL;
}

struct profile *profile_load_fd(int fd, const struct load_options *options, struct error *err)
{
    return load((struct source){ .fd = fd }, options, err);
}

struct profile *profile_load_memory(const void *bytes, size_t size,
                                    const struct load_options *options, struct error *err)
{
    return load((struct source){ .fd = -1, .memory = bytes, .size = size }, options, err);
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

struct profile *profile_load(const char *path, const struct load_options *options,
                             struct error *err)
{
    bool piped = strcmp(path, "-") == 0;
    SCOPED(close_fd)
    int fd = piped ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                   : open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    struct profile *profile = check_input(fd, err) ? profile_load_fd(fd, options, err) : NULL;
    if (!profile)
        error_prefix(err, "%s", piped ? "standard input" : path);
    return profile;
}
