#include "collector/sources/late/snapshot.h"

#include "collector/proc/proc.h"

#include <string.h>

enum { MAX_BLOCKS = 8192, RANGES_AT_ONCE = 256 };

/* Reads adjacent blocks as one range, and stops at the first that cannot be read. Returns how many
 * were read. */
static size_t read_blocks(uint32_t tid, const uint64_t *blocks, size_t count, uint8_t *bytes)
{
    size_t done = 0;
    while (done < count) {
        struct iovec ranges[RANGES_AT_ONCE];
        size_t used = 0, end = done;
        for (; end < count && used < COUNT_OF(ranges); end++) {
            if (used && blocks[end] == blocks[end - 1] + SNAPSHOT_BLOCK_SIZE)
                ranges[used - 1].iov_len += SNAPSHOT_BLOCK_SIZE;
            else
                ranges[used++] =
                    (struct iovec){ (void *)(uintptr_t)blocks[end], SNAPSHOT_BLOCK_SIZE };
        }
        done += proc_read_ranges(tid, ranges, used, bytes + done * SNAPSHOT_BLOCK_SIZE) /
                SNAPSHOT_BLOCK_SIZE;
        if (done < end)
            break;
    }
    return done;
}

void snapshot_begin(struct snapshot *snapshot, uint32_t tid, const u64_vec *blocks)
{
    snapshot->tid = tid;
    snapshot->ahead.count = snapshot->touched.count = snapshot->page_address = 0;
    if (!blocks->count || !vec_reserve(&snapshot->ahead, blocks->count))
        return;
    uint8_t *room = buffer_room(&snapshot->bytes, blocks->count * SNAPSHOT_BLOCK_SIZE);
    if (!room)
        return;
    memcpy(snapshot->ahead.items, blocks->items, blocks->count * sizeof *blocks->items);
    snapshot->ahead.count = read_blocks(tid, blocks->items, blocks->count, room);
}

static int compare_addresses(const void *a, const void *b)
{
    return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

void snapshot_end(struct snapshot *snapshot, u64_vec *blocks)
{
    vec_sort(&snapshot->touched, compare_addresses);
    blocks->count = 0;
    vec_each(block, &snapshot->touched)
        if ((!blocks->count || vec_last(blocks) != *block) && !vec_push(blocks, *block))
            return;
}

void snapshot_free(struct snapshot *snapshot)
{
    vec_free(&snapshot->ahead);
    vec_free(&snapshot->touched);
    buffer_free(&snapshot->bytes);
}

static const uint8_t *find_block(struct snapshot *snapshot, uint64_t block)
{
    const u64_vec *ahead = &snapshot->ahead;
    size_t after = vec_upper_bound_raw(ahead->items, ahead->count, sizeof block, 0, block);
    if (after && ahead->items[after - 1] == block)
        return snapshot->bytes.data + (after - 1) * SNAPSHOT_BLOCK_SIZE;
    uint64_t page = block - block % SNAPSHOT_PAGE_SIZE;
    if (page && page != snapshot->page_address) {
        size_t size = proc_read_memory(snapshot->tid, page, snapshot->page, SNAPSHOT_PAGE_SIZE);
        snapshot->page_address = size == SNAPSHOT_PAGE_SIZE ? page : 0;
    }
    return page && snapshot->page_address ? snapshot->page + (block - page) : NULL;
}

static bool note_touched(u64_vec *touched, uint64_t block)
{
    return (touched->count && vec_last(touched) == block) || touched->count == MAX_BLOCKS ||
           vec_push(touched, block);
}

bool snapshot_read(struct snapshot *snapshot, uint64_t address, void *bytes, size_t size)
{
    for (size_t done = 0; done < size;) {
        size_t offset = (address + done) % SNAPSHOT_BLOCK_SIZE;
        size_t part = MIN(size - done, SNAPSHOT_BLOCK_SIZE - offset);
        const uint8_t *block = find_block(snapshot, address + done - offset);
        if (!block || !note_touched(&snapshot->touched, address + done - offset)) {
            memset(bytes, 0, size);
            return false;
        }
        memcpy((uint8_t *)bytes + done, block + offset, part);
        done += part;
    }
    return true;
}
