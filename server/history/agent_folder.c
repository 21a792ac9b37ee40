#include "server/history/agent_folder.h"

#include <inttypes.h>
#include <stdio.h>

bool folder_listing_make(struct folder_listing *listing, int folder, struct error *err)
{
    if (!segment_folder_list(folder, &listing->files, err))
        return false;
    vec_each(file, &listing->files)
        listing->longest = MAX(listing->longest, segment_file_period(file).to - file->start);
    return true;
}

struct period folder_extent(const struct folder_listing *listing)
{
    struct period extent = { 0 };
    vec_each(file, &listing->files)
        extent = period_around(extent, segment_file_period(file));
    return extent;
}

/* Returns the index of the first file that may reach a time. */
static size_t first_file_at(const struct folder_listing *listing, int64_t time)
{
    return time > listing->longest
               ? vec_upper_bound(&listing->files, start, (uint64_t)(time - listing->longest))
               : 0;
}

static bool list_files(const struct folder_listing *listing, struct period span, piece_list *pieces)
{
    const struct segment_file *files = listing->files.items;
    for (size_t i = first_file_at(listing, span.from);
         i < listing->files.count && files[i].start < span.to; i++) {
        struct piece piece = {
            .type = PIECE_FILE, .file = i, .extent = segment_file_period(&files[i]), .part = span
        };
        if (periods_overlap(piece.extent, span) && !vec_push(pieces, piece))
            return false;
    }
    return true;
}

/* Returns the start of the next file after the window, or INT64_MAX. */
static int64_t describe_window(const struct folder_listing *listing, struct piece *piece)
{
    const struct segment_file *files = listing->files.items;
    uint64_t hash = (uint64_t)piece->part.from;
    size_t i = first_file_at(listing, piece->part.from);
    for (; i < listing->files.count && files[i].start < piece->part.to; i++) {
        if (!periods_overlap(segment_file_period(&files[i]), piece->part))
            continue;
        piece->extent = period_around(piece->extent, segment_file_period(&files[i]));
        hash = hash_mix(hash, hash_bytes(files[i].id.text, sizeof files[i].id.text));
    }
    snprintf(piece->name, sizeof piece->name, "%016" PRIx64, hash);
    return i < listing->files.count ? files[i].start : INT64_MAX;
}

bool folder_list_span(const struct folder_listing *listing, enum rollup_kind kind, unsigned level,
                      struct period span, piece_list *pieces)
{
    if (level <= MINUTE_LEVEL) /* One host's minute is only a few files. */
        return list_files(listing, span, pieces);
    int64_t length = levels[level].length;
    for (int64_t start = span.from; start < span.to;) {
        struct piece piece = { .type = PIECE_WINDOW,
                               .part = { start, start + length },
                               .kind = is_totals(kind) ? HOST_TOTALS : HOST_STACKS,
                               .level = level };
        int64_t next = describe_window(listing, &piece);
        if (piece.extent.to && !vec_push(pieces, piece))
            return false;
        start = piece.extent.to > piece.part.to ? piece.part.to : round_down(next, length);
    }
    return true;
}
