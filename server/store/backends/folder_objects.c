/* Objects as files, whose keys are their paths in the store's folder. */
#include "server/store/objects.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/sendfile.h>
#include <sys/stat.h>

struct folder_objects {
    struct objects objects;
    int root;
};

static int root_of(struct objects *objects)
{
    return ((struct folder_objects *)objects)->root;
}

static void close_folder(struct objects *objects)
{
    close(root_of(objects));
    free(objects);
}

/* Opens the folder that a key, or a folder's name, begins with. */
static int open_folder_of(struct objects *objects, const char *key, bool creates)
{
    struct object_key name;
    snprintf(name.text, sizeof name.text, "%.*s", (int)strcspn(key, "/"), key);
    int root = root_of(objects), flags = O_RDONLY | O_DIRECTORY | O_CLOEXEC;
    int folder = openat(root, name.text, flags);
    if (folder >= 0 || errno != ENOENT || !creates)
        return folder;
    if ((mkdirat(root, name.text, 0700) != 0 && errno != EEXIST) || fsync(root) != 0)
        return -1;
    return openat(root, name.text, flags);
}

static bool copy_bytes(int to, int from, int64_t size)
{
    for (off_t at = 0; at < size;) {
        ssize_t sent = TEMP_FAILURE_RETRY(sendfile(to, from, &at, (size_t)(size - at)));
        if (sent == 0)
            errno = EIO;
        if (sent <= 0)
            return false;
    }
    return true;
}

static bool put_file(struct objects *objects, const char *key, int fd, int64_t size,
                     struct error *err)
{
    SCOPED(close_fd) int folder = open_folder_of(objects, key, true);
    SCOPED(close_fd) int copy = -1;
    if (folder >= 0)
        copy = openat(root_of(objects), key, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (copy >= 0 && copy_bytes(copy, fd, size) && fsync(copy) == 0 && fsync(folder) == 0)
        return true;
    if (errno == ENOSPC || errno == EDQUOT)
        return error_set(err, ENOSPC, "the store's disk is full; free some space on it");
    return error_errno(err, "cannot write the profile to the store");
}

static int open_file(struct objects *objects, const char *key, struct error *err)
{
    int fd = openat(root_of(objects), key, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        error_errno(err, "cannot open the store's file %s", key);
    return fd;
}

static bool remove_file(struct objects *objects, const char *key, struct error *err)
{
    SCOPED(close_fd) int folder = open_folder_of(objects, key, false);
    if (folder < 0 && errno == ENOENT)
        return true;
    if (folder >= 0 && (unlinkat(root_of(objects), key, 0) == 0 || errno == ENOENT) &&
        fsync(folder) == 0)
        return true;
    return error_errno(err, "cannot delete the store's file %s", key);
}

static bool list_entries(DIR *entries, const char *folder, object_list *list, struct error *err)
{
    for (;;) {
        struct stat file;
        errno = 0;
        const struct dirent *entry = readdir(entries);
        if (!entry)
            return !errno || error_errno(err, "cannot list the store's folder %s", folder);
        if (fstatat(dirfd(entries), entry->d_name, &file, 0) != 0) {
            if (errno != ENOENT)
                return error_errno(err, "cannot list the store's folder %s", folder);
        } else if (S_ISREG(file.st_mode) &&
                   !object_list_add(list, folder, entry->d_name, file.st_size, err)) {
            return false;
        }
    }
}

static bool list_files(struct objects *objects, const char *folder, object_list *list,
                       struct error *err)
{
    SCOPED(close_fd) int fd = open_folder_of(objects, folder, false);
    DIR *entries = fd >= 0 ? fdopendir(fd) : NULL;
    if (!entries)
        return errno == ENOENT || error_errno(err, "cannot list the store's folder %s", folder);
    take_fd(&fd);
    bool listed = list_entries(entries, folder, list, err);
    closedir(entries);
    return listed;
}

struct objects *objects_in_folder(int folder, struct error *err)
{
    SCOPED(close_fd) int root = fcntl(folder, F_DUPFD_CLOEXEC, 0);
    if (root < 0) {
        error_errno(err, "cannot open the folder");
        return NULL;
    }
    struct folder_objects *made = malloc(sizeof *made);
    if (!made) {
        error_no_memory(err);
        return NULL;
    }
    *made = (struct folder_objects){ { .close = close_folder,
                                       .put = put_file,
                                       .open = open_file,
                                       .remove = remove_file,
                                       .list = list_files },
                                     take_fd(&root) };
    return &made->objects;
}
