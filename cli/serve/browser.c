#include "cli/serve/browser.h"

#include "core/base/buffer.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>

enum { MAX_WORDS = 32 };

static const char *setting(const char *name)
{
    const char *value = getenv(name);
    return value && value[0] ? value : NULL;
}

bool browser_available(void)
{
    return setting("BROWSER") || setting("DISPLAY") || setting("WAYLAND_DISPLAY");
}

/* Returns 0 or an errno value. */
static int spawn_detached(char **argv, pid_t *pid)
{
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    sigset_t none, all;
    sigemptyset(&none);
    sigfillset(&all);
    posix_spawn_file_actions_init(&actions);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setsigdefault(&attributes, &all);
    posix_spawnattr_setflags(&attributes,
                             POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
    int failure = 0;
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO && !failure; fd++)
        failure = posix_spawn_file_actions_addopen(&actions, fd, "/dev/null", O_RDWR, 0);
    if (!failure)
        failure = posix_spawnp(pid, argv[0], &actions, &attributes, argv, environ);
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    return failure;
}

/* A command is a program and its options. The URL replaces %s, or else comes last. */
static int try_command(char *command, const char *url, pid_t *pid)
{
    const char *separators = access(command, X_OK) == 0 ? "" : " \t";
    SCOPED(buffer_free) struct buffer url_word = { 0 };
    char *argv[MAX_WORDS + 2] = { 0 };
    size_t count = 0;
    for (char *word; count < MAX_WORDS && (word = strtok_r(command, separators, &command));) {
        const char *place = url_word.size ? NULL : strstr(word, "%s");
        if (place)
            buffer_printf(&url_word, "%.*s%s%s", (int)(place - word), word, url, place + 2);
        argv[count++] = place ? (char *)buffer_text(&url_word) : word;
    }
    if (!url_word.size)
        argv[count] = (char *)url;
    return url_word.failed ? ENOMEM : count ? spawn_detached(argv, pid) : ENOENT;
}

bool browser_open(const char *url, pid_t *pid, struct error *err)
{
    const char *choices = setting("BROWSER");
    choices = choices ? choices : "xdg-open";
    SCOPED(free_pointer) char *list = strdup(choices);
    int failure = list ? ENOENT : ENOMEM;
    for (char *rest = list; rest && failure;)
        failure = try_command(strsep(&rest, ":"), url, pid);
    return !failure || error_set(err, failure, "cannot start %s: %s", choices, strerror(failure));
}
