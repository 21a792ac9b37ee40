/* Anonymous memory that the program maps for itself. What the allocator maps is left out, since its
 * blocks are counted. These never start the library: an allocator calls them while it starts. */
#include "collector/sources/heap/preload/start.h"

#include <stdarg.h>
#include <sys/auxv.h>

#ifndef MREMAP_DONTUNMAP
#define MREMAP_DONTUNMAP 4
#endif

static size_t in_whole_pages(size_t size)
{
    size_t page = getauxval(AT_PAGESZ);
    return (size + page - 1) / page * page;
}

/* Returns a time of 0 for a call that is not reported. */
static struct heap_release begin_release(const void *caller, const void *address, size_t size)
{
    if (is_in_allocator(caller))
        return (struct heap_release){ 0 };
    return (struct heap_release){ note_time(), (uintptr_t)address, in_whole_pages(size) };
}

/* Memory that cannot be written only reserves addresses. */
EXPORTED void *mmap(void *address, size_t size, int access, int flags, int fd, off_t offset)
{
    struct heap_release replaced = begin_release(__builtin_return_address(0), address, size);
    void *mapped = next.mmap(address, size, access, flags, fd, offset);
    if (mapped == MAP_FAILED || !replaced.time)
        return mapped;
    if (flags & MAP_FIXED)
        note_unmapping(replaced);
    if ((flags & MAP_ANONYMOUS) && (access & PROT_WRITE))
        note_mapping(mapped, replaced.size, (struct heap_release){ 0 });
    return mapped;
}

EXPORTED __attribute__((alias("mmap"))) void *mmap64(void *address, size_t size, int access,
                                                     int flags, int fd, off64_t offset);

EXPORTED int munmap(void *address, size_t size)
{
    struct heap_release release = begin_release(__builtin_return_address(0), address, size);
    int result = next.munmap(address, size);
    if (result == 0 && release.time)
        note_unmapping(release);
    return result;
}

EXPORTED void *mremap(void *address, size_t size, size_t new_size, int flags, ...)
{
    va_list rest;
    va_start(rest, flags);
    void *target = flags & (MREMAP_FIXED | MREMAP_DONTUNMAP) ? va_arg(rest, void *) : NULL;
    va_end(rest);
    struct heap_release moved = begin_release(__builtin_return_address(0), address, size);
    void *mapped = next.mremap(address, size, new_size, flags, target);
    /* Without an old size it maps shared memory a second time, and with that flag nothing grows. */
    if (mapped != MAP_FAILED && moved.time && size && !(flags & MREMAP_DONTUNMAP))
        note_mapping(mapped, in_whole_pages(new_size), moved);
    return mapped;
}
