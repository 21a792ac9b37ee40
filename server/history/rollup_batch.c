#include "server/history/rollup_batch.h"

#include "core/base/io.h"
#include "core/profile/file/writer.h"
#include "server/store/loose_objects.h"

#include <stdio.h>
#include <string.h>

enum { SERVICE_SHARD_COST = 200000, MAX_SERVICE_DEPTH = 5 };
enum { LEAST_DRAFT_MEMORY = 1 << 20 }; /* or each segment would be a file at every level */
#define RETRY_DAMAGED (10 * NS_PER_MINUTE)

void batch_free(struct batch *batch)
{
    for (size_t i = 0; !batch->is_committed && i < batch->made.count; i++)
        store_discard_object(batch->history->store,
                             history_key(batch->made.items[i].piece.name).text);
    vec_free(&batch->inputs);
    vec_free(&batch->used);
    vec_free(&batch->made);
}

bool batch_offer(struct batch *batch, const struct piece *piece, struct session *session)
{
    struct history *history = batch->history;
    if (history->damaged.count && unix_ns_now() > history->damaged_since + RETRY_DAMAGED)
        map_free(&history->damaged);
    if (map_get(&history->damaged, piece_key(piece)) != MAP_ABSENT)
        return true;
    if (!vec_push(&batch->inputs, *piece))
        return error_no_memory(&session->failure);
    batch->cost += piece->cost;
    return batch->inputs.count < BATCH_FILES && batch->cost < BATCH_COST;
}

/* It stays as it is, in case it is restored, and queries say that they lack it. */
static bool pass_over(struct history *history, const struct piece *piece, struct error *err)
{
    fprintf(stderr, "hearth: cannot roll up %s: %s\n", history_key(piece->name).text, err->text);
    if (!history->damaged.count)
        history->damaged_since = unix_ns_now();
    return map_put(&history->damaged, piece_key(piece), 0) || error_no_memory(err);
}

static bool store_rollup(struct batch *batch, const struct draft *draft, uint32_t shard,
                         const struct profile *profile, struct error *err)
{
    SCOPED(buffer_free) struct buffer bytes = { 0 };
    struct short_id name;
    size_t rows = 0;
    vec_each(event, &profile->events)
        rows += event->samples.rows;
    if (!rows)
        return true;
    if (!vec_reserve(&batch->made, batch->made.count + 1))
        return error_no_memory(err);
    if (!profile_encode(profile, &bytes, err) || !short_id_make(&name, err))
        return false;
    SCOPED(close_fd) int fd = memory_file_with(&bytes, err);
    if (fd < 0 || !store_put_derived_object(batch->history->store, history_key(name.text).text, fd,
                                            (int64_t)bytes.size, err))
        return false;
    struct made_rollup *made = &batch->made.items[batch->made.count++];
    made->piece = (struct piece){ .extent = draft->extent,
                                  .kind = draft->kind,
                                  .shard = shard,
                                  .bytes = (int64_t)bytes.size,
                                  .cost = cost_of(profile),
                                  .added = draft->added };
    if (draft->is_full) /* Joining it would only divide it again, without end. */
        made->piece.cost = MAX(made->piece.cost, (int64_t)UNJOINABLE_COST);
    memcpy(made->piece.name, name.text, sizeof name.text);
    made->bloom.size = 0;
    if (!is_totals(draft->kind))
        bloom_make(&made->bloom, profile, NULL);
    return true;
}

static bool store_service_shard(struct batch *batch, const struct draft *draft, uint32_t shard,
                                const struct profile *whole, struct error *err)
{
    struct sum_options options = rollup_options(draft->kind, batch->level, batch->start);
    options.service_shard = shard;
    SCOPED(sum_release) struct sum *sum = sum_new(&options);
    struct sum_input input = { .profile = whole, .start = batch->start, .period = options.period };
    if (!(sum || error_no_memory(err)) || !sum_add(sum, &input, err))
        return false;
    SCOPED(profile_release) struct profile *part = sum_finish(sum, err);
    return part && store_rollup(batch, draft, shard, part, err);
}

/* Leaves the draft empty. Large stacks of the fleet are split, so that a query for one service
 * reads few of the others'. */
static bool finish_fleet(struct batch *batch, struct error *err)
{
    struct draft done = batch->fleet;
    batch->fleet = (struct draft){ done.kind };
    SCOPED(profile_release) struct profile *profile = sum_finish(done.sum, err);
    sum_release(&done.sum);
    if (!profile)
        return false;
    unsigned depth = 0;
    while (depth < MAX_SERVICE_DEPTH && cost_of(profile) >> depth > SERVICE_SHARD_COST)
        depth++;
    if (!depth)
        return store_rollup(batch, &done, ROOT_SHARD, profile, err);
    for (uint32_t shard = 1U << depth; shard < 2U << depth; shard++)
        if (!store_service_shard(batch, &done, shard, profile, err))
            return false;
    return true;
}

static bool lacks_room(const struct batch *batch, const struct draft *draft,
                       const struct profile *more)
{
    return draft->sum && sum_memory(draft->sum) + profile_memory(more) > batch->draft_memory;
}

static bool add_to_draft(const struct batch *batch, struct draft *draft, struct period extent,
                         int64_t added, const struct sum_input *input, struct error *err)
{
    struct sum_options options = rollup_options(draft->kind, batch->level, batch->start);
    if (!draft->sum)
        draft->sum = sum_new(&options);
    if (!draft->sum)
        return error_no_memory(err);
    draft->extent = period_around(draft->extent, period_within(extent, options.period));
    draft->added = MAX(draft->added, added);
    return sum_add(draft->sum, input, err);
}

/* Leaves the draft empty. The hosts' stacks are far fewer than their segments', so the fleet's are
 * made from them. */
static bool finish_draft(struct batch *batch, struct draft *draft, struct error *err)
{
    const struct draft done = *draft;
    SCOPED(sum_release) struct sum *sum = done.sum;
    *draft = (struct draft){ done.kind };
    if (!sum)
        return true;
    SCOPED(profile_release) struct profile *profile = sum_finish(sum, err);
    if (!profile || !store_rollup(batch, &done, done.shard, profile, err))
        return false;
    if (done.kind != HOST_STACKS || batch->fleet.kind != FLEET_STACKS)
        return true;
    batch->fleet.is_full = lacks_room(batch, &batch->fleet, profile);
    if (batch->fleet.is_full && !finish_fleet(batch, err))
        return false;
    struct sum_input input = { .profile = profile,
                               .start = batch->start,
                               .period = { 0, INT64_MAX } };
    return add_to_draft(batch, &batch->fleet, done.extent, done.added, &input, err);
}

struct making {
    struct batch *batch;
    struct draft *drafts;
    const unsigned *depths;
    size_t count;
};

static bool take_piece(void *context, const struct piece *piece, const struct sum_input *input,
                       struct error *err)
{
    const struct making *m = context;
    if (!input)
        return pass_over(m->batch->history, piece, err);
    for (size_t i = 0; i < m->count; i++) {
        struct draft *draft = &m->drafts[i];
        uint32_t shard = shard_above(piece->shard, m->depths[i]);
        draft->is_full = draft->shard == shard && lacks_room(m->batch, draft, input->profile);
        if ((draft->shard != shard || draft->is_full) && !finish_draft(m->batch, draft, err))
            return false;
        draft->shard = shard;
        if (!add_to_draft(m->batch, draft, piece->extent, piece->added, input, err))
            return false;
    }
    return vec_push(&m->batch->used, *piece) || error_no_memory(err);
}

bool batch_make(struct batch *batch, struct draft *drafts, const unsigned *depths, size_t count,
                struct error *err)
{
    uint64_t share =
        batch->history->options.merge_memory / (count + (batch->fleet.kind == FLEET_STACKS));
    batch->draft_memory = MAX(share, (uint64_t)LEAST_DRAFT_MEMORY);
    struct making making = { .batch = batch, .drafts = drafts, .depths = depths, .count = count };
    struct reading reading = { .history = batch->history, .take = take_piece, .context = &making };
    bool is_made = read_pieces(&reading, &batch->inputs, err);
    for (size_t i = 0; i < count; i++) {
        is_made = is_made && finish_draft(batch, &drafts[i], err);
        sum_release(&drafts[i].sum);
    }
    is_made = is_made && (!batch->fleet.sum || finish_fleet(batch, err));
    sum_release(&batch->fleet.sum);
    return is_made;
}

/* The names are hex digits that the server chose. */
void batch_add_names(const struct batch *batch, struct buffer *sql)
{
    buffer_add_text(sql, "(''");
    vec_each(piece, &batch->used)
        buffer_printf(sql, ", '%.*s'", (int)strspn(piece->name, "0123456789abcdef"), piece->name);
    buffer_add_text(sql, ")");
}

static void insert_rollup(const struct batch *batch, struct session *session,
                          const struct made_rollup *made)
{
    const struct piece *piece = &made->piece;
    int64_t has_siblings = session_number(
        session,
        "SELECT 1 FROM history_rollups WHERE kind = ? AND level = ? AND start_ns = ? AND shard = ? "
        "AND " JOINABLE " LIMIT 1",
        VALUES(sql_int(piece->kind), sql_int(batch->level), sql_int(batch->start),
               sql_int(piece->shard)));
    session_run(session,
                "INSERT INTO history_rollups (name, kind, level, start_ns, shard, from_ns, to_ns, "
                "rolled, has_siblings, labels, bytes, cost, added_ns, made_ns) "
                "VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                VALUES(sql_text(piece->name), sql_int(piece->kind), sql_int(batch->level),
                       sql_int(batch->start), sql_int(piece->shard), sql_int(piece->extent.from),
                       sql_int(piece->extent.to), sql_int(batch->is_rolled), sql_int(has_siblings),
                       sql_blob(made->bloom.bits, made->bloom.size), sql_int(piece->bytes),
                       sql_int(piece->cost), sql_int(piece->added), sql_int(unix_ns_now())));
    session_keep_object(session, history_key(piece->name).text);
}

bool batch_commit(struct batch *batch, struct session *session, struct buffer *sql,
                  int64_t more_bytes, struct error *err)
{
    if (!buffer_text(sql)[0])
        return error_no_memory(err);
    if ((size_t)session_run(session, buffer_text(sql), NULL) != batch->used.count)
        return session_check(session, err);
    vec_each(made, &batch->made) {
        insert_rollup(batch, session, made);
        more_bytes += made->piece.bytes;
    }
    state_add_bytes(session, more_bytes);
    batch->is_committed = session_commit(session, err);
    return batch->is_committed;
}
