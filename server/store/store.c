/* Opening a store: FOLDER/catalogue.db and FOLDER/profiles/. */
#include "core/base/buffer.h"
#include "server/base/spool.h"
#include "server/store/parts.h"
#include "server/store/schema.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#define CATALOGUE_NAME "catalogue.db"
#define PROFILES_NAME "profiles"

/* SQLite would make its file readable by all, and gives its journal the same rights. */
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
    if (options->creates && mkdir(options->folder, 0700) != 0 && errno != EEXIST)
        return error_errno(err, "cannot make the folder");
    SCOPED(close_fd) int folder = open(options->folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0)
        return error_errno(err, "cannot open the folder");
    if (!options->creates && faccessat(folder, CATALOGUE_NAME, F_OK, 0) != 0)
        return error_set(err, ENOENT, "there is none there; check the folder's name");
    if (!create_parts(folder, err))
        return false;
    store->files.folder = openat(folder, PROFILES_NAME, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (store->files.folder < 0)
        return error_errno(err, "cannot open its folder " PROFILES_NAME);
    if (options->only_tokens || flock(store->files.folder, LOCK_EX | LOCK_NB) == 0)
        return true;
    return errno == EWOULDBLOCK
               ? error_set(err, EBUSY,
                           "another server has it; stop that one, or choose another folder")
               : error_errno(err, "cannot lock it");
}

static bool open_parts(struct store *store, const struct store_options *options, struct error *err)
{
    SCOPED(buffer_free) struct buffer path = { 0 };
    if (options->folder) {
        /* SQLite may take a path that begins with "file:" for a URI. */
        buffer_printf(&path, "%s%s/" CATALOGUE_NAME, options->folder[0] == '/' ? "" : "./",
                      options->folder);
        if (!buffer_text(&path)[0])
            return error_no_memory(err);
        if (!open_folder(store, options, err))
            return false;
    }
    store->database = database_open(options->folder ? buffer_text(&path) : NULL, err);
    if (!store->database || !schema_upgrade(store->database, err))
        return false;
    database_reserve_room(store->database);
    return options->only_tokens || clear_loose_files(store, err);
}

struct store *store_open(const struct store_options *options, struct error *err)
{
    struct store *store = malloc(sizeof *store);
    if (!store) {
        error_no_memory(err);
        return NULL;
    }
    *store = (struct store){ NULL, FILES_EMPTY, options->folder != NULL, options->quota_bytes };
    if (open_parts(store, options, err))
        return store;
    if (options->folder)
        error_prefix(err, "the store %s", options->folder);
    store_close(store);
    return NULL;
}

void store_close(struct store *store)
{
    if (!store)
        return;
    database_close(store->database);
    files_close(&store->files);
    free(store);
}

void store_release(struct store **store)
{
    store_close(*store);
}

int store_spool(struct store *store, struct error *err)
{
    int fd = openat(store->files.folder, ".", O_TMPFILE | O_RDWR | O_EXCL | O_CLOEXEC, 0600);
    return fd >= 0 ? fd : spool_open(err);
}

bool store_is_lasting(const struct store *store)
{
    return store->is_lasting;
}
