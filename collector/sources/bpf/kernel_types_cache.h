/* Keeps the part of the kernel's BTF that the program is relocated against. Reading and searching
 * all of it, several megabytes, would be most of the time that a recording takes to start. */
#pragma once

#include "core/base/buffer.h"

struct btf;

/* Appends the path of such a file for this boot and program, and returns whether it exists. The
 * path stays empty if there is no cache. */
bool kernel_types_find(struct buffer *path, const void *object, size_t object_size);
/* Writes the file. `library` is libbpf's handle, and `own` is the program's BTF. */
void kernel_types_store(const char *path, void *library, const struct btf *own);
