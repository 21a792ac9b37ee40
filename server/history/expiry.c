/* Deletes what the next level holds, once it is past its time. That time counts from the end of its
 * data or from its arrival, whichever is later, so that nothing is acknowledged and gone at once.
 * The commit that deletes something also moves its level's horizon past it. */
#include "core/base/io.h"
#include "server/history/internal.h"
#include "server/store/loose_objects.h"

#include <errno.h>
#include <stdio.h>

enum { BATCH = 500 };
/* Merges without a link. Without a store each is an open file. */
enum { MAX_MERGES = 1000, MAX_TEMPORARY_MERGES = 50 };
#define MAX_MERGE_BYTES (INT64_C(2) << 30)
#define KEEP_IDS (35 * NS_PER_DAY)

static void raise_horizon(struct session *session, const char *name, int64_t time)
{
    session_run(session,
                "INSERT INTO history_state VALUES (?, ?) ON CONFLICT (name) DO UPDATE "
                "SET value = excluded.value WHERE excluded.value > history_state.value",
                VALUES(sql_text(name), sql_int(time)));
}

struct expired {
    char name[sizeof(struct short_id)];
    struct segment_id id;
    int64_t bytes, to, from, sender;
    bool is_counted; /* in STATE_BYTES */
};

typedef VEC(struct expired) expired_list;

static void select_expired(struct session *session, const char *sql, const struct sql_value *values,
                           expired_list *list)
{
    enum { NAME, BYTES, TO, IS_COUNTED, ID, FROM, SENDER };
    SCOPED(statement_end) struct statement rows = statement_begin(session, sql, values);
    while (statement_next(&rows)) {
        struct expired row = { .bytes = statement_int(&rows, BYTES),
                               .to = statement_int(&rows, TO),
                               .from = statement_int(&rows, FROM),
                               .sender = statement_int(&rows, SENDER),
                               .is_counted = statement_int(&rows, IS_COUNTED) };
        snprintf(row.name, sizeof row.name, "%s", statement_text(&rows, NAME));
        snprintf(row.id.text, sizeof row.id.text, "%s", statement_text(&rows, ID));
        if (!vec_push(list, row))
            error_no_memory(&session->failure);
    }
}

/* What could never be rolled up goes with the oldest of the rest. */
static void find_expired(const struct history *history, struct session *session, unsigned level,
                         int64_t window, expired_list *list)
{
    const int64_t *keep = history->options.keep;
    int64_t now = unix_ns_now(), cutoff = MAX(now - keep[levels[level].keep], 0);
    int64_t end = round_down(cutoff, window);
    int64_t last_chance = level == TOP_LEVEL ? cutoff : now - keep[KEEP_DAYS] - NS_PER_DAY;
    if (!level)
        select_expired(
            session,
            "SELECT name, bytes, to_ns, CASE WHEN rolled_ns < to_ns THEN 0 ELSE 1 END, "
            "id, from_ns, sender FROM history_segments WHERE from_ns < ?1 AND "
            "to_ns + 0 <= ?1 AND added_ns < ?2 AND (rolled_ns >= to_ns OR added_ns < ?3) "
            "ORDER BY from_ns LIMIT ?4",
            VALUES(sql_int(end), sql_int(cutoff), sql_int(last_chance), sql_int(BATCH)), list);
    for (enum rollup_kind kind = 0; level && kind < KIND_COUNT && !list->count; kind++)
        select_expired(session,
                       "SELECT name, bytes, to_ns, 1, '', 0, 0 FROM history_rollups WHERE kind = ? "
                       "AND level = ? AND start_ns < ? AND added_ns < ? AND "
                       "(rolled = 1 OR added_ns < ?) LIMIT ?",
                       VALUES(sql_int(kind), sql_int(level), sql_int(end), sql_int(cutoff),
                              sql_int(last_chance), sql_int(BATCH)),
                       list);
}

/* A row for each segment would soon be most of the catalogue, so a sender's hour shares one. */
static bool delete_segment(struct session *session, const struct expired *segment)
{
    if (!session_run(session, "DELETE FROM history_segments WHERE id = ?",
                     VALUES(sql_text(segment->id.text))))
        return false;
    session_run(
        session,
        "INSERT INTO history_ids VALUES (?, ?, ?, ?) ON CONFLICT (hour_ns, sender) DO "
        "UPDATE SET ids = history_ids.ids || excluded.ids, changed_ns = excluded.changed_ns",
        VALUES(sql_int(round_down(segment->from, NS_PER_HOUR)), sql_int(segment->sender),
               sql_text(kept_id(&segment->id).text), sql_int(unix_ns_now())));
    return true;
}

static bool expire_level(struct history *history, unsigned level, bool *has_worked,
                         struct error *err)
{
    int64_t window = levels[MIN(level + 1, (unsigned)TOP_LEVEL)].length, horizon = 0, bytes = 0;
    SCOPED(vec_release) expired_list list = { 0 };
    SCOPED(session_end) struct session session = session_to_append(history->database);
    find_expired(history, &session, level, window, &list);
    if (!list.count)
        return session_check(&session, err);
    for (size_t i = 0; i < list.count; i++) {
        const struct expired *row = &list.items[i];
        if (level ? !session_run(&session, "DELETE FROM history_rollups WHERE name = ?",
                                 VALUES(sql_text(row->name)))
                  : !delete_segment(&session, row))
            continue;
        session_drop_object(&session, history_key(row->name).text, row->bytes, READERS_SECONDS);
        horizon = MAX(horizon, round_up(row->to, window));
        bytes += row->is_counted ? row->bytes : 0;
    }
    char name[32];
    snprintf(name, sizeof name, STATE_HORIZON "%u", level);
    raise_horizon(&session, name, horizon);
    state_add_bytes(&session, -bytes);
    *has_worked = true;
    return session_commit(&session, err);
}

static bool forget_ids_and_labels(struct history *history, struct error *err)
{
    struct sql_value cutoff = sql_int(round_down(unix_ns_now() - KEEP_IDS, NS_PER_HOUR));
    SCOPED(session_end) struct session session = session_to_append(history->database);
    int64_t hour = session_number(
        &session, "SELECT min(hour_ns) FROM history_ids WHERE hour_ns < ?1 AND changed_ns < ?1",
        &cutoff);
    if (session_run(&session, "DELETE FROM history_ids WHERE hour_ns = ? AND changed_ns < ?",
                    VALUES(sql_int(hour), cutoff)))
        raise_horizon(&session, STATE_IDS_HORIZON, hour + NS_PER_HOUR);
    forget_old_label_values(&session);
    return session_commit(&session, err);
}

bool expire_history(struct history *history, bool *has_worked, struct error *err)
{
    enum { MAX_BATCHES = 100 };
    SCOPED(named_lock_release) struct named_lock lock = { 0 };
    if (!named_lock_try(&lock, history->database, "delete old history", err))
        return false;
    for (unsigned level = 0; lock.is_held && level < LEVEL_COUNT; level++) {
        bool has_deleted = true;
        for (int batch = 0; has_deleted && batch < MAX_BATCHES && !history->is_stopping; batch++) {
            has_deleted = false;
            if (!expire_level(history, level, &has_deleted, err))
                return false;
            *has_worked |= has_deleted;
        }
    }
    return !lock.is_held || forget_ids_and_labels(history, err);
}

bool history_expire_merges(struct history *history, struct error *err)
{
    struct store *store = history->store;
    struct merge_limits limits = {
        .made_before = (unix_ns_now() - history->options.keep_merges) / NS_PER_SECOND,
        .count = store_is_persistent(store) ? MAX_MERGES : MAX_TEMPORARY_MERGES,
        .bytes = MAX_MERGE_BYTES,
    };
    return store_expire_merges(store, &limits, err);
}
