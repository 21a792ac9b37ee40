#include "collector/code/saved_binary.h"

#include "collector/code/binary_search.h"
#include "collector/symbols/naming.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/fs.h>
#include <stdio.h>
#include <sys/ioctl.h>

/* The kernel writes only resolved paths, and one through /proc would lead to a running process. */
static bool is_plain_path(const char *path)
{
    return path[0] == '/' && strncmp(path, "/proc/", 6) != 0 && !strstr(path, "//") &&
           !strstr(path, "/./") && !strstr(path, "/../");
}

static bool is_later(struct statx_timestamp time, int64_t unix_ns)
{
    return time.tv_sec != unix_ns / NS_PER_SECOND ? time.tv_sec > unix_ns / NS_PER_SECOND
                                                  : time.tv_nsec > unix_ns % NS_PER_SECOND;
}

/* A linker deletes its output and makes it anew, which often gives the same inode again. */
static enum saved_binary_result judge_by_inode(const struct elf_file *file,
                                               const struct mapping_record *mapping,
                                               const struct origin *origin)
{
    struct statx info;
    if (statx(file->fd, "", AT_EMPTY_PATH, STATX_INO | STATX_MTIME | STATX_BTIME, &info) != 0 ||
        info.stx_ino != mapping->inode)
        return SAVED_UNPROVEN;
    long generation = 0;
    bool has_generation =
        mapping->generation && ioctl(file->fd, FS_IOC_GETVERSION, &generation) == 0;
    if (has_generation && (uint32_t)generation != (uint32_t)mapping->generation)
        return SAVED_OTHER_BUILD;
    int64_t ended = origin->ended_unix_ns;
    if (ended && (is_later(info.stx_mtime, ended) ||
                  (info.stx_mask & STATX_BTIME && is_later(info.stx_btime, ended))))
        return SAVED_OTHER_BUILD;
    return has_generation || (ended && origin->is_this_system) ? SAVED_PROVEN : SAVED_TRUSTED;
}

static enum saved_binary_result open_without_id(struct elf_file *file,
                                                const struct mapping_record *mapping,
                                                const struct origin *origin, const char *symfs)
{
    enum saved_binary_result result = elf_file_open(file, file_view_open(NULL, mapping->path))
                                          ? judge_by_inode(file, mapping, origin)
                                          : SAVED_ABSENT;
    if (result == SAVED_PROVEN || (result == SAVED_TRUSTED && !symfs))
        return result;
    struct stat in_place = file->opened_as;
    elf_file_close(file);
    char path[2 * PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", symfs ? symfs : "", mapping->path);
    if (!symfs || !elf_file_open(file, file_view_open(NULL, path)))
        return result == SAVED_TRUSTED ? open_without_id(file, mapping, origin, NULL) : result;
    if (result != SAVED_OTHER_BUILD || in_place.st_dev != file->opened_as.st_dev ||
        in_place.st_ino != file->opened_as.st_ino)
        return SAVED_TRUSTED;
    elf_file_close(file);
    return result;
}

static enum saved_binary_result open_vdso(struct elf_file *file,
                                          const struct mapping_record *mapping,
                                          const struct origin *origin,
                                          const struct search_paths *paths)
{
    /* perf lists one build ID under this name, that of the 64-bit one where there are both. */
    struct build_id id = origin_build_id(origin, mapping);
    bool is_64_bit = mapping->start > UINT32_MAX;
    if (is_64_bit && open_own_vdso(file) &&
        (id.size ? build_id_equal(&id, &file->build_id) : origin->is_this_system))
        return SAVED_PROVEN;
    elf_file_close(file);
    if (find_binary(file, &(struct debug_search){ paths, NULL, mapping->path }, &id) &&
        is_64_bit == (file->word_size == 8))
        return SAVED_PROVEN;
    elf_file_close(file);
    return SAVED_ABSENT;
}

enum saved_binary_result open_saved_binary(struct elf_file *file,
                                           const struct mapping_record *mapping,
                                           const struct origin *origin,
                                           const struct search_paths *paths)
{
    if (!origin->opens_files)
        return SAVED_NOT_SOUGHT;
    if (strcmp(mapping->path, "[vdso]") == 0)
        return open_vdso(file, mapping, origin, paths);
    if (!is_plain_path(mapping->path))
        return SAVED_ABSENT;
    struct build_id id = origin_build_id(origin, mapping);
    if (!id.size)
        return open_without_id(file, mapping, origin, paths->symfs);
    if (find_binary(file, &(struct debug_search){ paths, NULL, mapping->path }, &id))
        return SAVED_PROVEN;
    return access(mapping->path, R_OK) == 0 ? SAVED_OTHER_BUILD : SAVED_ABSENT;
}

void notice_saved_binary(struct builder *builder, module_id module, enum saved_binary_result result)
{
    static const char remedy[] =
        "Give a copy of the binary that ran with --symfs or --debug-dir, unpack `perf archive`'s "
        "file into ~/.debug, or run `hearth import` where the recording was made.";
    static const char record_ids[] = "Record with `perf record --buildid-mmap`, or give the "
                                     "recording machine's files with --symfs.";
    if (result == SAVED_ABSENT)
        notice_module_fault(builder, module, "it is not on this machine, or cannot be read",
                            remedy);
    else if (result == SAVED_OTHER_BUILD)
        notice_module_fault(builder, module, "the file there now is not the one that ran", remedy);
    else if (result == SAVED_UNPROVEN)
        notice_module_fault(builder, module,
                            "the recording has no build ID for it, and nothing else shows that the "
                            "file there now is the one that ran",
                            record_ids);
    else if (result == SAVED_TRUSTED)
        builder_notice(builder, "unproven_binaries",
                       "The recording lacks the build IDs of some binaries, so they were taken by "
                       "inode or from --symfs. Their names are wrong if they have been rebuilt.",
                       "Record with `perf record --buildid-mmap`.");
}
