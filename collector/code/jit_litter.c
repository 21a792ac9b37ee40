#include "collector/code/jit_litter.h"

#include "collector/symbols/jit_file.h"
#include "core/base/io.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>

enum { MOST_FOLDERS = 256, FOLDER_FLAGS = O_PATH | O_DIRECTORY | O_CLOEXEC };

void jit_litter_begin(struct jit_litter *litter, struct jit_setup setup)
{
    *litter = (struct jit_litter){ setup };
    if (!setup.runtimes)
        return;
    jit_litter_note_folder(litter, (uint32_t)getpid());
    DIR *folder = opendir(PERF_MAP_FOLDER);
    for (struct dirent *entry; folder && (entry = readdir(folder));) {
        uint32_t pid = pid_of_perf_map(entry->d_name);
        if (pid && !map_put(&litter->earlier_maps, pid, 0))
            litter->setup.runtimes = 0;
    }
    if (folder)
        closedir(folder);
}

void jit_litter_free(struct jit_litter *litter)
{
    vec_each(folder, &litter->folders)
        close(folder->fd);
    vec_free(&litter->folders);
    vec_free(&litter->ended);
    map_free(&litter->earlier_maps);
}

void jit_litter_note_folder(struct jit_litter *litter, uint32_t tid)
{
    if (!jit_litter_covers(litter, RUNTIME_NODE) || litter->folders.count == MOST_FOLDERS)
        return;
    char path[32];
    snprintf(path, sizeof path, "/proc/%u/cwd", tid);
    SCOPED(close_fd) int fd = open(path, FOLDER_FLAGS);
    struct stat info;
    if (fd < 0 || fstat(fd, &info) != 0)
        return;
    struct litter_folder found = { fd, hash_mix(info.st_dev, info.st_ino) };
    vec_each(folder, &litter->folders)
        if (folder->identity == found.identity)
            return;
    if (vec_push(&litter->folders, found))
        take_fd(&fd);
}

void jit_litter_add(struct jit_litter *litter, const struct jit_process *process)
{
    vec_each(earlier, &litter->ended)
        if (earlier->pid == process->pid && earlier->start_ticks == process->start_ticks)
            *earlier = litter->ended.items[--litter->ended.count];
    /* For one that was too brief to read, the command's options stand in. */
    if (jit_litter_covers(litter, process->runtime) && vec_push(&litter->ended, *process) &&
        !(process->options & OPTIONS_KNOWN))
        vec_last(&litter->ended).options |= litter->setup.command_options;
}

static void remove_if_own(int folder, const char *name, const struct jit_process *process)
{
    struct stat info;
    if (fstatat(folder, name, &info, AT_SYMLINK_NOFOLLOW) == 0 &&
        jit_process_owns(process, &info) && !jit_file_predates(&info, process->born))
        unlinkat(folder, name, 0);
}

static void remove_map(const struct jit_litter *litter, const struct jit_process *process)
{
    char path[32];
    snprintf(path, sizeof path, PERF_MAP_PATH, process->inner_pid);
    int root = process->view ? process->view->root : -1;
    SCOPED(close_fd)
    int folder = root < 0 ? open(PERF_MAP_FOLDER, FOLDER_FLAGS)
                          : openat(root, path_basename(PERF_MAP_FOLDER), FOLDER_FLAGS | O_NOFOLLOW);
    struct stat own, theirs;
    if (folder < 0 || process->options & OPTION_OWN_MAP || fstat(folder, &theirs) != 0)
        return;
    bool shares_folder = stat(PERF_MAP_FOLDER, &own) == 0 && own.st_dev == theirs.st_dev &&
                         own.st_ino == theirs.st_ino;
    if (!shares_folder || map_get(&litter->earlier_maps, process->inner_pid) == MAP_ABSENT)
        remove_if_own(folder, path_basename(path), process);
}

/* Each worker thread has a log of its own, so the names cannot be foreseen. */
static void remove_logs(int folder, const struct jit_process *processes, const struct map *by_pid)
{
    SCOPED(close_fd) int fd = openat(folder, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    DIR *listing = fd < 0 ? NULL : fdopendir(fd);
    if (!listing)
        return;
    take_fd(&fd);
    for (struct dirent *entry; (entry = readdir(listing));) {
        uint32_t index = map_get(by_pid, pid_of_v8_log(entry->d_name));
        if (index != MAP_ABSENT)
            remove_if_own(folder, entry->d_name, &processes[index]);
    }
    closedir(listing);
}

void jit_litter_sweep(struct jit_litter *litter, jit_files_wanted *wanted, void *context)
{
    SCOPED(vec_release) VEC(struct jit_process) loggers = { 0 };
    SCOPED(map_free) struct map logger_by_pid = { 0 };
    size_t kept = 0;
    vec_each(process, &litter->ended) {
        if (wanted(context, process)) {
            litter->ended.items[kept++] = *process;
            continue;
        }
        remove_map(litter, process);
        if (process->runtime == RUNTIME_NODE && !(process->options & OPTION_OWN_LOG) &&
            map_get(&logger_by_pid, process->inner_pid) == MAP_ABSENT &&
            vec_push(&loggers, *process) &&
            !map_put(&logger_by_pid, process->inner_pid, (uint32_t)loggers.count - 1))
            loggers.count--;
    }
    litter->ended.count = kept;
    for (size_t i = 0; loggers.count && i < litter->folders.count; i++)
        remove_logs(litter->folders.items[i].fd, loggers.items, &logger_by_pid);
}
