/* Chooses the branches that a screen shows: the zoomed one, its ancestors, and as many of its
 * visible descendants as a small reply holds, the widest first. */
#pragma once

#include "core/query/flame/branches.h"

struct flame_box {
    struct branch branch;
    uint32_t parent, depth;
    uint32_t hidden_children;
    uint32_t rank, child_count; /* in an outline */
    bool open;                  /* likewise */
};

/* Set the first three fields, and perhaps the fourth, and zero the rest. */
struct flame_view {
    const char *zoom;        /* a branch's name, or NULL */
    uint32_t width;          /* in pixels */
    double window[2];        /* the part of the zoomed branch that spans that width, as fractions */
    uint32_t extra_box_cost; /* the bytes that the caller will add to the reply for each box */

    VEC(struct flame_box) boxes; /* in preorder; box 0 is the root */
    uint32_t zoomed;
    bool zoom_found;
    bool is_outline; /* the boxes are rows that outline.c chose */
};

/* Takes zoom, window and width, and sets those fields. */
bool flame_view_parse(struct flame_view *view, struct params *params, struct error *err) MUST_CHECK;
/* False when memory runs out. */
bool flame_view_choose(struct flame_view *view, struct unfolding *unfolding) MUST_CHECK;
void flame_view_free(struct flame_view *view);
/* The reply that docs/api.md describes. False when memory runs out. */
bool flame_view_write_json(const struct flame_view *view, const struct unfolding *unfolding,
                           struct sink *out) MUST_CHECK;
/* The same, but leaves the object open for more members. */
bool flame_view_begin_json(const struct flame_view *view, const struct unfolding *unfolding,
                           struct json_writer *json) MUST_CHECK;
