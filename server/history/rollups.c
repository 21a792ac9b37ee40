/* Decides what to roll up, and when. A roll-up never changes: a late segment makes another for the
 * same window, which goes up the levels by itself, and is later joined with its siblings. */
#include "core/base/io.h"
#include "server/history/rollup_batch.h"
#include "server/history/view.h"
#include "server/store/loose_objects.h"

#include <inttypes.h>
#include <stdio.h>

enum { HOSTS_IN_A_SHARD = 16, TOTALS_SHARD_BITS = 4, MAX_LANE_BITS = 3, MANY_SIBLINGS = 4 };

/* A level waits this long for the one below it, and what came late waits as long for more. */
#define PATIENCE (20 * NS_PER_SECOND)
/* A lane stops after this long, so that a backlog in one place does not starve the rest. */
#define ROUND_NS (20 * NS_PER_SECOND)

/* The work that one lock covers. */
struct lane {
    struct history *history;
    int64_t hurry;
    bool has_worked;
    int64_t deadline;
    char name[48];
    struct named_lock lock;
};

static void lane_free(struct lane *lane)
{
    named_lock_release(&lane->lock);
}

static bool lane_enter(struct lane *lane, const char *what, unsigned number, struct error *err)
{
    snprintf(lane->name, sizeof lane->name, "roll up %s %u", what, number);
    lane->deadline = monotonic_ns() + ROUND_NS;
    return named_lock_try(&lane->lock, lane->history->database, lane->name, err);
}

static bool lane_goes_on(const struct lane *lane)
{
    return lane->lock.is_held && !lane->history->is_stopping && monotonic_ns() < lane->deadline;
}

/* A window in the future, from a clock that runs ahead, waits no longer than any other. */
static bool is_due(const struct lane *lane, unsigned level, int64_t start, int64_t waiting_since)
{
    int64_t now = unix_ns_now(), wait = levels[level].length + PATIENCE * level;
    bool is_hurried = level == MINUTE_LEVEL ? waiting_since <= lane->hurry : lane->hurry > 0;
    return is_hurried || waiting_since + wait <= now ||
           (start + wait <= now && waiting_since + PATIENCE <= now);
}

/* The statement's rows are the start of a window, when its oldest input came, and their number. */
static bool find_due_windows(const struct lane *lane, unsigned level, const char *sql,
                             i64_vec *starts, struct error *err)
{
    SCOPED(session_end) struct session session = session_to_read(lane->history->database);
    SCOPED(statement_end) struct statement rows = statement_begin(&session, sql, NULL);
    while (statement_next(&rows)) {
        int64_t start = statement_int(&rows, 0);
        bool is_full = level == MINUTE_LEVEL && statement_int(&rows, 2) >= BATCH_FILES;
        if ((is_full || is_due(lane, level, start, statement_int(&rows, 1))) &&
            !vec_push(starts, start))
            return error_no_memory(err);
    }
    return session_check(&session, err);
}

static bool select_inputs(struct batch *batch, const char *sql, bool are_segments,
                          struct error *err)
{
    SCOPED(session_end) struct session session = session_to_read(batch->history->database);
    SCOPED(statement_end) struct statement rows = statement_scan(&session, sql, NULL);
    while (statement_next(&rows)) {
        struct piece piece = are_segments ? segment_of_row(&rows) : rollup_of_row(&rows);
        if (!batch_offer(batch, &piece, &session))
            break;
    }
    return session_check(&session, err);
}

/* A segment that crosses into the next minute is then pending there. */
static bool roll_up_minute(struct lane *lane, const char *in_lane, int64_t start, unsigned depth,
                           struct error *err)
{
    SCOPED(batch_free)
    struct batch batch = { lane->history, MINUTE_LEVEL, start, .fleet.kind = FLEET_STACKS };
    SCOPED(buffer_free) struct buffer update = { 0 };
    char select[512];
    snprintf(select, sizeof select,
             "SELECT " SEGMENT_COLUMNS " FROM history_segments WHERE rolled_ns < to_ns AND "
             "rolled_ns = %" PRId64 " AND %s ORDER BY shard",
             start, in_lane);
    struct draft drafts[] = {
        { HOST_STACKS }, { HOST_SNAPSHOTS }, { HOST_TOTALS }, { FLEET_TOTALS }
    };
    const unsigned depths[COUNT_OF(drafts)] = { depth, depth,
                                                depth - MIN(depth, (unsigned)TOTALS_SHARD_BITS) };
    if (!select_inputs(&batch, select, true, err) ||
        !batch_make(&batch, drafts, depths, COUNT_OF(drafts), err))
        return false;
    if (!batch.used.count)
        return true;
    lane->has_worked = true;
    int64_t end = start + NS_PER_MINUTE, finished_bytes = 0;
    vec_each(piece, &batch.used)
        finished_bytes += piece->extent.to <= end ? piece->bytes : 0;
    buffer_printf(&update,
                  "UPDATE history_segments SET rolled_ns = %" PRId64 " WHERE rolled_ns < to_ns AND "
                  "rolled_ns = %" PRId64 " AND name IN ",
                  end, start);
    batch_add_names(&batch, &update);
    SCOPED(session_end) struct session session = session_to_append(lane->history->database);
    return batch_commit(&batch, &session, &update, finished_bytes, err);
}

static bool run_segment_lane(struct lane *lane, unsigned number, unsigned lane_bits, unsigned depth,
                             struct error *err)
{
    SCOPED(vec_release) i64_vec starts = { 0 };
    char in_lane[64], select[256];
    snprintf(in_lane, sizeof in_lane, "shard / %u %% %u = %u", 1U << (SHARD_DEPTH - lane_bits),
             1U << lane_bits, number);
    snprintf(select, sizeof select,
             "SELECT rolled_ns, min(added_ns), count(*) FROM history_segments "
             "WHERE rolled_ns < to_ns AND %s GROUP BY rolled_ns ORDER BY rolled_ns",
             in_lane);
    if (!lane_enter(lane, "segments", number, err) ||
        (lane->lock.is_held && !find_due_windows(lane, MINUTE_LEVEL, select, &starts, err)))
        return false;
    vec_each(start, &starts)
        if (lane_goes_on(lane) && !roll_up_minute(lane, in_lane, *start, depth, err))
            return false;
    return true;
}

static unsigned host_shard_depth(struct history *history)
{
    SCOPED(session_end) struct session session = session_to_read(history->database);
    int64_t hosts = label_value_count(&session, HOST_LABEL);
    unsigned depth = 0;
    while (depth < SHARD_DEPTH && hosts >> depth > HOSTS_IN_A_SHARD)
        depth++;
    return depth;
}

/* A large fleet's segments are divided into lanes, so that several replicas can work at once. */
bool roll_up_segments(struct history *history, int64_t hurry, bool *has_worked, struct error *err)
{
    unsigned depth = host_shard_depth(history);
    unsigned lane_bits =
        MIN(depth - MIN(depth, (unsigned)TOTALS_SHARD_BITS), (unsigned)MAX_LANE_BITS);
    for (unsigned number = 0; number < 1U << lane_bits; number++) {
        SCOPED(lane_free) struct lane lane = { history, hurry };
        if (!run_segment_lane(&lane, number, lane_bits, depth, err))
            return false;
        *has_worked |= lane.has_worked;
    }
    return true;
}

static bool make_of_rollups(struct batch *batch, enum rollup_kind kind, const char *condition,
                            struct error *err)
{
    char select[512];
    snprintf(select, sizeof select,
             "SELECT " ROLLUP_COLUMNS " FROM history_rollups WHERE %s ORDER BY shard, cost",
             condition);
    return select_inputs(batch, select, false, err) &&
           batch_make(batch, &(struct draft){ kind }, &(unsigned){ SHARD_DEPTH }, 1, err);
}

static bool roll_up_window(struct lane *lane, enum rollup_kind kind, unsigned level, int64_t start,
                           struct error *err)
{
    SCOPED(batch_free) struct batch batch = { lane->history, level, start };
    SCOPED(buffer_free) struct buffer update = { 0 };
    char condition[200];
    snprintf(condition, sizeof condition,
             "rolled = 0 AND kind = %d AND level = %u AND start_ns >= %" PRId64
             " AND start_ns < %" PRId64,
             kind, level - 1, start, start + levels[level].length);
    if (!make_of_rollups(&batch, kind, condition, err))
        return false;
    if (!batch.used.count)
        return true;
    lane->has_worked = true;
    buffer_add_text(&update, "UPDATE history_rollups SET rolled = 1 WHERE rolled = 0 AND name IN ");
    batch_add_names(&batch, &update);
    SCOPED(session_end) struct session session = session_to_append(lane->history->database);
    return batch_commit(&batch, &session, &update, 0, err);
}

static bool roll_up_level(struct lane *lane, enum rollup_kind kind, unsigned level,
                          struct error *err)
{
    SCOPED(vec_release) i64_vec starts = { 0 };
    char select[256];
    snprintf(select, sizeof select,
             "SELECT start_ns - start_ns %% %" PRId64
             ", min(made_ns), count(*) FROM history_rollups "
             "WHERE rolled = 0 AND kind = %d AND level = %u GROUP BY 1 ORDER BY 1",
             levels[level].length, kind, level - 1);
    if (!find_due_windows(lane, level, select, &starts, err))
        return false;
    vec_each(start, &starts)
        if (lane_goes_on(lane) && !roll_up_window(lane, kind, level, *start, err))
            return false;
    return true;
}

struct siblings {
    unsigned level;
    int64_t start, shard;
    bool is_rolled;
};

static bool join_siblings(struct lane *lane, enum rollup_kind kind, const struct siblings *siblings,
                          struct error *err)
{
    SCOPED(batch_free)
    struct batch batch = { .history = lane->history,
                           .level = siblings->level,
                           .start = siblings->start,
                           .is_rolled = siblings->is_rolled };
    SCOPED(buffer_free) struct buffer removal = { 0 };
    char condition[200];
    snprintf(condition, sizeof condition,
             "kind = %d AND level = %u AND start_ns = %" PRId64 " AND shard = %" PRId64
             " AND rolled + 0 = %d AND " JOINABLE,
             kind, siblings->level, siblings->start, siblings->shard, siblings->is_rolled);
    if (!make_of_rollups(&batch, kind, condition, err))
        return false;
    if (batch.used.count < 2)
        return true;
    lane->has_worked = true;
    buffer_printf(&removal, "DELETE FROM history_rollups WHERE rolled = %d AND name IN ",
                  siblings->is_rolled);
    batch_add_names(&batch, &removal);
    int64_t bytes = 0;
    SCOPED(session_end) struct session session = session_to_append(lane->history->database);
    vec_each(piece, &batch.used) {
        session_drop_object(&session, history_key(piece->name).text, piece->bytes, READERS_SECONDS);
        bytes += piece->bytes;
    }
    return batch_commit(&batch, &session, &removal, -bytes, err);
}

typedef VEC(struct siblings) siblings_list;

/* A few siblings wait for more, so that a large roll-up is not written again for each. */
static bool find_siblings(const struct lane *lane, enum rollup_kind kind, siblings_list *due,
                          struct error *err)
{
    enum { LEVEL, START, SHARD, ROLLED, COUNT, NEWEST };
    SCOPED(session_end) struct session session = session_to_read(lane->history->database);
    SCOPED(statement_end)
    struct statement rows = statement_begin(
        &session,
        "SELECT r.level, r.start_ns, r.shard, r.rolled, count(*), max(r.made_ns) FROM "
        "(SELECT DISTINCT level, start_ns, shard FROM history_rollups WHERE has_siblings = 1 AND "
        "kind = ?1) marked CROSS JOIN history_rollups r WHERE r.kind = ?1 AND r.level = "
        "marked.level "
        "AND r.start_ns = marked.start_ns AND r.shard = marked.shard AND r." JOINABLE " "
        "GROUP BY r.level, r.start_ns, r.shard, r.rolled HAVING count(*) > 1",
        VALUES(sql_int(kind)));
    while (statement_next(&rows)) {
        struct siblings siblings = { .level = MIN((unsigned)statement_int(&rows, LEVEL), TOP_LEVEL),
                                     .start = statement_int(&rows, START),
                                     .shard = statement_int(&rows, SHARD),
                                     .is_rolled = statement_int(&rows, ROLLED) };
        int64_t wait = MIN(levels[siblings.level].length, NS_PER_HOUR);
        bool is_quiet = statement_int(&rows, NEWEST) + wait <= unix_ns_now();
        if ((lane->hurry || is_quiet || statement_int(&rows, COUNT) >= MANY_SIBLINGS) &&
            !vec_push(due, siblings))
            return error_no_memory(err);
    }
    return session_check(&session, err);
}

static bool run_kind_lane(struct lane *lane, enum rollup_kind kind, struct error *err)
{
    SCOPED(vec_release) siblings_list due = { 0 };
    if (!lane_enter(lane, "kind", kind, err))
        return false;
    for (unsigned level = MINUTE_LEVEL + 1; level < LEVEL_COUNT && lane_goes_on(lane); level++)
        if (!roll_up_level(lane, kind, level, err))
            return false;
    lane->deadline = monotonic_ns() + ROUND_NS;
    if (lane_goes_on(lane) && !find_siblings(lane, kind, &due, err))
        return false;
    vec_each(siblings, &due)
        if (lane_goes_on(lane) && !join_siblings(lane, kind, siblings, err))
            return false;
    return true;
}

bool roll_up_windows(struct history *history, int64_t hurry, bool *has_worked, struct error *err)
{
    for (enum rollup_kind kind = 0; kind < KIND_COUNT; kind++) {
        SCOPED(lane_free) struct lane lane = { history, hurry };
        if (!run_kind_lane(&lane, kind, err))
            return false;
        *has_worked |= lane.has_worked;
    }
    return true;
}
