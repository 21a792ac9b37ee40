#include "cli/recording/runtime_setup.h"

#include "cli/base/command.h"
#include "core/base/io.h"

#include <dirent.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

/* Root asks on behalf of an account by the folder's mode alone, and so errs toward "no". */
static bool can_create_in(const char *folder, const struct account *account)
{
    struct stat info;
    if (access(folder, W_OK | X_OK) != 0 || stat(folder, &info) != 0)
        return false;
    if (!account || account->uid == 0)
        return true;
    unsigned shift = info.st_uid == account->uid ? 6 : info.st_gid == account->gid ? 3 : 0;
    return (info.st_mode >> shift & (W_OK | X_OK)) == (W_OK | X_OK);
}

static bool may_come_soon(uint32_t pid)
{
    enum { PIDS_AHEAD = 8192 };
    SCOPED(buffer_free) struct buffer text = { 0 };
    uint32_t limit = read_file(&text, "/proc/sys/kernel/pid_max")
                         ? (uint32_t)strtoul(buffer_text(&text), NULL, 10)
                         : 0;
    return !limit || (pid < limit && (pid + limit - (uint32_t)getpid()) % limit < PIDS_AHEAD);
}

/* The pid of a map that the user could not write over, and that Node might be given; or 0. */
static uint32_t foreign_map_ahead(uid_t user)
{
    uint32_t found = 0;
    DIR *folder = opendir(PERF_MAP_FOLDER);
    for (struct dirent *entry; folder && !found && (entry = readdir(folder));) {
        uint32_t pid = pid_of_perf_map(entry->d_name);
        struct stat info;
        if (pid && fstatat(dirfd(folder), entry->d_name, &info, AT_SYMLINK_NOFOLLOW) == 0 &&
            (info.st_uid != user || !S_ISREG(info.st_mode)) && may_come_soon(pid))
            found = pid;
    }
    if (folder)
        closedir(folder);
    return found;
}

/* V8 aborts if it cannot write its map, and prints its log among the program's own output if it
 * cannot write that in the working folder. */
static void find_node_obstacle(struct runtime_setup *setup, const struct account *account)
{
    char *text = setup->node_obstacle;
    uint32_t pid;
    if (!can_create_in(PERF_MAP_FOLDER, account))
        snprintf(text, sizeof setup->node_obstacle, "it could not write to " PERF_MAP_FOLDER);
    else if (!can_create_in(".", account))
        snprintf(text, sizeof setup->node_obstacle,
                 "it could not write its log in this folder; run it from one that it can write to");
    else if ((pid = foreign_map_ahead(account ? account->uid : geteuid())))
        snprintf(text, sizeof setup->node_obstacle,
                 "it would abort if it got the pid of " PERF_MAP_PATH
                 ", which is not its own; remove that file",
                 pid);
}

static const char *user_value(enum runtime runtime)
{
    const char *value = getenv(runtimes[runtime].variable);
    return value ? value : "";
}

void runtime_setup_choose(struct runtime_setup *setup, char **command,
                          const struct account *account)
{
    SCOPED(buffer_free) struct buffer words = { 0 };
    for (; *command; command++)
        buffer_printf(&words, "%s ", *command);
    buffer_printf(&words, "%s %s", user_value(RUNTIME_NODE), user_value(RUNTIME_JAVA));
    setup->chosen.command_options = runtime_options_in(buffer_text(&words));
    find_node_obstacle(setup, account);
    setup->chosen.runtimes = 1u << RUNTIME_JAVA;
    if (!setup->node_obstacle[0])
        setup->chosen.runtimes |= 1u << RUNTIME_NODE;
    if (!user_value(RUNTIME_PYTHON)[0])
        setup->chosen.runtimes |= 1u << RUNTIME_PYTHON;
}

/* The user's options come last, where they win. */
void runtime_setup_apply(const struct runtime_setup *setup)
{
    for (enum runtime runtime = RUNTIME_NODE; runtime < RUNTIME_COUNT; runtime++) {
        SCOPED(buffer_free) struct buffer value = { 0 };
        const char *own = user_value(runtime);
        buffer_printf(&value, "%s%s%s", runtimes[runtime].setup, own[0] ? " " : "", own);
        if (setup->chosen.runtimes >> runtime & 1 && buffer_text(&value)[0])
            setenv(runtimes[runtime].variable, buffer_text(&value), true);
    }
}

void runtime_setup_say(const struct runtime_setup *setup, const struct profile *profile)
{
    for (enum runtime runtime = RUNTIME_NODE; runtime < RUNTIME_COUNT; runtime++) {
        char key[32];
        snprintf(key, sizeof key, FACT_RUNTIME "%s", runtimes[runtime].name);
        if (!profile_fact(profile, key))
            continue;
        bool is_set = setup->chosen.runtimes >> runtime & 1;
        if (is_set)
            say("set %s so that %s names its code; --no-jit-setup leaves it alone",
                runtimes[runtime].variable, runtimes[runtime].name);
        else if (runtime == RUNTIME_NODE && setup->node_obstacle[0])
            say("did not ask Node to name its code, because %s", setup->node_obstacle);
        if (is_set && runtime == RUNTIME_PYTHON &&
            profile_fact_number(profile, FACT_EXIT_STATUS, 0))
            say("if Python raised RecursionError, use --no-jit-setup: naming its code makes each "
                "call take room on the C stack");
    }
}
