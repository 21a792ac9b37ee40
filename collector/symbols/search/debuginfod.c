#include "collector/symbols/search/debuginfod.h"

#include "core/base/io.h"

#include <dlfcn.h>
#include <errno.h>
#include <glob.h>
#include <limits.h>
#include <stdio.h>

typedef int find_function(void *session, const unsigned char *id, int id_size, char **path);
typedef int progress_function(void *session, long done, long total);

struct debuginfod {
    void *session;
    find_function *find[2]; /* by enum download_kind */
    void (*end)(void *session);
    download_progress *progress;
    void *context;
    bool abandoned;
};

#define LIBRARY "libdebuginfod.so.1"

bool debuginfod_servers(struct buffer *urls, struct error *err)
{
    const char *given = getenv("DEBUGINFOD_URLS");
    SCOPED(globfree) glob_t files = { 0 };
    SCOPED(buffer_free) struct buffer text = { 0 };
    if (given)
        buffer_add_text(urls, given);
    else if (glob("/etc/debuginfod/*.urls", 0, NULL, &files) == 0)
        for (size_t i = 0; i < files.gl_pathc; i++)
            if (read_file(&text, "%s", files.gl_pathv[i]))
                buffer_printf(urls, "%s ", buffer_text(&text));
    for (size_t i = 0; i < urls->size; i++)
        urls->data[i] = urls->data[i] == '\n' ? ' ' : urls->data[i];
    while (urls->size && urls->data[urls->size - 1] == ' ')
        urls->size--;
    if (urls->failed)
        return error_no_memory(err);
    if (urls->size)
        return true;
    return error_set(err, EINVAL,
                     "--debuginfod has no server to ask; set DEBUGINFOD_URLS to that of your "
                     "distribution%s",
                     getenv("SUDO_USER") ? ", and keep it with sudo --preserve-env=DEBUGINFOD_URLS"
                                         : "");
}

static int on_progress(void *session, long done, long total)
{
    void *library = dlopen(LIBRARY, RTLD_LAZY | RTLD_NOLOAD);
    void *(*user_data)(void *) = dlsym(library, "debuginfod_get_user_data");
    struct debuginfod *client = user_data(session);
    dlclose(library);
    client->abandoned |= !client->progress(client->context, done, MAX(total, 0));
    return client->abandoned;
}

struct debuginfod *debuginfod_open(const char *urls, download_progress *progress, void *context,
                                   struct error *err)
{
    void *library =
        dlopen(LIBRARY, RTLD_LAZY); /* Never closed: libcurl cannot be unloaded safely. */
    if (!library || !dlsym(library, "debuginfod_get_user_data")) {
        error_set(err, ENOENT,
                  "--debuginfod needs " LIBRARY "; install libdebuginfod1 (Debian, Ubuntu), "
                  "elfutils-debuginfod-client (Fedora) or debuginfod (Arch)");
        return NULL;
    }
    void *(*begin)(void) = dlsym(library, "debuginfod_begin");
    void (*set_user_data)(void *, void *) = dlsym(library, "debuginfod_set_user_data");
    void (*set_progress)(void *, progress_function *) = dlsym(library, "debuginfod_set_progressfn");
    struct debuginfod *client = calloc(1, sizeof *client);
    if (client && setenv("DEBUGINFOD_URLS", urls, 1) == 0)
        client->session = begin();
    if (!client || !client->session) {
        free(client);
        error_no_memory(err);
        return NULL;
    }
    client->find[DOWNLOAD_DEBUG_FILE] = dlsym(library, "debuginfod_find_debuginfo");
    client->find[DOWNLOAD_BINARY] = dlsym(library, "debuginfod_find_executable");
    client->end = dlsym(library, "debuginfod_end");
    client->progress = progress;
    client->context = context;
    set_user_data(client->session, client);
    set_progress(client->session, on_progress);
    return client;
}

void debuginfod_close(struct debuginfod *client)
{
    if (client)
        client->end(client->session);
    free(client);
}

static void remove_if_empty(const char *root, const char *cache, const char *id, const char *name)
{
    char path[PATH_MAX];
    struct stat info;
    snprintf(path, sizeof path, "%s/%s/%s/%s", root ? root : "", cache, id, name);
    if (root && stat(path, &info) == 0 && info.st_size == 0)
        unlink(path);
}

/* The library treats a cancelled download as a miss, and caches a miss as an empty file, which
 * would fail every attempt for the next ten minutes. It does not say which cache it has chosen. */
static void forget_miss(enum download_kind kind, const struct build_id *id)
{
    char text[BUILD_ID_TEXT_SIZE];
    const char *name = kind == DOWNLOAD_BINARY ? "executable" : "debuginfo";
    build_id_text(id, text);
    if (getenv("DEBUGINFOD_CACHE_PATH")) {
        remove_if_empty(getenv("DEBUGINFOD_CACHE_PATH"), ".", text, name);
        return;
    }
    remove_if_empty(getenv("XDG_CACHE_HOME"), "debuginfod_client", text, name);
    remove_if_empty(getenv("HOME"), ".cache/debuginfod_client", text, name);
    remove_if_empty(getenv("HOME"), ".debuginfod_client_cache", text, name);
}

char *debuginfod_fetch(struct debuginfod *client, enum download_kind kind,
                       const struct build_id *id, struct error *err)
{
    char *path = NULL;
    client->abandoned = false;
    int fd = client->find[kind](client->session, id->bytes, id->size, &path);
    SCOPED(elf_file_close) struct elf_file file = { 0 };
    if (elf_file_open(&file, fd) && build_id_equal(&file.build_id, id))
        return path;
    if (fd >= 0) {
        unlink(path); /* or the cache would answer with it from now on */
        free(path);
        error_set(err, EBADMSG, "the server sent a file with another build ID");
    } else if (client->abandoned) {
        forget_miss(kind, id);
        error_set(err, ECANCELED, "the download was abandoned");
    } else if (fd == -ENOENT) {
        error_set(err, ENOENT, "no server has it");
    } else {
        error_set(err, -fd, "the download failed (%s)", strerror(-fd));
    }
    return NULL;
}
