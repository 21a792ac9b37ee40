/* Lists the pieces of a history as they were at one moment, so that none is missed or listed twice
 * while roll-ups go on.
 *
 * A window holds its own level's roll-ups, and everything of the lower levels that has not been
 * rolled up yet. */
#pragma once

#include "server/history/pieces.h"

struct view {
    struct history *history;
    struct session session; /* a failure is noted here */
    bool has_session;
    struct folder_listing listing;
    /* From then on, the level is complete. Each is a multiple of the next level's length, and no
     * earlier than that level's. Before the last, some history has been deleted. */
    int64_t horizons[LEVEL_COUNT];
};

/* The view must start as zero. */
bool view_open(struct view *view, struct history *history, struct error *err) MUST_CHECK;
/* Ends the listing, and must come before the pieces are read. Fails if any listing did. */
bool view_finish(struct view *view, struct error *err) MUST_CHECK;
void view_free(struct view *view);

/* Of all data; zero if there is none. */
struct period view_extent(struct view *view);
/* Replaces the bounds that are 0 with those of the data. The result is never empty. */
struct period view_bound(struct view *view, struct period period);
/* The lowest level that is complete at that time. */
unsigned view_finest_level(const struct view *view, int64_t time);

/* What to list, and how much. */
struct listing {
    const struct label_pairs *filter;
    piece_list *pieces;
    /* These count the segments of level 0, or else the roll-ups. They are lowered by what is
     * listed, and the listing stops once one is negative. */
    int64_t files_left, cost_left;
};

static inline struct listing listing_of_all(const struct label_pairs *filter, piece_list *pieces)
{
    return (struct listing){ filter, pieces, INT64_MAX, INT64_MAX };
}

static inline bool listing_fits(const struct listing *listing)
{
    return listing->files_left >= 0 && listing->cost_left >= 0;
}

/* Lists the segments in any span, oldest first. */
void view_list_segments(struct view *view, struct period span, struct listing *listing);
/* Lists whole windows of a level. A kind of stacks comes with the snapshots. */
void view_list_windows(struct view *view, enum rollup_kind kind, unsigned level, struct period span,
                       struct listing *listing);

/* The columns that the next two read, and then `labels`. */
#define SEGMENT_COLUMNS "name, from_ns, to_ns, shard, bytes, cost, added_ns, rolled_ns"
#define ROLLUP_COLUMNS "name, from_ns, to_ns, shard, bytes, cost, added_ns, start_ns, kind, level"

struct piece segment_of_row(const struct statement *row); /* its part is what is not rolled up */
struct piece rollup_of_row(const struct statement *row);
