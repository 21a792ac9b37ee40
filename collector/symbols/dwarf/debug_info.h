/* The DWARF of one binary. Creating one is instant; the first lookup reads the file, which can take
 * seconds. It shares nothing with its creator, so it may move to another thread.
 *
 * The file is mapped, since it can be gigabytes of which little is needed. So a process that uses
 * this must survive the SIGBUS from a mapped file that someone truncates. Results from a file that
 * has changed are discarded here. */
#pragma once

#include "collector/symbols/dwarf/line_batch.h"
#include "collector/symbols/search/debug_files.h"

#include <stdatomic.h>

struct debug_info;

/* The search's paths and view must outlive it. Returns NULL if memory or descriptors run out. */
struct debug_info *debug_info_new(const struct elf_file *file, const struct debug_search *search);
void debug_info_free(struct debug_info *info); /* accepts NULL */

/* Resolves the batch's lookups, or stops early once *cancelled (which may be NULL) is set. */
void debug_info_resolve(struct debug_info *info, struct line_batch *batch,
                        const atomic_bool *cancelled);
