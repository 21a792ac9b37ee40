/* What can be told of a store before anything is asked of it. */
#include "core/base/io.h"
#include "core/base/text.h"
#include "server/store/parts.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

static bool check_catalogue(struct store *store, struct error *err)
{
    SCOPED(session_end) struct session session = session_to_read(store->database);
    int has_moved = 0;
    session_number(&session, "SELECT max(number) FROM profiles", NULL);
    if (!session_check(&session, err))
        return false;
    sqlite3_file_control(session.connection, "main", SQLITE_FCNTL_HAS_MOVED, &has_moved);
    return !has_moved ||
           error_set(err, EIO,
                     "the store's catalogue was moved or deleted; put it back and restart");
}

static bool check_folder(int folder, struct error *err)
{
    struct stat status;
    if (fstat(folder, &status) != 0 || status.st_nlink == 0)
        return error_set(err, EIO,
                         "the store's folder of profiles is gone; restore it and restart");
    SCOPED(close_fd) int probe = openat(folder, ".", O_TMPFILE | O_WRONLY | O_CLOEXEC, 0600);
    bool has_no_nameless_files = probe < 0 && errno == EOPNOTSUPP;
    return (has_no_nameless_files ? faccessat(folder, ".", W_OK, 0) == 0
                                  : probe >= 0 && write_all(probe, "", 1)) ||
           error_errno(err, "cannot write to the store's folder of profiles");
}

bool store_check_health(struct store *store, struct error *err)
{
    return check_catalogue(store, err) &&
           (!store->is_lasting || check_folder(store->files.folder, err));
}

int64_t store_free_disk(const struct store *store)
{
    struct statvfs disk;
    return fstatvfs(store->files.folder, &disk) == 0 ? (int64_t)(disk.f_bavail * disk.f_frsize)
                                                     : -1;
}

static bool may_have_twin(struct store *store, uint64_t upload_bytes)
{
    SCOPED(session_end) struct session session = session_to_read(store->database);
    return store->is_lasting &&
           session_number(&session, "SELECT 1 FROM profiles WHERE ? IN (upload_bytes, bytes)",
                          VALUES(sql_int((int64_t)upload_bytes)));
}

bool store_check_room(struct store *store, uint64_t upload_bytes, struct error *err)
{
    struct store_usage usage;
    if (!store->quota_bytes)
        return true;
    if (!store_usage(store, &usage, err))
        return false;
    return (uint64_t)usage.bytes + upload_bytes <= store->quota_bytes ||
           may_have_twin(store, upload_bytes) ||
           error_set(err, EDQUOT,
                     "the store holds %s of its quota of %s bytes, and this file has %s; delete "
                     "some profiles, or raise --quota",
                     count_text(usage.bytes).text, count_text(usage.quota_bytes).text,
                     count_text((int64_t)upload_bytes).text);
}
