/* What the screens share: waiting for keys while a live source goes on, a scrolling list, a prompt
 * and a page of text. The terminal must be open. */
#pragma once

#include "cli/screen/browse.h"
#include "cli/table/annotation_text.h"

struct screen {
    struct screen_source *source;
    struct error *err;
    bool failed, done; /* either ends every screen */
    char message[800]; /* shown at the bottom until the next key */
};

/* Returns a key; or PRESS_REDRAW, also when the source's profile was replaced; or PRESS_GONE when
 * every screen must end. Nothing built on an earlier version may be read afterwards. */
int screen_key(struct screen *screen);
void screen_say(struct screen *screen, const char *format, ...) PRINTF_LIKE(2);
/* Ends every screen, with the error that is in screen->err. Returns false. */
bool screen_fail(struct screen *screen);
/* Shows the message if there is one, or else the hint. */
void screen_put_footer(const struct screen *screen, const char *hint);

struct typed_text {
    char text[256];
};

/* Edits a line at the bottom. Returns false, with the text unchanged, if the user cancels. */
bool screen_prompt(struct screen *screen, const char *label, struct typed_text *typed);
/* Shows lines of text, wrapped, until the user leaves. */
void screen_page(struct screen *screen, const char *title, const char *text);
void screen_help(struct screen *screen);

/* A list's cursor, and the part of the list that shows. */
struct scroll {
    size_t cursor, first;
    int sideways;
};

/* Returns false if the key does not scroll. Call scroll_fit before drawing. */
bool scroll_by_key(struct scroll *scroll, int key, int height);
void scroll_fit(struct scroll *scroll, size_t count, int height);

enum ink ink_for_share(double share);
/* Ignores case unless the wanted text has a capital, as the API's search does. */
bool text_has(const char *text, const char *wanted);

void show_annotation(struct screen *screen, const struct selection *selection, const char *ref,
                     enum annotation_layout layout, enum syntax syntax);
