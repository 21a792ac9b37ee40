#include "collector/cache/cache_folder.h"

#include "core/base/io.h"
#include "core/base/map.h"
#include "core/base/text.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>

/* Other users may read it, since root's command may run as one of them. */
static int open_own_folder(const char *path)
{
    bool is_new = mkdir(path, 0755) == 0;
    SCOPED(close_fd) int fd = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    struct stat info;
    if (fd < 0 || (is_new && fchmod(fd, 0755) != 0) || fstat(fd, &info) != 0)
        return -1;
    errno = EPERM;
    return info.st_uid == geteuid() && !(info.st_mode & (S_IWGRP | S_IWOTH)) ? take_fd(&fd) : -1;
}

static int open_usual_folder(char path[PATH_MAX], enum cache_need need)
{
    const char *cache = getenv("XDG_CACHE_HOME"), *home = getenv("HOME");
    char parent[PATH_MAX - sizeof "/hearth"] = "/var/cache";
    if (geteuid() != 0 && cache && cache[0] == '/')
        snprintf(parent, sizeof parent, "%s", cache);
    else if (geteuid() != 0)
        snprintf(parent, sizeof parent, "%s/.cache",
                 home && home[0] == '/' ? home : "/nonexistent");
    mkdir(parent, geteuid() == 0 ? 0755 : 0700);
    snprintf(path, PATH_MAX, "%s/hearth", parent);
    int fd = open_own_folder(path);
    if (fd >= 0 && faccessat(fd, ".", W_OK, AT_EACCESS) == 0)
        return fd;
    close_fd(&fd);
    if (need != CACHE_REQUIRED)
        return -1;
    snprintf(path, PATH_MAX, "%s/hearth-cache-%u", temp_folder(), geteuid());
    return open_own_folder(path);
}

/* Root's programs load a library by this path, so no one else may be able to change where it leads.
 */
static bool has_safe_parents(const char *path)
{
    char parent[PATH_MAX];
    snprintf(parent, sizeof parent, "%s", path);
    for (char *slash; geteuid() == 0 && (slash = strrchr(parent, '/'));) {
        struct stat info;
        *slash = '\0';
        errno = EPERM;
        if (stat(parent[0] ? parent : "/", &info) != 0 || info.st_uid != 0 ||
            ((info.st_mode & (S_IWGRP | S_IWOTH)) && !(info.st_mode & S_ISVTX)))
            return false;
    }
    return true;
}

int cache_folder_open(struct buffer *path, enum cache_need need, struct error *err)
{
    /* With file capabilities, hearth knows more than its user may read or change. */
    if (need == CACHE_IF_CONVENIENT && getauxval(AT_SECURE)) {
        error_set(err, EPERM, "a privileged executable keeps no cache");
        return -1;
    }
    const char *chosen = getenv(CACHE_VARIABLE);
    char given[PATH_MAX], real[PATH_MAX];
    snprintf(given, sizeof given, "%s", chosen ? chosen : "");
    SCOPED(close_fd) int fd = given[0] ? open_own_folder(given) : open_usual_folder(given, need);
    if (fd < 0 || !realpath(given, real) || !has_safe_parents(real)) {
        error_errno(err,
                    "cannot use %s; set " CACHE_VARIABLE " to a folder that only you can write",
                    given);
        return -1;
    }
    buffer_add_text(path, real);
    return take_fd(&fd);
}

bool cache_file_write(int folder, const char *name, mode_t mode, const void *bytes, size_t size)
{
    char partial[NAME_MAX + 1];
    snprintf(partial, sizeof partial, ".partial-%016" PRIx64,
             hash_mix((uint64_t)gettid(), (uint64_t)monotonic_ns()));
    SCOPED(close_fd)
    int fd = openat(folder, partial, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    if (fd >= 0 && fchmod(fd, mode) == 0 && write_all(fd, bytes, size) && fdatasync(fd) == 0 &&
        renameat(folder, partial, folder, name) == 0)
        return true;
    int error = errno;
    unlinkat(folder, partial, 0);
    errno = error;
    return false;
}

uint64_t cache_key_of_boot(void)
{
    SCOPED(buffer_free) struct buffer id = { 0 };
    return read_file(&id, "/proc/sys/kernel/random/boot_id") ? hash_bytes(id.data, id.size) : 0;
}

static int open_if_convenient(void)
{
    SCOPED(buffer_free) struct buffer path = { 0 };
    struct error ignored;
    return cache_folder_open(&path, CACHE_IF_CONVENIENT, &ignored);
}

/* $HEARTH_CACHE may have the user's own files too, so ours are known by a prefix and a key. A
 * partial one is left by a writer that is killed. */
static bool may_delete(const char *name)
{
    static const char *const prefixes[] = { "dwarf-", "btf-", ".partial-" };
    for (size_t i = 0; i < COUNT_OF(prefixes); i++) {
        const char *key = after_prefix(name, prefixes[i]);
        if (key && strspn(key, "0123456789abcdef") == 16)
            return true;
    }
    return false;
}

/* Returns whether it made room, which may not be enough yet. */
static bool delete_oldest_beyond(DIR *listing, off_t room)
{
    char oldest[NAME_MAX + 1] = "";
    time_t oldest_time = 0;
    rewinddir(listing);
    for (const struct dirent *entry; (entry = readdir(listing));) {
        struct stat info;
        if (!may_delete(entry->d_name) ||
            fstatat(dirfd(listing), entry->d_name, &info, AT_SYMLINK_NOFOLLOW) != 0)
            continue;
        room -= info.st_size;
        if (!oldest[0] || info.st_atime < oldest_time) {
            snprintf(oldest, sizeof oldest, "%s", entry->d_name);
            oldest_time = info.st_atime;
        }
    }
    return room < 0 && unlinkat(dirfd(listing), oldest, 0) == 0;
}

/* A write beyond `ulimit -f` would raise a signal. */
static bool may_write(size_t size)
{
    struct rlimit limit;
    return size <= MAX_CACHE_BYTES / 4 && getrlimit(RLIMIT_FSIZE, &limit) == 0 &&
           size <= limit.rlim_cur;
}

void cache_put(const char *name, const void *bytes, size_t size)
{
    SCOPED(close_fd) int folder = may_write(size) ? open_if_convenient() : -1;
    DIR *listing =
        folder >= 0 && cache_file_write(folder, name, 0600, bytes, size) ? fdopendir(folder) : NULL;
    if (!listing)
        return;
    folder = -1;
    while (delete_oldest_beyond(listing, MAX_CACHE_BYTES))
        continue;
    closedir(listing);
}

struct cached_file cache_get(const char *name)
{
    SCOPED(close_fd) int folder = open_if_convenient();
    SCOPED(close_fd)
    int fd = folder < 0 ? -1 : openat(folder, name, O_RDONLY | O_NOFOLLOW | O_CLOEXEC);
    struct stat info;
    if (fd < 0 || fstat(fd, &info) != 0)
        return (struct cached_file){ 0 };
    void *bytes = mmap(NULL, (size_t)info.st_size, PROT_READ | PROT_WRITE, MAP_PRIVATE, fd, 0);
    return bytes == MAP_FAILED ? (struct cached_file){ 0 }
                               : (struct cached_file){ bytes, (size_t)info.st_size };
}

void cached_file_close(struct cached_file *file)
{
    if (file->bytes)
        munmap(file->bytes, file->size);
    *file = (struct cached_file){ 0 };
}
