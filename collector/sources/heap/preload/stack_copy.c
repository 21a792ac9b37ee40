#include "collector/sources/heap/preload/stack_copy.h"

#include <errno.h>

enum {
    LINE_BYTES = 64,
    SMALLEST_PAGE = 4096,
    MAX_GROWTH = 8 << 20, /* from one sample's stack to the next */
    OTHER_STACK_BYTES =
        64 << 10, /* of a coroutine's or a signal handler's, whose end is not known */
};

/* A stack has other frames' red zones, and variables that other threads write. */
#define READS_STACK __attribute__((no_sanitize("address", "thread")))

/* The kernel reads the set of signals before it rejects the action, and changes nothing. Unlike
 * other ways to ask, no sandbox forbids this one. */
static bool is_readable(uintptr_t address)
{
    enum { NO_SUCH_ACTION = -1, KERNEL_SET_BYTES = 8 };
    return syscall(SYS_rt_sigprocmask, NO_SUCH_ACTION, address, NULL, KERNEL_SET_BYTES) != 0 &&
           errno == EINVAL;
}

/* A stack pointer is on the thread's own stack if no guard page or gap lies between it and the
 * end. */
static bool is_own_stack(struct stack_copy *copy, uintptr_t sp)
{
    size_t depth = copy->end - sp;
    if (depth <= copy->readable)
        return true;
    if (sp > copy->end || depth - copy->readable > MAX_GROWTH ||
        (copy->unreadable && depth >= copy->unreadable))
        return false;
    uintptr_t first_page = sp - sp % SMALLEST_PAGE;
    for (uintptr_t page = first_page; page < copy->end - copy->readable; page += SMALLEST_PAGE) {
        if (!is_readable(page)) {
            copy->unreadable = copy->end - page;
            return false;
        }
    }
    /* Other threads may have no guard page, and what adjoins their stacks may be unmapped later. */
    if (copy->has_gap_below)
        copy->readable = copy->end - first_page;
    return true;
}

static bool send_other_stack(struct channel *channel, uintptr_t sp, size_t *size)
{
    *size = 0;
    for (uintptr_t page = sp - sp % SMALLEST_PAGE;
         *size < OTHER_STACK_BYTES && is_readable(page);) {
        page += SMALLEST_PAGE;
        *size = page - sp;
    }
    /* What lies beyond the stack's real end may be unmapped at any moment. */
    for (size_t done = 0; done < *size;) {
        size_t part = MIN(*size - done, (size_t)MAX_MESSAGE_BODY);
        uint64_t *room = channel_begin(channel, HEAP_STACK, part);
        if (!room)
            return false;
        struct iovec place = { (void *)(sp + done), part };
        size_t got = read_carefully(channel->tid, room, &place, 1, part);
        for (size_t word = got / sizeof *room; word < part / sizeof *room; word++)
            room[word] = 0;
        channel_commit(channel, HEAP_STACK, *size - done, part);
        done += part;
    }
    return true;
}

static uint64_t *kept_at(const struct stack_copy *copy, size_t depth)
{
    return copy->sent + (HEAP_MAX_STACK - depth) / sizeof *copy->sent;
}

static READS_STACK bool line_differs(const struct stack_copy *copy, uintptr_t end, size_t depth)
{
    if (depth > copy->sent_size)
        return true;
    const uint64_t *now = (const uint64_t *)(end - depth), *before = kept_at(copy, depth);
    uint64_t difference = 0;
    for (size_t i = 0; i < LINE_BYTES / sizeof *now; i++)
        difference |= now[i] ^ before[i];
    return difference;
}

static READS_STACK bool send_lines(struct stack_copy *copy, struct channel *channel, uintptr_t end,
                                   size_t depth, size_t size)
{
    uint64_t *room = channel_begin(channel, HEAP_STACK, size);
    if (!room)
        return false;
    const volatile uint64_t *words = (const uint64_t *)(end - depth);
    for (size_t i = 0; i < size / sizeof *room; i++) {
        uint64_t word = room[i] = words[i];
        if (copy->sent)
            kept_at(copy, depth)[i] = word;
    }
    channel_commit(channel, HEAP_STACK, depth, size);
    return true;
}

/* Depths count down from `end`, and are whole lines. */
static bool send_changes(struct stack_copy *copy, struct channel *channel, uintptr_t end,
                         size_t depth)
{
    while (depth) {
        size_t size = 0;
        while (size < MIN(depth, (size_t)MAX_MESSAGE_BODY) && line_differs(copy, end, depth - size))
            size += LINE_BYTES;
        if (size && !send_lines(copy, channel, end, depth, size))
            return false;
        depth -= size ? size : LINE_BYTES;
    }
    return true;
}

bool stack_copy_send(struct stack_copy *copy, struct channel *channel, uintptr_t sp, size_t *size)
{
    copy->end -= copy->end % LINE_BYTES;
    if (!is_own_stack(copy, sp)) {
        copy->sent_size = 0;
        return send_other_stack(channel, sp, size);
    }
    if (!copy->sent && !copy->keeps_nothing)
        copy->sent = map_zeros(HEAP_MAX_STACK);
    uintptr_t start = sp - sp % LINE_BYTES, end = MIN(copy->end, start + HEAP_MAX_STACK);
    bool is_whole = end == copy->end;
    if (!is_whole)
        copy->sent_size = 0;
    bool is_sent = send_changes(copy, channel, end, end - start);
    size_t known = MAX(copy->sent_size, end - start);
    copy->sent_size = is_sent && is_whole && copy->sent ? known : 0;
    *size = end - sp;
    return is_sent;
}

void stack_copy_free(struct stack_copy *copy)
{
    if (copy->sent)
        syscall(SYS_munmap, copy->sent, HEAP_MAX_STACK);
    copy->sent = NULL;
    copy->sent_size = 0;
    copy->keeps_nothing = true;
}
