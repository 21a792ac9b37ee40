/* Opens a store and checks its health. A folder store is catalogue.db and the object_folders. */
#include "server/store/store.h"
#include "core/base/buffer.h"
#include "core/base/io.h"
#include "core/base/text.h"
#include "server/store/internal.h"
#include "server/store/loose_objects.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

#define CATALOGUE_NAME "catalogue.db"
#define PROFILES_NAME "profiles"

/* SQLite would make its file readable by all, and returns its journal the same rights. */
static bool create_parts(int folder, struct error *err)
{
    SCOPED(close_fd) int file = openat(folder, CATALOGUE_NAME, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    SCOPED(close_fd) int parent = openat(folder, "..", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (file < 0 || (mkdirat(folder, PROFILES_NAME, 0700) != 0 && errno != EEXIST) ||
        fsync(folder) != 0 || (parent >= 0 && fsync(parent) != 0))
        return error_errno(err, "cannot write there");
    return true;
}

static bool open_folder(struct store *store, const struct store_options *options, struct error *err)
{
    if (options->creates && mkdir(options->location, 0700) != 0 && errno != EEXIST)
        return error_errno(err, "cannot make the folder");
    SCOPED(close_fd) int folder = open(options->location, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0)
        return error_errno(err, "cannot open the folder");
    if (!options->creates && faccessat(folder, CATALOGUE_NAME, F_OK, 0) != 0)
        return error_set(err, ENOENT, "there is none there; check the folder's name");
    if (!create_parts(folder, err))
        return false;
    store->objects = objects_in_folder(folder, err);
    if (!store->objects)
        return false;
    store->profiles_folder = openat(folder, PROFILES_NAME, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (store->profiles_folder < 0)
        return error_errno(err, "cannot open its folder " PROFILES_NAME);
    if (options->only_tokens || flock(store->profiles_folder, LOCK_EX | LOCK_NB) == 0)
        return true;
    return errno == EWOULDBLOCK
               ? error_set(err, EBUSY,
                           "another server has it; stop that one, or choose another folder")
               : error_errno(err, "cannot lock it");
}

static bool open_parts(struct store *store, const struct store_options *options, struct error *err)
{
    SCOPED(buffer_free) struct buffer path = { 0 };
    if (options->location) {
        /* SQLite may take a path that begins with "file:" for a URI. */
        buffer_printf(&path, "%s%s/" CATALOGUE_NAME, options->location[0] == '/' ? "" : "./",
                      options->location);
        if (!buffer_text(&path)[0])
            return error_no_memory(err);
        if (!open_folder(store, options, err))
            return false;
    }
    if (!options->location)
        store->objects = objects_in_temporary_files(err);
    if (!store->objects)
        return false;
    store->database = database_open_sqlite(options->location ? buffer_text(&path) : NULL, err);
    if (!store->database ||
        !database_migrate(store->database, migrations, migration_count, true, err))
        return false;
    /* No other process is writing, so whatever is loose was left by a crash. A failure leaves it
     * for a later sweep. */
    bool is_done = options->only_tokens || !options->location;
    while (!is_done && store_sweep(store, INT64_MAX, &is_done, &(struct error){ 0 }))
        continue;
    return true;
}

bool is_database_url(const char *location)
{
    return location &&
           (starts_with(location, "postgres://") || starts_with(location, "postgresql://"));
}

struct store *store_open(const struct store_options *options, struct error *err)
{
    struct store *store = malloc(sizeof *store);
    if (!store) {
        error_no_memory(err);
        return NULL;
    }
    *store = (struct store){ .profiles_folder = -1,
                             .is_persistent = options->location != NULL,
                             .quota_bytes = options->quota_bytes };
    bool is_shared = is_database_url(options->location);
    if (is_shared ? open_shared(store, options, err) : open_parts(store, options, err))
        return store;
    if (options->location && !is_shared)
        error_prefix(err, "the store %s", options->location);
    store_close(store);
    return NULL;
}

void store_close(struct store *store)
{
    if (!store)
        return;
    database_close(store->database);
    objects_close(store->objects);
    close_fd(&store->profiles_folder);
    free(store);
}

void store_release(struct store **store)
{
    store_close(*store);
}

int store_temp_file(struct store *store, struct error *err)
{
    int fd = openat(store->profiles_folder, ".", O_TMPFILE | O_RDWR | O_EXCL | O_CLOEXEC, 0600);
    if (fd < 0)
        fd = temp_file_open(TEMP_ON_DISK_OR_IN_MEMORY);
    if (fd < 0)
        error_errno(err, "cannot create a temporary file");
    return fd;
}

bool store_is_persistent(const struct store *store)
{
    return store->is_persistent;
}

bool store_is_shared(const struct store *store)
{
    return database_is_shared(store->database);
}

struct database *store_database(struct store *store)
{
    return store->database;
}

struct objects *store_objects(struct store *store)
{
    return store->objects;
}

static bool check_folder(int folder, struct error *err)
{
    struct stat status;
    if (fstat(folder, &status) != 0 || status.st_nlink == 0)
        return error_set(err, EIO,
                         "the store's folder of profiles is gone; restore it and restart");
    SCOPED(close_fd) int probe = openat(folder, ".", O_TMPFILE | O_WRONLY | O_CLOEXEC, 0600);
    bool lacks_tmpfile = probe < 0 && errno == EOPNOTSUPP;
    return (lacks_tmpfile ? faccessat(folder, ".", W_OK, 0) == 0
                          : probe >= 0 && write_all(probe, "", 1)) ||
           error_errno(err, "cannot write to the store's folder of profiles");
}

bool store_check_health(struct store *store, struct error *err)
{
    if (!database_check_health(store->database, migration_count, err))
        return false;
    if (store_is_shared(store))
        return check_shared_objects(store, err);
    return !store->is_persistent || check_folder(store->profiles_folder, err);
}

int64_t store_free_disk(const struct store *store)
{
    struct statvfs disk;
    return fstatvfs(store->profiles_folder, &disk) == 0 ? (int64_t)(disk.f_bavail * disk.f_frsize)
                                                        : -1;
}
