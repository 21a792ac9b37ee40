/* The objects of a server without a store: files without names, which it holds open. */
#include "core/base/text.h"
#include "server/store/objects.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>

struct temp_file {
    struct listed_object object;
    int fd;
};

struct temporary_objects {
    struct objects objects;
    pthread_mutex_t lock;
    VEC(struct temp_file) files;
};

static void close_all(struct objects *objects)
{
    struct temporary_objects *all = (struct temporary_objects *)objects;
    vec_each(file, &all->files)
        close(file->fd);
    vec_free(&all->files);
    free(all);
}

static bool keep(struct objects *objects, const char *key, int fd, int64_t size, struct error *err)
{
    struct temporary_objects *all = (struct temporary_objects *)objects;
    struct temp_file file = { .object.bytes = size, .fd = fcntl(fd, F_DUPFD_CLOEXEC, 0) };
    if (file.fd < 0)
        return error_errno(err, "cannot keep one more upload; remove some, or serve with --store");
    snprintf(file.object.key.text, sizeof file.object.key.text, "%s", key);
    pthread_mutex_lock(&all->lock);
    bool kept = vec_push(&all->files, file);
    pthread_mutex_unlock(&all->lock);
    if (!kept)
        close(file.fd);
    return kept || error_no_memory(err);
}

/* The caller must hold the lock. */
static struct temp_file *find(struct temporary_objects *all, const char *key)
{
    vec_each(file, &all->files)
        if (strcmp(file->object.key.text, key) == 0)
            return file;
    return NULL;
}

/* Opened anew, since a duplicate would share its position with other readers. */
static int reopen(struct objects *objects, const char *key, struct error *err)
{
    struct temporary_objects *all = (struct temporary_objects *)objects;
    char path[32] = "";
    pthread_mutex_lock(&all->lock);
    const struct temp_file *file = find(all, key);
    if (file)
        snprintf(path, sizeof path, "/proc/self/fd/%d", file->fd);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        error_errno(err, "cannot open the store's file %s", key);
    pthread_mutex_unlock(&all->lock);
    return fd;
}

static bool forget(struct objects *objects, const char *key, struct error *err)
{
    (void)err;
    struct temporary_objects *all = (struct temporary_objects *)objects;
    pthread_mutex_lock(&all->lock);
    struct temp_file *file = find(all, key);
    if (file) {
        close(file->fd);
        *file = all->files.items[--all->files.count];
    }
    pthread_mutex_unlock(&all->lock);
    return true;
}

static bool list_kept(struct objects *objects, const char *folder, object_list *list,
                      struct error *err)
{
    struct temporary_objects *all = (struct temporary_objects *)objects;
    bool listed = true;
    pthread_mutex_lock(&all->lock);
    vec_each(file, &all->files) {
        const char *rest = after_prefix(file->object.key.text, folder);
        if (rest && rest[0] == '/')
            listed &= vec_push(list, file->object);
    }
    pthread_mutex_unlock(&all->lock);
    return listed || error_no_memory(err);
}

struct objects *objects_in_temporary_files(struct error *err)
{
    struct temporary_objects *made = calloc(1, sizeof *made);
    if (!made) {
        error_no_memory(err);
        return NULL;
    }
    made->objects = (struct objects){
        .close = close_all, .put = keep, .open = reopen, .remove = forget, .list = list_kept
    };
    return &made->objects;
}
