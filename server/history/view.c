/* In the SQL here, "+ 0" keeps a database from choosing that column's index over a smaller one. */
#include "server/history/view.h"

#include "core/base/io.h"
#include "core/base/text.h"
#include "server/history/agent_folder.h"
#include "server/history/bloom.h"
#include "server/history/uploads.h"

#include <inttypes.h>

enum { MAX_SHARDED_VALUES = 32, ROWS_FOR_A_FILE = 64 };
enum { SEGMENT_LABELS_COLUMN = 8, ROLLUP_LABELS_COLUMN = 10 };

static void read_horizons(struct view *view)
{
    SCOPED(statement_end)
    struct statement rows =
        statement_begin(&view->session, "SELECT name, value FROM history_state", NULL);
    while (statement_next(&rows)) {
        const char *number = after_prefix(statement_text(&rows, 0), STATE_HORIZON);
        unsigned long level = number ? strtoul(number, NULL, 10) : LEVEL_COUNT;
        if (level < LEVEL_COUNT)
            view->horizons[level] = statement_int(&rows, 1);
    }
    for (unsigned level = TOP_LEVEL; level-- > 0;)
        view->horizons[level] = MAX(view->horizons[level], view->horizons[level + 1]);
}

bool view_open(struct view *view, struct history *history, struct error *err)
{
    view->history = history;
    if (history->folder >= 0 && !folder_listing_make(&view->listing, history->folder, err))
        return false;
    view->session = session_to_read(history->database);
    view->has_session = true;
    read_horizons(view);
    return session_check(&view->session, err);
}

bool view_finish(struct view *view, struct error *err)
{
    session_end(&view->session);
    view->has_session = false;
    return session_check(&view->session, err);
}

void view_free(struct view *view)
{
    if (view->has_session)
        session_end(&view->session);
    vec_free(&view->listing.files);
}

static void widen(struct period *extent, struct session *session, const char *sql)
{
    SCOPED(statement_end) struct statement row = statement_begin(session, sql, NULL);
    if (statement_next(&row) && statement_int(&row, 1))
        *extent = period_around(*extent,
                                (struct period){ statement_int(&row, 0), statement_int(&row, 1) });
}

struct period view_extent(struct view *view)
{
    struct period extent = folder_extent(&view->listing), uploads = uploads_extent(&view->session);
    widen(&extent, &view->session,
          "SELECT min(from_ns + 0), max(to_ns + 0) FROM history_segments WHERE rolled_ns < to_ns");
    widen(&extent, &view->session,
          "SELECT min(from_ns), max(to_ns) FROM history_rollups WHERE rolled = 0 AND kind = 4");
    _Static_assert(FLEET_TOTALS == 4, "the query names it");
    return uploads.to ? period_around(extent, uploads) : extent;
}

struct period view_bound(struct view *view, struct period period)
{
    if (period.from && period.to)
        return period;
    struct period extent = view_extent(view);
    if (!extent.to)
        extent = (struct period){ unix_ns_now() - NS_PER_HOUR, unix_ns_now() };
    extent = round_out(extent, NS_PER_SECOND);
    if (period.from)
        return (struct period){ period.from, MAX(extent.to, period.from + 1) };
    return period.to ? (struct period){ MIN(extent.from, period.to - 1), period.to } : extent;
}

unsigned view_finest_level(const struct view *view, int64_t time)
{
    unsigned level = 0;
    while (level < TOP_LEVEL && time < view->horizons[level])
        level++;
    return level;
}

static struct piece piece_of_row(const struct statement *row, enum piece_type type)
{
    enum { NAME, FROM, TO, SHARD, BYTES, COST, ADDED, PART };
    struct piece piece = { .type = type,
                           .extent = { statement_int(row, FROM), statement_int(row, TO) },
                           .part = { statement_int(row, PART), INT64_MAX },
                           .shard = (uint32_t)statement_int(row, SHARD),
                           .bytes = statement_int(row, BYTES),
                           .cost = statement_int(row, COST),
                           .added = statement_int(row, ADDED) };
    snprintf(piece.name, sizeof piece.name, "%s", statement_text(row, NAME));
    return piece;
}

struct piece segment_of_row(const struct statement *row)
{
    return piece_of_row(row, PIECE_SEGMENT);
}

struct piece rollup_of_row(const struct statement *row)
{
    enum { KIND = 8, LEVEL };
    struct piece piece = piece_of_row(row, PIECE_ROLLUP);
    piece.kind = (enum rollup_kind)statement_int(row, KIND);
    piece.level = MIN((unsigned)statement_int(row, LEVEL), (unsigned)TOP_LEVEL);
    piece.part.to = piece.part.from + levels[piece.level].length;
    return piece;
}

/* Only numbers go into the text. */
static void add_shard_condition(struct buffer *sql, const char *column,
                                const struct label_pairs *filter, const char *key, bool only_leaves)
{
    size_t values = 0;
    vec_each(label, &filter->all)
        values += strcmp(label->key, key) == 0;
    if (!values || values > MAX_SHARDED_VALUES)
        return;
    buffer_printf(sql, " AND %s IN (%d", column, ROOT_SHARD);
    vec_each(label, &filter->all) {
        uint32_t shard = strcmp(label->key, key) == 0 ? leaf_shard_of(label->value) : ROOT_SHARD;
        for (; shard > ROOT_SHARD; shard = only_leaves ? ROOT_SHARD : shard / 2)
            buffer_printf(sql, ", %" PRIu32, shard);
    }
    buffer_add_text(sql, ")");
}

static bool may_match(const struct statement *row, int column, const struct label_pairs *filter)
{
    size_t size;
    const void *bits = statement_blob(row, column, &size);
    return bloom_may_match(bits, size, filter);
}

static struct statement select_in_span(struct view *view, struct buffer *sql, struct period span)
{
    if (!buffer_text(sql)[0])
        error_no_memory(&view->session.failure);
    return statement_scan(&view->session, buffer_text(sql),
                          VALUES(sql_int(span.from), sql_int(span.to)));
}

static void add_piece(struct view *view, struct listing *listing, const struct piece *piece,
                      bool counts)
{
    if (!vec_push(listing->pieces, *piece))
        error_no_memory(&view->session.failure);
    listing->files_left -= counts;
    listing->cost_left -= counts ? piece->cost : 0;
}

static void list_folder(struct view *view, enum rollup_kind kind, unsigned level,
                        struct period span, struct listing *listing)
{
    size_t known = listing->pieces->count;
    if (!folder_list_span(&view->listing, kind, level, span, listing->pieces))
        error_no_memory(&view->session.failure);
    listing->files_left -= level ? 0 : (int64_t)(listing->pieces->count - known);
}

/* Rows that the filter rejects cost little, but a fleet has very many. */
static void list_segments_where(struct view *view, const char *condition, const char *shard,
                                struct period span, struct listing *listing)
{
    SCOPED(buffer_free) struct buffer sql = { 0 };
    buffer_printf(&sql, "SELECT " SEGMENT_COLUMNS ", labels FROM history_segments WHERE %s",
                  condition);
    add_shard_condition(&sql, shard, listing->filter, HOST_LABEL, true);
    SCOPED(statement_end) struct statement rows = select_in_span(view, &sql, span);
    for (size_t rejected = 0; listing_fits(listing) && statement_next(&rows);) {
        struct piece piece = segment_of_row(&rows);
        piece.part = span;
        if (may_match(&rows, SEGMENT_LABELS_COLUMN, listing->filter))
            add_piece(view, listing, &piece, true);
        else if (++rejected % ROWS_FOR_A_FILE == 0)
            listing->files_left--;
    }
}

static int compare_starts(const void *left, const void *right)
{
    const struct piece *a = left, *b = right;
    return a->extent.from != b->extent.from ? COMPARE(a->extent.from, b->extent.from)
                                            : strcmp(a->name, b->name);
}

void view_list_segments(struct view *view, struct period span, struct listing *listing)
{
    if (view->history->folder >= 0) {
        list_folder(view, HOST_STACKS, 0, span, listing);
        return;
    }
    size_t known = listing->pieces->count;
    /* An index can bound only the start, so the few long segments have one of their own. */
    list_segments_where(view,
                        "to_ns > ?1 AND from_ns < ?2 AND from_ns >= ?1 - 60000000000 "
                        "AND to_ns - from_ns <= 60000000000",
                        "shard", span, listing);
    list_segments_where(view, "to_ns > ?1 AND from_ns + 0 < ?2 AND to_ns - from_ns > 60000000000",
                        "shard + 0", span, listing);
    if (listing->pieces->count > known)
        qsort(listing->pieces->items + known, listing->pieces->count - known, sizeof(struct piece),
              compare_starts);
}

/* Totals also tell that a sender was there without any matching sample, so none is left out. */
static void list_rollups(struct view *view, enum rollup_kind kind, unsigned level, bool is_lower,
                         struct period span, struct listing *listing)
{
    SCOPED(buffer_free) struct buffer sql = { 0 };
    buffer_printf(&sql,
                  "SELECT " ROLLUP_COLUMNS
                  ", labels FROM history_rollups WHERE kind = %d AND %s %u "
                  "AND start_ns >= ? AND start_ns < ?",
                  kind, is_lower ? "rolled = 0 AND level <" : "level =", level);
    add_shard_condition(&sql, "shard", listing->filter,
                        is_of_fleet(kind) ? SERVICE_LABEL : HOST_LABEL, false);
    SCOPED(statement_end) struct statement rows = select_in_span(view, &sql, span);
    while (listing_fits(listing) && statement_next(&rows)) {
        struct piece piece = rollup_of_row(&rows);
        if (is_totals(kind) || may_match(&rows, ROLLUP_LABELS_COLUMN, listing->filter))
            add_piece(view, listing, &piece, kind != HOST_SNAPSHOTS);
    }
}

static void list_pending_segments(struct view *view, enum rollup_kind kind, struct period span,
                                  struct listing *listing)
{
    SCOPED(buffer_free) struct buffer sql = { 0 };
    buffer_add_text(&sql, "SELECT " SEGMENT_COLUMNS ", labels FROM history_segments "
                          "WHERE rolled_ns < to_ns AND to_ns + 0 > ? AND rolled_ns < ?");
    add_shard_condition(&sql, "shard + 0", listing->filter, HOST_LABEL, true);
    SCOPED(statement_end) struct statement rows = select_in_span(view, &sql, span);
    while (statement_next(&rows)) {
        struct piece piece = segment_of_row(&rows);
        piece.part = period_within(piece.part, span);
        if (is_totals(kind) || may_match(&rows, SEGMENT_LABELS_COLUMN, listing->filter))
            add_piece(view, listing, &piece, false);
    }
}

void view_list_windows(struct view *view, enum rollup_kind kind, unsigned level, struct period span,
                       struct listing *listing)
{
    if (view->history->folder >= 0) {
        list_folder(view, kind, level, span, listing);
        return;
    }
    for (int is_lower = 0; is_lower <= (level > MINUTE_LEVEL); is_lower++) {
        list_rollups(view, kind, level, is_lower, span, listing);
        if (!is_totals(kind))
            list_rollups(view, HOST_SNAPSHOTS, level, is_lower, span, listing);
    }
    if (listing_fits(listing))
        list_pending_segments(view, kind, span, listing);
}
