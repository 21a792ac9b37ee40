#include "collector/symbols/search/search_paths.h"

#include "collector/proc/file_view.h"
#include "collector/symbols/elf/elf_file.h"
#include "core/base/oom.h"

#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <stdio.h>

bool search_paths_add_file(struct search_paths *paths, const char *path, struct error *err)
{
    int fd = file_view_open(NULL, path);
    if (fd < 0 && errno != EINVAL)
        return error_errno(err, "cannot read %s", path);
    SCOPED(elf_file_close) struct elf_file file = { 0 };
    if (!elf_file_open(&file, fd))
        return error_set(err, EINVAL, "%s is not an ELF binary or debug file", path);
    if (!file.build_id.size)
        return error_set(err, EINVAL, "%s has no build ID, so nothing shows what it belongs to",
                         path);
    struct known_file known = { file.build_id, oom_check(strdup(path)) };
    if (known.path && vec_push(&paths->files, known))
        return true;
    free(known.path);
    return error_no_memory(err);
}

bool search_paths_add_folder(struct search_paths *paths, const char *folder, struct error *err)
{
    DIR *listing = opendir(folder);
    if (!listing)
        return error_errno(err, "cannot read the folder %s", folder);
    bool ok = vec_push(&paths->debug_folders, folder);
    for (const struct dirent *entry; ok && (entry = readdir(listing));) {
        char path[PATH_MAX + NAME_MAX];
        struct error unfit;
        snprintf(path, sizeof path, "%s/%s", folder, entry->d_name);
        ok = search_paths_add_file(paths, path, &unfit) || unfit.code != ENOMEM;
    }
    closedir(listing);
    if (!ok)
        return error_no_memory(err);
    return true;
}

void search_paths_free(struct search_paths *paths)
{
    vec_each(file, &paths->files)
        free(file->path);
    vec_free(&paths->files);
    vec_free(&paths->debug_folders);
}
