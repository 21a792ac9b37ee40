#include "collector/sources/heap/preload_setup.h"

#include "collector/cache/cache_folder.h"
#include "collector/sources/heap/protocol.h"
#include "core/base/embed.h"
#include "core/base/io.h"
#include "core/base/map.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/random.h>
#include <sys/shm.h>
#include <sys/statvfs.h>

EMBED(heap_library, HEARTH_HEAP_LIBRARY);

/* The memory is only reserved. A low rate needs room for bursts that the recorder cannot match. */
enum { USUAL_CHUNKS = 4096, LOW_RATE = 16 << 10 };

static bool holds_library(int folder, const char *name, size_t size)
{
    SCOPED(close_fd) int fd = openat(folder, name, O_RDONLY | O_CLOEXEC | O_NOFOLLOW);
    SCOPED(buffer_free) struct buffer bytes = { 0 };
    return fd >= 0 && read_all(fd, &bytes) && bytes.size == size &&
           memcmp(bytes.data, heap_library, size) == 0;
}

static bool install_library(struct buffer *path, struct error *err)
{
    size_t size = (size_t)(heap_library_end - heap_library);
    SCOPED(close_fd) int folder = cache_folder_open(path, CACHE_REQUIRED, err);
    if (folder < 0)
        return error_prefix(err, "--heap needs a folder for its library");
    struct statvfs mount;
    bool forbids_code = fstatvfs(folder, &mount) == 0 && (mount.f_flag & ST_NOEXEC);
    if (forbids_code || strpbrk(buffer_text(path), " :$"))
        return error_set(err, EINVAL,
                         "--heap cannot load its library from %s, which %s; set " CACHE_VARIABLE
                         " to another folder",
                         buffer_text(path),
                         forbids_code ? "is mounted noexec" : "has a space, : or $ in its path");
    char name[64];
    snprintf(name, sizeof name, "libhearth-heap-%016" PRIx64 ".so", hash_bytes(heap_library, size));
    buffer_printf(path, "/%s", name);
    return holds_library(folder, name, size) ||
           cache_file_write(folder, name, 0644, heap_library, size) ||
           error_errno(err, "cannot write %s; set " CACHE_VARIABLE " to another folder",
                       buffer_text(path));
}

/* A System V segment needs no descriptor, which a program might close, and no file. Linux lets it
 * be attached after its removal, so it goes with the last process, however the recorder ends. */
static bool create_area(struct heap_setup *setup, uid_t user, struct error *err)
{
    size_t size = ((size_t)setup->chunk_count + 1) * HEAP_CHUNK_BYTES;
    int id = shmget(IPC_PRIVATE, size, IPC_CREAT | SHM_NORESERVE | 0600);
    void *memory = id < 0 ? (void *)-1 : shmat(id, NULL, 0);
    struct shmid_ds owner = { .shm_perm = { .uid = user, .gid = getgid(), .mode = 0600 } };
    uint64_t key;
    bool is_ready = memory != (void *)-1 && shmctl(id, IPC_SET, &owner) == 0 &&
                    getrandom(&key, sizeof key, 0) == sizeof key;
    if (!is_ready)
        error_errno(err,
                    "--heap cannot reserve %zu MB of shared memory; check `ulimit -v` and the "
                    "sysctls kernel.shmmax and kernel.shmall",
                    size >> 20);
    shmctl(id, IPC_RMID, NULL);
    setup->area = memory == (void *)-1 ? NULL : memory;
    if (!is_ready)
        return false;
    setup->area->key = key;
    setup->area->rate = setup->rate;
    setup->area->chunk_count = setup->chunk_count;
    setup->area->read_at = (uint64_t)monotonic_ns();
    buffer_printf(&setup->address, HEAP_VARIABLE "=%d:%" PRIu64, id, key);
    return true;
}

bool heap_setup_open(struct heap_setup *setup, uint64_t rate, uid_t user, struct error *err)
{
    setup->rate = rate;
    setup->chunk_count = rate < LOW_RATE ? HEAP_MAX_CHUNKS : USUAL_CHUNKS;
    if (!install_library(&setup->library, err) || !create_area(setup, user, err))
        return false;
    const char *others = getenv("LD_PRELOAD");
    buffer_printf(&setup->preload, "LD_PRELOAD=%s", buffer_text(&setup->library));
    if (others && others[0])
        buffer_printf(&setup->preload, ":%s", others);
    return !(setup->library.failed || setup->preload.failed || setup->address.failed) ||
           error_no_memory(err);
}

void heap_setup_close(struct heap_setup *setup)
{
    if (setup->area) {
        setup->area->state = HEAP_STOPPED;
        shmdt(setup->area);
    }
    buffer_free(&setup->library);
    buffer_free(&setup->preload);
    buffer_free(&setup->address);
    *setup = (struct heap_setup){ 0 };
}
