/* The files that a query or a roll-up adds up. */
#pragma once

#include "server/history/internal.h"

enum piece_type {
    PIECE_SEGMENT, /* of the store */
    PIECE_ROLLUP,
    PIECE_UPLOAD,
    PIECE_UPLOAD_TOTALS, /* a roll-up of one, which is made when it is read */
    PIECE_FILE,          /* a segment in an agent's folder */
    PIECE_WINDOW,        /* a roll-up of those, which is made when it is read */
};

struct piece {
    enum piece_type type;
    char name[sizeof(struct short_id)]; /* of its object, or an upload's ID */
    size_t file;                        /* for PIECE_FILE, its index */
    struct period extent;               /* of its data */
    struct period part;                 /* which is to be added; a roll-up's window */
    enum rollup_kind kind;              /* these two are of a roll-up */
    unsigned level;
    int64_t start, order; /* of an upload: its time 0, and its place in the catalogue */
    int64_t bin;          /* of PIECE_UPLOAD_TOTALS */
    uint32_t shard;
    int64_t bytes, cost, added;
};

typedef VEC(struct piece) piece_list;

static inline bool piece_is_rollup(const struct piece *piece)
{
    return piece->type == PIECE_ROLLUP || piece->type == PIECE_UPLOAD_TOTALS ||
           piece->type == PIECE_WINDOW;
}

static inline uint64_t piece_key(const struct piece *piece)
{
    return hash_bytes(piece->name, strlen(piece->name));
}

/* The segments of an agent's folder at one moment. */
struct folder_listing {
    segment_file_list files;
    int64_t longest;
};

/* Zero-initialise it. */
struct loaded_piece {
    struct profile *profile;
    struct segment_info segment; /* a roll-up has only its start */
};

static inline void loaded_piece_free(struct loaded_piece *loaded)
{
    profile_free(loaded->profile);
    segment_free(&loaded->segment);
    *loaded = (struct loaded_piece){ 0 };
}
