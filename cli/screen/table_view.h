/* The state of the interactive table, and how it is drawn. table_screen.c has its keys. */
#pragma once

#include "cli/screen/outline.h"
#include "cli/screen/screen.h"

/* What `d` and `t` have narrowed the table to. Names are copies, as a live profile goes away. */
struct zoom {
    char *dso, *comm;
    struct id_range task;
    enum report_key task_key; /* KEY_PID or KEY_TID, if `by_task` */
    bool by_task;
};

struct table_view {
    struct screen screen;
    struct selection given;
    struct report_layout layout;
    size_t event;
    struct zoom zoom;
    struct typed_text search;
    struct scroll scroll;
    uint64_t cursor_id; /* the line that the cursor stays on when the lines change; or 0 */

    uint64_t version;
    struct selection selection; /* `given` with the event and the zoom; it owns nothing */
    struct table_model model;
    struct table_outline outline;
    char *warnings; /* or NULL */
};

int table_view_height(const struct table_view *view);
void table_view_draw(struct table_view *view);
