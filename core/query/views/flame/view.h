/* Chooses the branches to show, and writes them as JSON: the zoomed branch, its ancestors, and as
 * many of its visible descendants as fit in a small reply, widest first. */
#pragma once

#include "core/query/views/flame/branches.h"

struct flame_box {
    struct flame_branch branch;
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

/* Parses `zoom`, `window` and `width` into those fields. */
bool flame_view_parse(struct flame_view *view, struct params *params, struct error *err) MUST_CHECK;
/* Returns false if memory runs out. */
bool flame_view_choose(struct flame_view *view, struct lazy_tree *lazy_tree) MUST_CHECK;
void flame_view_free(struct flame_view *view);
/* Writes the reply. Returns false if memory runs out. */
bool flame_view_write_json(const struct flame_view *view, const struct lazy_tree *lazy_tree,
                           struct sink *out) MUST_CHECK;
/* The same, but leaves the object open for more members. */
bool flame_view_begin_json(const struct flame_view *view, const struct lazy_tree *lazy_tree,
                           struct json_writer *json) MUST_CHECK;
