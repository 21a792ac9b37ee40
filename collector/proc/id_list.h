/* Lists of CPUs, pids and tids, as the kernel and users write them. */
#pragma once

#include "core/base/vec.h"

/* Adds the numbers of "1,4,9", and with `ranges` of "0-3,8", and leaves the list sorted and without
 * duplicates. Returns false if the text is anything else or memory runs out. */
bool id_list_parse(u32_vec *list, const char *text, bool ranges) MUST_CHECK;
/* Adds the numeric entries of a folder such as /proc. Sets errno on failure. */
bool id_list_read_folder(u32_vec *list, const char *path) MUST_CHECK;
bool id_list_has(const u32_vec *list, uint32_t id); /* the list must be sorted */
