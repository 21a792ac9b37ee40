#include "collector/runtimes/reader/script_files.h"

#include <string.h>

enum { MAX_ORIGINS = 256, MAX_RECENTLY_NAMED = 1 << 16 };

/* The process may have dropped rights since its view was last read, or have gained some since the
 * path was read, by running a setuid program. So it has root's only if both views say so. */
static const struct file_view *current_view(const struct runtime_process *process)
{
    const struct file_view *before = process->view;
    const struct file_view *now = host_file_view(process->host, process->tid);
    now = now ? now : host_file_view(process->host, process->pid);
    struct process_info info;
    if (!now || !before || !host_process_info(process->host, process->pid, &info) ||
        info.start_ticks != process->start_ticks)
        return NULL;
    if (before->uid == 0 || before->uid == now->uid)
        return now;
    return process->view_is_own ? before : NULL;
}

/* Returns false if the process has exited. */
static bool find_folders(const struct runtime_process *process, const char *path,
                         struct buffer *folders)
{
    SCOPED(buffer_free) struct buffer text = { 0 };
    if (!host_read_text(process->host, process->tid, PROCESS_WORKING_FOLDER, &text) &&
        !host_read_text(process->host, process->pid, PROCESS_WORKING_FOLDER, &text))
        return false;
    if (path[0] == '/')
        return true;
    const char *folder = buffer_text(&text);
    buffer_add(folders, folder, strlen(folder) + 1);
    if (process->runtime->source_folders)
        process->runtime->source_folders(process, folder, folders);
    return true;
}

static bool same_origin(const struct script_origin *a, const struct script_origin *b)
{
    return a->view == b->view && a->is_public_only == b->is_public_only &&
           a->runtime == b->runtime && a->folders.size == b->folders.size &&
           (!a->folders.size || memcmp(a->folders.data, b->folders.data, a->folders.size) == 0);
}

static bool has_view(const script_origins *origins, const struct file_view *view)
{
    vec_each(origin, origins)
        if (origin->view == view)
            return true;
    return false;
}

static bool add_origin(script_origins *origins, const char *path,
                       const struct runtime_process *process)
{
    SCOPED(buffer_free) struct buffer folders = { 0 };
    struct script_origin origin = { .view = current_view(process),
                                    .runtime = process->runtime,
                                    .born = process->born };
    bool has_exited = !find_folders(process, path, &folders);
    if (has_exited && !origin.view && process->view_is_own) {
        origin.view = process->view;
        origin.is_public_only = origin.view->uid == 0;
    }
    /* One of many short processes must not cost the others their source. */
    if (has_exited && has_view(origins, origin.view))
        return true;
    origin.folders = folders;
    vec_each(known, origins) {
        if (same_origin(known, &origin)) {
            known->born = MIN(known->born, origin.born);
            return true;
        }
    }
    if (origins->count == MAX_ORIGINS) {
        origins->items[0].view = NULL;
        return true;
    }
    if (folders.failed || !vec_push(origins, origin))
        return false;
    folders = (struct buffer){ 0 };
    return true;
}

bool script_files_add(struct script_files *files, string_id file, const char *path,
                      const struct runtime_process *process)
{
    if (!file || !process->view)
        return true;
    uint64_t key = hash_mix(hash_mix(pair_key(file, process->pid), (uint64_t)process->born),
                            (uintptr_t)process->view);
    if (map_get(&files->recently_named, key) != MAP_ABSENT)
        return true;
    if (files->recently_named.count == MAX_RECENTLY_NAMED)
        map_free(&files->recently_named);
    uint32_t index = map_get(&files->origins_by_file, file);
    if (index == MAP_ABSENT) {
        index = (uint32_t)files->origins.count;
        if (!vec_push(&files->origins, (script_origins){ 0 }) ||
            !map_put(&files->origins_by_file, file, index))
            return false;
    }
    return add_origin(&files->origins.items[index], path, process) &&
           map_put(&files->recently_named, key, 0);
}

const script_origins *script_files_origins(const struct script_files *files, string_id file)
{
    uint32_t index = map_get(&files->origins_by_file, file);
    return index == MAP_ABSENT ? NULL : &files->origins.items[index];
}

void script_files_free(struct script_files *files)
{
    vec_each(origins, &files->origins) {
        vec_each(origin, origins)
            buffer_free(&origin->folders);
        vec_free(origins);
    }
    vec_free(&files->origins);
    map_free(&files->origins_by_file);
    map_free(&files->recently_named);
    map_free(&files->top_level);
}
