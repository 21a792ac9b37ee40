/* Opens a history, runs its upkeep, and measures it. */
#include "core/base/io.h"
#include "server/history/internal.h"
#include "server/store/job.h"

enum { PAUSE_MS = 5000 };

const struct history_options default_history_options = {
    .keep = { NS_PER_DAY, 7 * NS_PER_DAY, 60 * NS_PER_DAY, 400 * NS_PER_DAY },
    .keep_merges = 7 * NS_PER_DAY,
    .max_label_values = 100000,
    .merge_memory = UINT64_C(1) << 30,
};

struct history *history_open(struct store *store, int folder, const struct history_options *options,
                             struct error *err)
{
    struct history *history = malloc(sizeof *history);
    if (!history) {
        close_fd(&folder);
        error_no_memory(err);
        return NULL;
    }
    *history = (struct history){ .store = store,
                                 .database = store_database(store),
                                 .folder = folder,
                                 .options = *options,
                                 .cache = FILE_CACHE_EMPTY,
                                 .labels_lock = PTHREAD_MUTEX_INITIALIZER,
                                 .upkeep_lock = PTHREAD_MUTEX_INITIALIZER };
    return history;
}

void history_close(struct history *history)
{
    if (!history)
        return;
    history->is_stopping = true;
    job_stop(history->job);
    close_fd(&history->folder);
    file_cache_free(&history->cache);
    map_free(&history->counted_labels);
    map_free(&history->damaged);
    free(history);
}

/* Deleting comes first and does not depend on the rest, since a full disk stops roll-ups. */
static bool run_upkeep(struct history *history, int64_t hurry, bool *has_worked, struct error *err)
{
    *has_worked = false;
    if (!history_expire_merges(history, err))
        return false;
    if (!store_is_persistent(history->store))
        return true;
    pthread_mutex_lock(&history->upkeep_lock);
    bool is_sound = expire_history(history, has_worked, err) &&
                    roll_up_segments(history, hurry, has_worked, err) &&
                    roll_up_windows(history, hurry, has_worked, err);
    pthread_mutex_unlock(&history->upkeep_lock);
    return is_sound;
}

static bool step_upkeep(void *context, bool *is_done, struct error *err)
{
    bool has_worked;
    bool is_sound = run_upkeep(context, 0, &has_worked, err);
    *is_done = !has_worked;
    return is_sound;
}

bool history_start(struct history *history, struct error *err)
{
    /* The parts of the work have their own locks, so that replicas can share it. */
    const struct job_plan plan = {
        .name = "roll up the history", .step = step_upkeep, .context = history, .pause_ms = PAUSE_MS
    };
    history->job = job_start(NULL, &plan, err);
    return history->job;
}

bool history_catch_up(struct history *history, struct error *err)
{
    int64_t now = unix_ns_now();
    for (bool has_worked = true; has_worked;)
        if (!run_upkeep(history, now, &has_worked, err))
            return false;
    return true;
}

bool history_write_sizes(struct history *history, struct json_writer *json, struct error *err)
{
    int64_t files[LEVEL_COUNT] = { 0 }, bytes[LEVEL_COUNT] = { 0 };
    SCOPED(session_end) struct session session = session_to_read(history->database);
    SCOPED(statement_end)
    struct statement rows = statement_begin(
        &session,
        "SELECT 0, count(*), CAST(sum(bytes) AS BIGINT) FROM history_segments UNION ALL "
        "SELECT level, count(*), CAST(sum(bytes) AS BIGINT) FROM history_rollups GROUP BY level",
        NULL);
    while (statement_next(&rows)) {
        size_t level = MIN((size_t)statement_int(&rows, 0), (size_t)TOP_LEVEL);
        files[level] = statement_int(&rows, 1);
        bytes[level] = statement_int(&rows, 2);
    }
    jw_array(json, "levels");
    for (size_t level = 0; level < LEVEL_COUNT; level++) {
        jw_object(json, NULL);
        jw_int(json, "seconds", levels[level].length / NS_PER_SECOND);
        jw_int(json, "files", files[level]);
        jw_int(json, "bytes", bytes[level]);
        jw_end_object(json);
    }
    jw_end_array(json);
    return session_check(&session, err);
}

struct history_counts history_count(struct history *history)
{
    SCOPED(session_end) struct session session = session_to_read(history->database);
    int64_t pending = session_number(
        &session, "SELECT count(*) FROM history_segments WHERE rolled_ns < to_ns", NULL);
    return (struct history_counts){ .stored = history->stored,
                                    .duplicates = history->duplicates,
                                    .dropped = history->dropped,
                                    .pending = (uint64_t)pending };
}
