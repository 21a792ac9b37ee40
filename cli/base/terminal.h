/* Full-screen use of the terminal, through ncurses. The terminal is restored on closing, on Ctrl-Z,
 * and on any fatal signal that can be caught. Only one is open at a time. */
#pragma once

#include "core/base/error.h"

/* Other keys are their characters. */
enum key {
    PRESS_ESCAPE = 27,
    PRESS_ENTER = '\n',
    PRESS_TAB = '\t',
    PRESS_NOTHING = -100, /* the time ran out */
    PRESS_GONE,           /* the terminal has hung up */
    PRESS_REDRAW,
    PRESS_UP,
    PRESS_DOWN,
    PRESS_LEFT,
    PRESS_RIGHT,
    PRESS_PAGE_UP,
    PRESS_PAGE_DOWN,
    PRESS_HOME,
    PRESS_END,
    PRESS_BACKSPACE,
    PRESS_BACK_TAB,
};

enum ink { INK_PLAIN, INK_FAINT, INK_WARM, INK_HOT, INK_TITLE, INK_BAR, INK_CURSOR };

/* Whether standard output is a terminal on which terminal_open would work. */
bool terminal_is_usable(void);
bool terminal_open(struct error *err) MUST_CHECK;
void terminal_close(void);

int terminal_rows(void);
int terminal_columns(void);
/* Fills a row with the text, less its first `skipped` columns. The text may be raw bytes. */
void terminal_put(int row, const char *text, int skipped, enum ink ink);
void terminal_flush(void);
/* Shows what was put, and waits for a key. */
int terminal_key(int timeout_ms);
