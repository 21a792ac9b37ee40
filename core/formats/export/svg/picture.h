/* What an SVG flamegraph holds, and the parts that write it. */
#pragma once

#include "core/base/markup.h"
#include "core/formats/export/export.h"
#include "core/query/states/wall_events.h"
#include "core/query/views/flame/module_colors.h"

enum { SVG_WIDTH = 1200, SVG_MARGIN = 14, SVG_ROW = 20 };
enum { MAX_ROWS = 400, MAX_BOXES = 30000, LONGEST_NAME = 400 };

#define LEFT_OUT UINT32_MAX

/* What boxes show: a function, a thread, a process or the root. */
struct subject {
    const char *name, *module, *file; /* printable */
    uint32_t line;
    const char *color; /* a class of web/svg/flamegraph.css */
    bool is_function, is_unnamed;
    module_id module_id;
    enum wall_marker marker;
};

struct box {
    uint32_t subject; /* or LEFT_OUT, for a run of siblings that were */
    uint32_t depth;
    int64_t start, value, self, samples;
    int64_t waiting; /* if the picture shows it; never in a marker, which has its own colour */
    bool inlined;
};

struct legend_entry {
    const char *label, *color;
};

/* Set the first two fields, and zero the rest. */
struct picture {
    const struct export_job *job;
    double min_share; /* of a box */

    int64_t total;
    VEC(struct box) boxes; /* in preorder; more than MAX_BOXES if it was given up */
    VEC(struct subject) subjects;
    VEC(struct legend_entry) legend;
    uint32_t rows;
    bool shows_waiting;
    struct {
        int64_t branches, value;
    } too_thin, too_deep;
    struct interner texts;
};

/* These return false when memory runs out. */
bool picture_choose(struct picture *picture) MUST_CHECK;
bool picture_color(struct picture *picture, const struct module_colors *colors) MUST_CHECK;
void picture_free(struct picture *picture);

/* The boxes that show without a script, in a group whose top is 0. */
void write_boxes(const struct picture *picture, struct sink *out);
/* All boxes, for the script. False when memory runs out. */
bool write_data(const struct picture *picture, struct sink *out) MUST_CHECK;
void write_style(struct sink *out);
void write_script(struct sink *out);
