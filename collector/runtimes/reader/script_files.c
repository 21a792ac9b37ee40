#include "collector/runtimes/reader/script_files.h"

#include <string.h>

static struct script_origin origin_of(const struct runtime_process *process)
{
    struct script_origin origin = { .pid = process->pid,
                                    .born = process->born,
                                    .view = process->view,
                                    .runtime = process->runtime };
    SCOPED(buffer_free) struct buffer text = { 0 };
    if (!host_read_text(process->host, process->tid, PROCESS_WORKING_FOLDER, &text))
        return origin;
    const char *folder = buffer_text(&text);
    buffer_add(&origin.folders, folder, strlen(folder) + 1);
    if (process->runtime->source_folders)
        process->runtime->source_folders(process, folder, &origin.folders);
    return origin;
}

static uint32_t find_origin(const struct script_files *files, const struct runtime_process *process)
{
    /* Only the latest few are searched, since a duplicate costs only memory. */
    enum { RECENT = 64 };
    size_t count = files->origins.count;
    for (size_t i = count; i-- > count - MIN(count, (size_t)RECENT);) {
        const struct script_origin *origin = &files->origins.items[i];
        if (origin->pid == process->pid && origin->born == process->born &&
            origin->view == process->view)
            return (uint32_t)i;
    }
    return MAP_ABSENT;
}

bool script_files_add(struct script_files *files, string_id file,
                      const struct runtime_process *process)
{
    if (!file || !process->view || map_get(&files->origin_by_file, file) != MAP_ABSENT)
        return true;
    uint32_t index = find_origin(files, process);
    if (index == MAP_ABSENT) {
        index = (uint32_t)files->origins.count;
        if (!vec_reserve(&files->origins, index + 1))
            return false;
        files->origins.items[files->origins.count++] = origin_of(process);
    }
    return map_put(&files->origin_by_file, file, index);
}

const struct script_origin *script_files_origin(const struct script_files *files, string_id file)
{
    uint32_t index = map_get(&files->origin_by_file, file);
    return index == MAP_ABSENT ? NULL : &files->origins.items[index];
}

void script_files_free(struct script_files *files)
{
    vec_each(origin, &files->origins)
        buffer_free(&origin->folders);
    vec_free(&files->origins);
    map_free(&files->origin_by_file);
}
