#include "cli/agent/spool.h"

#include "cli/base/command.h"
#include "core/base/text.h"

#include <errno.h>
#include <inttypes.h>
#include <time.h>

enum { DISK_BLOCK = 4096, MEMORY_FOR_FULL_DISK = 16 << 20 };

static void unlock(struct spool **spool)
{
    pthread_mutex_unlock(&(*spool)->lock);
}

static struct spool *lock(struct spool *spool)
{
    pthread_mutex_lock(&spool->lock);
    return spool;
}

#define LOCKED(spool) SCOPED(unlock) __attribute__((unused)) struct spool *locked = lock(spool)

static uint64_t space_on_disk(uint64_t size)
{
    return (size + DISK_BLOCK - 1) / DISK_BLOCK * DISK_BLOCK;
}

static bool append(struct spool *spool, struct spooled segment)
{
    if (!vec_push(&spool->segments, segment))
        return false;
    if (segment.bytes)
        spool->memory_used += segment.size;
    else
        spool->disk_used += space_on_disk(segment.size);
    return true;
}

/* If the clock was set back, those that seem to be from the future are the oldest. */
static bool list_files(struct spool *spool, struct error *err)
{
    SCOPED(vec_release) segment_file_list files = { 0 };
    if (!segment_folder_list(spool->folder.fd, &files, err))
        return error_prefix(err, "%s", spool->folder.path);
    int64_t now = (time(NULL) + 1) * NS_PER_SECOND;
    size_t first = 0;
    while (first < files.count && files.items[first].start <= now)
        first++;
    for (size_t i = 0; i < files.count; i++) {
        struct spooled segment = { files.items[(first + i) % files.count] };
        if (agent_folder_inspect(&spool->folder, &segment.file, &segment.size,
                                 &segment.is_settled) &&
            !append(spool, segment))
            return error_no_memory(err);
    }
    return true;
}

bool spool_open(struct spool *spool, const char *path, uint64_t limit, bool is_for_server,
                struct error *err)
{
    spool->is_for_server = is_for_server;
    spool->disk_limit = limit;
    spool->memory_limit = path ? MEMORY_FOR_FULL_DISK : limit;
    if (!path)
        return true;
    if (!agent_folder_open(&spool->folder, path, err))
        return false;
    spool->unreported_drops = agent_folder_dropped(&spool->folder);
    return list_files(spool, err);
}

void spool_close(struct spool *spool)
{
    vec_each(segment, &spool->segments)
        free(segment->bytes);
    vec_free(&spool->segments);
    agent_folder_close(&spool->folder);
}

static void add_unreported_drops(struct spool *spool, int64_t count)
{
    spool->unreported_drops += count;
    if (count)
        agent_folder_set_dropped(&spool->folder, spool->unreported_drops);
}

static bool read_segment(const struct spool *spool, const struct spooled *segment,
                         struct buffer *bytes)
{
    if (!segment->bytes)
        return agent_folder_read(&spool->folder, &segment->file, bytes);
    buffer_add(bytes, segment->bytes, segment->size);
    return !bytes->failed;
}

static void count_drop(struct spool *spool, const struct spooled *segment)
{
    struct error ignored;
    SCOPED(buffer_free) struct buffer bytes = { 0 };
    SCOPED(profile_release)
    struct profile *profile =
        read_segment(spool, segment, &bytes) ? history_decode(&bytes, &ignored) : NULL;
    int64_t reported = profile ? profile_fact_number(profile, FACT_SEGMENTS_DROPPED, 0) : 0;
    spool->drops++;
    add_unreported_drops(spool, 1 + (reported > 0 && reported <= UINT32_MAX ? reported : 0));
}

/* The caller takes it out of the list. */
static void discard(struct spool *spool, struct spooled *segment)
{
    if (segment->bytes) {
        spool->memory_used -= segment->size;
        free(segment->bytes);
    } else {
        spool->disk_used -= space_on_disk(segment->size);
        agent_folder_delete(&spool->folder, &segment->file);
    }
}

static bool is_in_flight(const struct spool *spool, const struct spooled *segment)
{
    return strcmp(segment->file.id.text, spool->in_flight.text) == 0;
}

/* Discards the oldest of those in memory, or of the files, until they take at most `room`. */
static void shrink(struct spool *spool, bool in_memory, uint64_t room)
{
    const uint64_t *used = in_memory ? &spool->memory_used : &spool->disk_used;
    int64_t drops_before = spool->drops;
    size_t kept = 0;
    vec_each(segment, &spool->segments) {
        if (*used <= room || (segment->bytes != NULL) != in_memory ||
            is_in_flight(spool, segment)) {
            spool->segments.items[kept++] = *segment;
            continue;
        }
        if (spool->is_for_server && !segment->is_settled)
            count_drop(spool, segment);
        discard(spool, segment);
    }
    spool->segments.count = kept;
    if (spool->drops > drops_before && complaint_is_due(&spool->about_drops, 0))
        say("the spool is full, so the oldest segments are dropped unsent (%" PRId64 " so far); %s",
            spool->drops,
            spool->folder.path ? "a larger --keep lasts through a longer outage"
                               : "--dir DIR keeps more of them, on disk");
}

/* A full disk makes the folder smaller than its limit. Only as much is deleted as is to be written,
 * so that another program which fills the disk does not wipe the history at once. */
static bool write_file(struct spool *spool, const struct segment_file *file,
                       const struct buffer *bytes)
{
    const char *path = spool->folder.path;
    uint64_t space = space_on_disk(bytes->size);
    if (space > spool->disk_limit && complaint_is_due(&spool->about_limit, 0))
        say("a segment takes %s, so only the newest is kept; raise --keep", size_text(space).text);
    shrink(spool, false, spool->disk_limit - MIN(space, spool->disk_limit));
    if (agent_folder_write(&spool->folder, file, bytes)) {
        if (spool->about_disk.cause != ENOSPC && complaint_end(&spool->about_disk))
            say("writing to %s again", path);
        return true;
    }
    int code = errno;
    if (code == ENOSPC || code == EDQUOT) {
        shrink(spool, false, spool->disk_used - MIN(space, spool->disk_used));
        if (agent_folder_write(&spool->folder, file, bytes)) {
            if (complaint_is_due(&spool->about_disk, ENOSPC))
                say("the disk of %s is full, so the oldest segments go to make room; free some "
                    "space, or lower --keep",
                    path);
            return true;
        }
    }
    if (complaint_is_due(&spool->about_disk, -code))
        say("cannot write to %s: %s; new segments are %s until that is fixed", path, strerror(code),
            spool->is_for_server ? "held in memory and sent from there" : "dropped");
    return false;
}

int64_t spool_unreported_drops(struct spool *spool)
{
    LOCKED(spool);
    return spool->unreported_drops;
}

bool spool_add(struct spool *spool, const struct segment_file *file, const struct buffer *bytes,
               int64_t drops)
{
    LOCKED(spool);
    struct spooled segment = { *file, .size = bytes->size };
    bool is_written = spool->folder.path && write_file(spool, file, bytes);
    if (!is_written && !spool->is_for_server) {
        spool->drops++;
        add_unreported_drops(spool, 1);
        return true;
    }
    if (!is_written) {
        shrink(spool, true, spool->memory_limit - MIN(segment.size, spool->memory_limit));
        segment.bytes = malloc(bytes->size);
        if (!segment.bytes)
            return false;
        memcpy(segment.bytes, bytes->data, bytes->size);
    }
    add_unreported_drops(spool, -drops);
    if (append(spool, segment))
        return true;
    free(segment.bytes);
    return false;
}

bool spool_begin_delivery(struct spool *spool, struct segment_file *file, struct buffer *bytes)
{
    LOCKED(spool);
    vec_each(segment, &spool->segments) {
        if (segment->is_settled)
            continue;
        if (read_segment(spool, segment, bytes)) {
            *file = segment->file;
            spool->in_flight = file->id;
            return true;
        }
        if (bytes->failed || errno == EMFILE || errno == ENFILE || errno == ENOMEM)
            return false; /* It is tried again with the next segment. */
        say("cannot read %s/%s, so it is not sent: %s", spool->folder.path,
            segment_file_name(&segment->file).text, strerror(errno));
        count_drop(spool, segment);
        segment->is_settled = true;
        bytes->size = 0;
    }
    return false;
}

void spool_end_delivery(struct spool *spool, enum delivery result)
{
    LOCKED(spool);
    struct spooled *segment = spool->segments.items;
    while (!is_in_flight(spool, segment))
        segment++;
    spool->in_flight = (struct segment_id){ 0 };
    if (result == DELIVERY_FAILED)
        return;
    if (result == DELIVERY_REFUSED)
        count_drop(spool, segment);
    segment->is_settled = true;
    if (!segment->bytes) {
        agent_folder_settle(&spool->folder, &segment->file);
        return;
    }
    discard(spool, segment);
    memmove(segment, segment + 1,
            (size_t)(&vec_last(&spool->segments) - segment) * sizeof *segment);
    spool->segments.count--;
}

struct spool_counts spool_count(struct spool *spool)
{
    LOCKED(spool);
    struct spool_counts counts = { .drops = spool->drops };
    vec_each(segment, &spool->segments) {
        counts.unsent_files += !segment->is_settled && !segment->bytes;
        counts.unsent_in_memory += segment->bytes != NULL;
    }
    return counts;
}
