/* A class knows only its package and its file's name, so its source is looked for in the folders
 * where the usual build tools keep it. */
#pragma once

#include "collector/runtimes/process.h"

/* Implements `source_folders` of struct runtime. */
void jvm_source_folders(const struct runtime_process *process, const char *working_folder,
                        struct buffer *folders);
