#include "collector/host/saved_host.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/fs.h>
#include <stdio.h>
#include <sys/ioctl.h>

/* The file is open after the first two. */
enum match {
    MATCH_VERIFIED,
    MATCH_LIKELY,
    MATCH_MISSING,
    MATCH_OTHER_BUILD,
    MATCH_UNVERIFIABLE,
};

static uint64_t key_of(const char *path)
{
    return hash_bytes(path, strlen(path));
}

bool saved_host_add_build_id(struct saved_host *saved, const char *path, struct build_id id)
{
    uint32_t index = map_get(&saved->id_by_path, key_of(path));
    if (index == MAP_ABSENT)
        return vec_push(&saved->ids, id) &&
               map_put(&saved->id_by_path, key_of(path), (uint32_t)saved->ids.count - 1);
    if (!build_id_equal(&saved->ids.items[index], &id))
        saved->ids.items[index].size = 0;
    return true;
}

/* Returns the mapping's own build ID, or else the one listed for its path. It may be empty. */
static struct build_id build_id_of(const struct saved_host *saved, const char *path,
                                   struct build_id own)
{
    uint32_t index = map_get(&saved->id_by_path, key_of(path));
    return own.size || index == MAP_ABSENT ? own : saved->ids.items[index];
}

/* Anyone can put a file or a link in /tmp under the name that the process used. */
static int open_trusted(const struct saved_host *saved, const char *root, const char *name)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s%s", root, name);
    SCOPED(close_fd) int fd = file_view_open(NULL, path);
    struct stat named, opened;
    bool trusted =
        fd >= 0 && fstat(fd, &opened) == 0 && lstat(path, &named) == 0 &&
        named.st_dev == opened.st_dev && named.st_ino == opened.st_ino &&
        (opened.st_uid == 0 || opened.st_uid == geteuid() || opened.st_uid == saved->owner);
    return trusted ? take_fd(&fd) : -1;
}

static struct perf_map_file open_perf_map(struct host *host, const struct file_view *view,
                                          const char *path, uid_t first_uid)
{
    (void)view, (void)first_uid;
    const struct saved_host *saved = (struct saved_host *)host;
    int fd = host->paths->symfs ? open_trusted(saved, host->paths->symfs, path) : -1;
    return (struct perf_map_file){ .fd = fd >= 0 ? fd : open_trusted(saved, "", path) };
}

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

/* A linker deletes its output and creates it again, which often reuses the inode. */
static enum match match_by_inode(const struct saved_host *saved,
                                 const struct mapping_record *mapping, const struct elf_file *file)
{
    struct statx info;
    if (statx(file->fd, "", AT_EMPTY_PATH, STATX_INO | STATX_MTIME | STATX_BTIME, &info) != 0 ||
        info.stx_ino != mapping->inode)
        return MATCH_UNVERIFIABLE;
    long generation = 0;
    bool has_generation =
        mapping->generation && ioctl(file->fd, FS_IOC_GETVERSION, &generation) == 0;
    if (has_generation && (uint32_t)generation != (uint32_t)mapping->generation)
        return MATCH_OTHER_BUILD;
    int64_t ended = saved->ended_unix_ns;
    if (ended && (is_later(info.stx_mtime, ended) ||
                  (info.stx_mask & STATX_BTIME && is_later(info.stx_btime, ended))))
        return MATCH_OTHER_BUILD;
    return has_generation || (ended && saved->is_this_system) ? MATCH_VERIFIED : MATCH_LIKELY;
}

/* The file at the path is used only if its inode shows that it is the one that ran. A copy under
 * --symfs is taken on the user's word. */
static enum match open_without_id(const struct saved_host *saved,
                                  const struct mapping_record *mapping, const char *symfs,
                                  struct elf_file *file)
{
    enum match match = elf_file_open(file, file_view_open(NULL, mapping->path))
                           ? match_by_inode(saved, mapping, file)
                           : MATCH_MISSING;
    if (match == MATCH_VERIFIED || (match == MATCH_LIKELY && !symfs))
        return match;
    struct stat in_place = file->opened_as;
    elf_file_close(file);
    char path[2 * PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", symfs ? symfs : "", mapping->path);
    if (!symfs || !elf_file_open(file, file_view_open(NULL, path)))
        return match == MATCH_LIKELY ? open_without_id(saved, mapping, NULL, file) : match;
    if (match != MATCH_OTHER_BUILD || in_place.st_dev != file->opened_as.st_dev ||
        in_place.st_ino != file->opened_as.st_ino)
        return MATCH_LIKELY;
    elf_file_close(file);
    return match;
}

/* perf lists one build ID under this name, that of the 64-bit vDSO where there are both. */
static enum match open_vdso(const struct saved_host *saved, const struct debug_search *search,
                            const struct build_id *id, bool is_64_bit, struct elf_file *file)
{
    if (is_64_bit && elf_file_open_own_vdso(file) &&
        (id->size ? build_id_equal(id, &file->build_id) : saved->is_this_system))
        return MATCH_VERIFIED;
    elf_file_close(file);
    if (find_binary(file, search, id) && is_64_bit == (file->word_size == 8))
        return MATCH_VERIFIED;
    elf_file_close(file);
    return MATCH_MISSING;
}

static enum match find_file(const struct saved_host *saved, const struct mapping_record *mapping,
                            const struct build_id *id, struct elf_file *file)
{
    struct debug_search search = { saved->host.paths, NULL, mapping->path };
    if (strcmp(mapping->path, "[vdso]") == 0)
        return open_vdso(saved, &search, id, mapping->start > UINT32_MAX, file);
    if (!is_plain_path(mapping->path))
        return MATCH_MISSING;
    if (!id->size)
        return open_without_id(saved, mapping, search.paths->symfs, file);
    if (find_binary(file, &search, id))
        return MATCH_VERIFIED;
    return access(mapping->path, R_OK) == 0 ? MATCH_OTHER_BUILD : MATCH_MISSING;
}

static struct binary_result describe_binary(struct host *host, const struct mapped_binary *binary,
                                            struct elf_file *file, struct builder *builder)
{
    (void)file, (void)builder;
    const struct mapping_record *mapping = &binary->mapping;
    return (struct binary_result){ .build_id = build_id_of((struct saved_host *)host, mapping->path,
                                                           mapping->build_id) };
}

static struct binary_result open_binary(struct host *host, const struct mapped_binary *binary,
                                        struct elf_file *file, struct builder *builder)
{
    enum { MAX_MISSING_LISTED = 10 };
    struct saved_host *saved = (struct saved_host *)host;
    struct binary_result result = describe_binary(host, binary, file, builder);
    result.advice =
        "Give a copy of the binary that ran with --symfs or --debug-dir, unpack `perf archive`'s "
        "file into ~/.debug, or run `hearth import` where the recording was made.";
    switch (find_file(saved, &binary->mapping, &result.build_id, file)) {
    case MATCH_VERIFIED:
        break;
    case MATCH_LIKELY:
        builder_notice(builder, "unproven_binaries",
                       "The recording lacks the build IDs of some binaries, so they were taken by "
                       "inode or from --symfs. Their names are wrong if they have been rebuilt.",
                       "Record with `perf record --buildid-mmap`.");
        break;
    case MATCH_MISSING:
        if (saved->missing_binaries++ < MAX_MISSING_LISTED)
            result.problem = "it is not on this machine, or cannot be read";
        break;
    case MATCH_OTHER_BUILD:
        result.problem = "the file there now is not the one that ran";
        break;
    case MATCH_UNVERIFIABLE:
        result.problem = "the recording has no build ID for it, and nothing else shows that the "
                         "file there now is the one that ran";
        result.advice = "Record with `perf record --buildid-mmap`, or give the recording machine's "
                        "files with --symfs.";
        break;
    }
    if (file->elf)
        result.build_id = file->build_id;
    return result;
}

static void load_kernel_symbols(struct host *host, struct kernel_symbols *symbols,
                                struct builder *builder)
{
    struct saved_host *saved = (struct saved_host *)host;
    saved->kernel.build_id = build_id_of(saved, KERNEL_PATH, saved->kernel.build_id);
    saved_kernel_load(&saved->kernel, host->paths, saved->is_this_system, symbols, builder);
}

static struct kernel_place
find_kernel_address(struct host *host, const struct kernel_symbols *symbols, uint64_t address)
{
    return saved_kernel_place(&((struct saved_host *)host)->kernel, symbols, address);
}

static void add_kernel_record(struct host *host, const struct record *record)
{
    saved_kernel_add(&((struct saved_host *)host)->kernel, record);
}

static const char perf_map_advice[] =
    "Have the runtime write that file, and open the recording where it is, or put it in tmp/ under "
    "--symfs. It must belong to you, root or the recording's owner. For a jitdump, run `perf "
    "inject --jit` first.";

static const struct host_ops ops_with_files = {
    .open_perf_map = open_perf_map,
    .perf_map_advice = perf_map_advice,
    .open_binary = open_binary,
    .load_kernel_symbols = load_kernel_symbols,
    .find_kernel_address = find_kernel_address,
    .add_kernel_record = add_kernel_record,
};

static const struct host_ops ops_without_files = {
    .perf_map_advice = perf_map_advice,
    .open_binary = describe_binary,
    .find_kernel_address = find_kernel_address,
    .add_kernel_record = add_kernel_record,
};

void saved_host_init(struct saved_host *saved, const struct search_paths *paths)
{
    static const struct search_paths nowhere;
    *saved = (struct saved_host){ .host = { &ops_without_files, &nowhere } };
    if (paths)
        saved->host = (struct host){ &ops_with_files, paths };
}

void saved_host_free(struct saved_host *saved)
{
    map_free(&saved->id_by_path);
    vec_free(&saved->ids);
    saved_kernel_free(&saved->kernel);
}

bool saved_host_opens_files(const struct saved_host *saved)
{
    return saved->host.ops == &ops_with_files;
}
