#include "server/history/reading.h"

#include "core/base/io.h"
#include "core/profile/file/writer.h"
#include "server/history/agent_folder.h"
#include "server/history/uploads.h"

#include <errno.h>
#include <string.h>

enum { LOCAL_THREADS = 2, REMOTE_THREADS = 16, AHEAD = 32, AHEAD_BYTES = 8 << 20 };

#define FACT_UNREADABLE "unreadable_segments" /* that a roll-up of a folder lacks */

static bool add_piece_to_sum(void *sum, const struct piece *piece, const struct sum_input *input,
                             struct error *err)
{
    (void)piece;
    return !input || sum_add(sum, input, err);
}

static bool fetch(struct history *history, const struct piece *piece, struct buffer *bytes,
                  struct error *err)
{
    bool is_cached = piece->type == PIECE_ROLLUP && database_is_shared(history->database);
    if (is_cached && file_cache_get(&history->cache, piece_key(piece), bytes))
        return !bytes->failed || error_no_memory(err);
    SCOPED(close_fd)
    int fd = objects_open(store_objects(history->store), history_key(piece->name).text, err);
    if (fd < 0 && err->code == ENOENT)
        err->code = EBADMSG; /* The catalogue names it, so it is lost and not deleted. */
    if (fd < 0 || !(read_all(fd, bytes) || error_errno(err, "cannot read the store's file")))
        return false;
    if (is_cached)
        file_cache_put(&history->cache, piece_key(piece), bytes);
    return true;
}

static bool encode_sum(struct sum *sum, struct buffer *bytes, struct error *err)
{
    SCOPED(profile_release) struct profile *profile = sum_finish(sum, err);
    return profile && profile_encode(profile, bytes, err);
}

static bool make_upload_totals(struct history *history, const struct piece *piece,
                               struct buffer *bytes, struct error *err)
{
    struct sum_options options = { .form = SUM_TOTALS,
                                   .is_rollup = true,
                                   .period = piece->part,
                                   .bin = piece->bin,
                                   .memory_limit = history->options.merge_memory };
    SCOPED(sum_release) struct sum *sum = sum_new(&options);
    SCOPED(loaded_piece_free) struct loaded_piece upload = { 0 };
    if (!(sum || error_no_memory(err)) || !upload_load(history, piece, &upload, err))
        return false;
    struct sum_input input = { .profile = upload.profile,
                               .start = upload.segment.start,
                               .sender = &upload.segment.labels,
                               .period = options.period };
    return sum_add(sum, &input, err) && encode_sum(sum, bytes, err);
}

/* The recursion is bounded, because a window is made of those of a lower level. */
// NOLINTBEGIN(misc-no-recursion)

static bool make_window(const struct reading *outer, const struct piece *piece,
                        struct buffer *bytes, struct error *err)
{
    struct sum_options options = rollup_options(piece->kind, piece->level, piece->part.from);
    options.keeps_snapshots = true;
    options.memory_limit = outer->history->options.merge_memory;
    SCOPED(sum_release) struct sum *sum = sum_new(&options);
    SCOPED(vec_release) piece_list parts = { 0 };
    if (!sum ||
        !folder_list_span(outer->listing, piece->kind, piece->level - 1, piece->part, &parts))
        return error_no_memory(err);
    struct reading reading = { .history = outer->history,
                               .listing = outer->listing,
                               .take = add_piece_to_sum,
                               .context = sum,
                               .is_nested = true };
    if (!read_pieces(&reading, &parts, err))
        return false;
    builder_fact_number(sum_builder(sum), FACT_UNREADABLE, reading.unreadable);
    return encode_sum(sum, bytes, err);
}

/* The name of a window is a hash of its files, and `added` has an upload's revision. */
static bool make_or_recall(const struct reading *reading, const struct piece *piece,
                           struct buffer *bytes, struct error *err)
{
    struct history *history = reading->history;
    uint64_t key = hash_mix(hash_mix(piece_key(piece), (uint64_t)piece->added),
                            pair_key(piece->kind, piece->level));
    if (piece->type == PIECE_UPLOAD_TOTALS)
        key = hash_mix(hash_mix(hash_mix(key, (uint64_t)piece->bin), (uint64_t)piece->part.from),
                       (uint64_t)piece->part.to);
    if (file_cache_get(&history->cache, key, bytes))
        return !bytes->failed || error_no_memory(err);
    if (piece->type == PIECE_WINDOW ? !make_window(reading, piece, bytes, err)
                                    : !make_upload_totals(history, piece, bytes, err))
        return false;
    file_cache_put(&history->cache, key, bytes);
    return true;
}

static bool load_piece(const struct reading *reading, const struct piece *piece,
                       struct loaded_piece *loaded, struct error *err)
{
    struct history *history = reading->history;
    SCOPED(buffer_free) struct buffer bytes = { 0 };
    if (piece->type == PIECE_UPLOAD)
        return upload_load(history, piece, loaded, err);
    if (piece->type == PIECE_FILE) {
        loaded->profile =
            segment_folder_load(history->folder, &reading->listing->files.items[piece->file], err);
    } else {
        bool is_stored = piece->type == PIECE_SEGMENT || piece->type == PIECE_ROLLUP;
        if (is_stored ? !fetch(history, piece, &bytes, err)
                      : !make_or_recall(reading, piece, &bytes, err))
            return false;
        loaded->profile = history_decode(&bytes, err);
    }
    if (!loaded->profile)
        return false;
    if (!piece_is_rollup(piece))
        return segment_describe(&loaded->segment, loaded->profile, err);
    loaded->segment.start = profile_fact_number(loaded->profile, FACT_START_UNIX_NS, 0);
    return true;
}

struct slot {
    struct loaded_piece loaded;
    struct error failure;
    bool is_ready, is_loaded;
};

static bool deliver(struct reading *reading, const struct piece *piece, struct slot *slot,
                    struct error *err)
{
    SCOPED(loaded_piece_free) struct loaded_piece loaded = slot->loaded;
    slot->loaded = (struct loaded_piece){ 0 };
    if (!slot->is_loaded) {
        *err = slot->failure;
        if (!is_damage(err))
            return err->code == ENOENT;
        reading->unreadable++;
        return reading->take(reading->context, piece, NULL, err);
    }
    struct sum_input input = { .profile = loaded.profile,
                               .start = loaded.segment.start,
                               .sender = piece_is_rollup(piece) ? NULL : &loaded.segment.labels,
                               .period = piece->part,
                               .order = piece->order,
                               .is_sender_private = piece->type == PIECE_UPLOAD };
    if (piece->type == PIECE_WINDOW)
        reading->unreadable += profile_fact_number(loaded.profile, FACT_UNREADABLE, 0);
    return reading->take(reading->context, piece, &input, err);
}

struct prefetch {
    const struct reading *reading;
    const piece_list *pieces;
    pthread_mutex_t lock;
    pthread_cond_t has_room, has_piece;
    size_t claimed, delivered;
    int64_t bytes_ahead;
    bool is_over;
    struct slot slots[AHEAD];
};

static bool is_far_ahead(const struct prefetch *p)
{
    return p->claimed > p->delivered &&
           (p->claimed - p->delivered == AHEAD ||
            p->bytes_ahead + p->pieces->items[p->claimed].bytes > AHEAD_BYTES);
}

/* The caller must hold the lock, which is released meanwhile. */
static void load_next(struct prefetch *p)
{
    const struct piece *piece = &p->pieces->items[p->claimed];
    struct slot *slot = &p->slots[p->claimed++ % AHEAD];
    p->bytes_ahead += piece->bytes;
    pthread_mutex_unlock(&p->lock);
    slot->is_loaded = load_piece(p->reading, piece, &slot->loaded, &slot->failure);
    pthread_mutex_lock(&p->lock);
    slot->is_ready = true;
}

static void *load_ahead(void *context)
{
    struct prefetch *p = context;
    pthread_mutex_lock(&p->lock);
    while (!p->is_over && p->claimed < p->pieces->count) {
        if (is_far_ahead(p)) {
            pthread_cond_wait(&p->has_room, &p->lock);
            continue;
        }
        load_next(p);
        pthread_cond_signal(&p->has_piece);
    }
    pthread_mutex_unlock(&p->lock);
    return NULL;
}

static bool deliver_next(struct reading *reading, struct prefetch *p, struct error *err)
{
    const struct piece *piece = &p->pieces->items[p->delivered];
    struct slot *slot = &p->slots[p->delivered % AHEAD];
    pthread_mutex_lock(&p->lock);
    if (p->claimed == p->delivered)
        load_next(p);
    while (!slot->is_ready)
        pthread_cond_wait(&p->has_piece, &p->lock);
    pthread_mutex_unlock(&p->lock);
    bool is_taken = deliver(reading, piece, slot, err);
    pthread_mutex_lock(&p->lock);
    slot->is_ready = false;
    p->delivered++;
    p->bytes_ahead -= piece->bytes;
    pthread_cond_signal(&p->has_room);
    pthread_mutex_unlock(&p->lock);
    return is_taken;
}

bool read_pieces(struct reading *reading, const piece_list *pieces, struct error *err)
{
    SCOPED(free_pointer) struct prefetch *p = malloc(sizeof *p);
    if (!p)
        return error_no_memory(err);
    *p = (struct prefetch){ .reading = reading,
                            .pieces = pieces,
                            .lock = PTHREAD_MUTEX_INITIALIZER,
                            .has_room = PTHREAD_COND_INITIALIZER,
                            .has_piece = PTHREAD_COND_INITIALIZER };
    size_t wanted = database_is_shared(reading->history->database) ? REMOTE_THREADS : LOCAL_THREADS;
    pthread_t threads[REMOTE_THREADS];
    size_t started = 0;
    while (!reading->is_nested && started < wanted && started + 1 < pieces->count &&
           pthread_create(&threads[started], NULL, load_ahead, p) == 0)
        started++;
    bool is_read = true;
    while (is_read && p->delivered < pieces->count)
        is_read = deliver_next(reading, p, err);
    pthread_mutex_lock(&p->lock);
    p->is_over = true;
    pthread_cond_broadcast(&p->has_room);
    pthread_mutex_unlock(&p->lock);
    while (started)
        pthread_join(threads[--started], NULL);
    for (size_t i = 0; i < AHEAD; i++)
        loaded_piece_free(&p->slots[i].loaded);
    return is_read;
}

// NOLINTEND(misc-no-recursion)
