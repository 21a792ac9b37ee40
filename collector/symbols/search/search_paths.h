/* Where the user said to look for binaries and debug files, besides the usual places. */
#pragma once

#include "collector/records/record.h"
#include "core/base/error.h"

struct known_file {
    struct build_id id;
    char *path;
};

/* Zero-initialised means nowhere. */
struct search_paths {
    const char *symfs;      /* used in place of the root folder */
    const char *perf_cache; /* where perf keeps copies of binaries, as in ~/.debug; or NULL */
    VEC(const char *) debug_folders;
    VEC(struct known_file) files; /* to be matched by build ID, whatever they are called */
};

/* Fails unless it is an ELF file with a build ID. */
bool search_paths_add_file(struct search_paths *paths, const char *path, struct error *err)
    MUST_CHECK;
/* Also adds the files directly in it. The text must outlive the paths. */
bool search_paths_add_folder(struct search_paths *paths, const char *folder, struct error *err)
    MUST_CHECK;
void search_paths_free(struct search_paths *paths);
