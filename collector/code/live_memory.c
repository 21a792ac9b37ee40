#include "collector/code/live_memory.h"

#include "collector/unwind/trace.h"

#include <sys/uio.h>

size_t live_read(uint32_t tid, uint64_t address, void *bytes, size_t size)
{
    struct iovec local = { bytes, size }, remote = { (void *)(uintptr_t)address, size };
    ssize_t got = process_vm_readv((pid_t)tid, &local, 1, &remote, 1, 0);
    return got > 0 ? (size_t)got : 0;
}

static size_t read_memory(const void *tid, uint64_t address, void *bytes, size_t size)
{
    return live_read(*(const uint32_t *)tid, address, bytes, size);
}

const struct rule *live_generated_rule(uint32_t tid, const struct arch *arch, uint64_t pc,
                                       struct interner *pool)
{
    struct code_reader code = { arch, &tid, read_memory };
    const struct rule *rule = trace_to_return(&code, pc, TRACE_GENERATED, pool);
    return rule && rule->cfa.number == arch->sp ? rule : NULL;
}

void live_touch_pages(uint32_t tid, uint64_t start, uint64_t size)
{
    enum { SMALLEST_PAGE = 4096 };
    uint8_t byte;
    for (uint64_t offset = 0; offset < size && live_read(tid, start + offset, &byte, 1);)
        offset += SMALLEST_PAGE;
}
