/* The DWARF of one binary. Making one is instant; the file is read, which can take seconds, by the
 * first lookup. It shares nothing with its maker, so it may move to another thread.
 *
 * The file is mapped, since it can be gigabytes of which little is needed. So a process that uses
 * this must survive the SIGBUS of a mapped file that someone cuts short; the answers from a file
 * that has changed are thrown away here. */
#pragma once

#include "collector/symbols/debug_files.h"
#include "collector/symbols/line_batch.h"

#include <stdatomic.h>

struct debug_info;

/* The search's paths and view must outlive it. NULL when memory or descriptors run out. */
struct debug_info *debug_info_new(const struct elf_file *file, const struct debug_search *search);
void debug_info_free(struct debug_info *info); /* accepts NULL */

/* Answers the batch's lookups, or stops early once *cancelled (which may be NULL) is set. */
void debug_info_resolve(struct debug_info *info, struct line_batch *batch,
                        const atomic_bool *cancelled);
