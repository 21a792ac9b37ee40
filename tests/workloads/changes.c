/* changes MODE [ARGUMENT...]: changes its mappings, names or threads while it is profiled. Each
 * stage spins in a function of its own, so a sample's stack tells what its names must be. */
#define _GNU_SOURCE // NOLINT(bugprone-reserved-identifier)
#include "spin.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { STAGE_MS = 80, CROWD = 600 };

static KEEP void before(void)
{
    SPIN_MS(STAGE_MS);
}

static KEEP void after(void)
{
    SPIN_MS(STAGE_MS);
}

/* Prints where the library was. */
static KEEP void call_and_unload(const char *path)
{
    void *library = dlopen(path, RTLD_NOW);
    void (*exported)(int) = library ? dlsym(library, "exported") : NULL;
    if (!exported)
        exit(1);
    printf("%p\n", (void *)exported);
    exported(STAGE_MS / 2);
    dlclose(library);
}

static KEEP void *replace_program(void *command)
{
    before();
    execv(*(char **)command, command);
    exit(1);
}

static KEEP void *work_forever(void *name)
{
    pthread_setname_np(pthread_self(), name);
    puts(name);
    fflush(stdout);
    for (;;)
        after();
}

static void *rest(void *unused)
{
    pause();
    return unused;
}

static pthread_t start_thread(void *(*run)(void *), void *argument)
{
    pthread_t thread;
    pthread_attr_t small;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, 256 << 10);
    if (pthread_create(&thread, &small, run, argument) != 0)
        exit(1);
    return thread;
}

int main(int argc, char **argv)
{
    const char *mode = argc > 1 ? argv[1] : "";
    if (strcmp(mode, "reload") == 0) {
        for (int i = 2; i < argc; i++)
            call_and_unload(argv[i]);
    } else if (strcmp(mode, "chroot") == 0) {
        if (argc < 4 || usleep(200000) != 0 || chroot(argv[2]) != 0)
            return 1;
        call_and_unload(argv[3]);
        usleep(200000);
    } else if (strcmp(mode, "rename") == 0) {
        pthread_setname_np(pthread_self(), "first");
        before();
        pthread_setname_np(pthread_self(), "second");
        after();
    } else if (strcmp(mode, "exec") == 0) {
        replace_program(argv + 2);
    } else if (strcmp(mode, "thread-exec") == 0) {
        pthread_join(start_thread(replace_program, argv + 2), NULL);
    } else if (strcmp(mode, "orphan") == 0) {
        start_thread(work_forever, "orphan");
        pthread_exit(NULL);
    } else if (strcmp(mode, "crowd") == 0) {
        start_thread(work_forever, "oldest");
        for (int i = 0; i < CROWD; i++)
            start_thread(rest, NULL);
        pthread_join(start_thread(work_forever, "newest"), NULL);
    }
    return 0;
}
