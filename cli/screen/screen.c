#include "cli/screen/screen.h"

#include "core/base/text.h"

#include <limits.h>
#include <stdarg.h>

enum { POLL_MS = 100, SIDEWAYS_STEP = 16 };

int screen_key(struct screen *screen)
{
    struct screen_source *source = screen->source;
    for (uint64_t version = source->version; !screen->failed && !screen->done;) {
        int key = terminal_key(POLL_MS);
        if (key == PRESS_GONE) {
            screen->done = true;
        } else if (key != PRESS_NOTHING) {
            screen->message[0] = '\0';
            return key;
        } else if (source->advance && !source->advance(source->context, screen->err)) {
            screen_fail(screen);
        } else if (source->version != version) {
            return PRESS_REDRAW;
        }
    }
    return PRESS_GONE;
}

void screen_say(struct screen *screen, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    vsnprintf(screen->message, sizeof screen->message, format, args);
    va_end(args);
}

bool screen_fail(struct screen *screen)
{
    screen->failed = true;
    return false;
}

void screen_put_footer(const struct screen *screen, const char *hint)
{
    terminal_put(terminal_rows() - 1, screen->message[0] ? screen->message : hint, 0, INK_BAR);
}

bool screen_prompt(struct screen *screen, const char *label, struct typed_text *typed)
{
    struct typed_text edited = { "" };
    for (size_t size = 0;; edited.text[size] = '\0') {
        char line[sizeof edited.text + 64];
        snprintf(line, sizeof line, "%.60s%s_", label, edited.text);
        terminal_put(terminal_rows() - 1, line, MAX((int)strlen(line) - terminal_columns(), 0),
                     INK_BAR);
        int key = screen_key(screen);
        if (key == PRESS_ENTER)
            *typed = edited;
        if (key == PRESS_ENTER || key == PRESS_ESCAPE || key == PRESS_GONE)
            return key == PRESS_ENTER;
        while (key == PRESS_BACKSPACE && size && (edited.text[--size] & 0xc0) == 0x80)
            continue;
        if (key >= ' ' && size + MB_LEN_MAX < sizeof edited.text) {
            int length = wctomb(edited.text + size, key);
            size += (size_t)MAX(length, 0);
        }
    }
}

/* Takes what fits on one row, up to a space if it can. */
static void take_row(const char **text, struct buffer *row)
{
    size_t length = strcspn(*text, "\n"), width = (size_t)MAX(terminal_columns(), 1);
    if (length > width) {
        const char *space = memrchr(*text, ' ', width + 1);
        length = space ? (size_t)(space - *text) : width;
    }
    row->size = 0;
    buffer_add(row, *text, length);
    *text += length + ((*text)[length] == '\n' || (*text)[length] == ' ');
}

void screen_page(struct screen *screen, const char *title, const char *text)
{
    SCOPED(buffer_free) struct buffer row = { 0 };
    struct scroll scroll = { 0 };
    for (int key = PRESS_REDRAW;; key = screen_key(screen)) {
        int height = MAX(terminal_rows() - 2, 1);
        size_t count = 0;
        if (key != PRESS_REDRAW && !scroll_by_key(&scroll, key, height))
            return;
        for (const char *rest = text; *rest; count++)
            take_row(&rest, &row);
        scroll.cursor = MIN(scroll.cursor, count - MIN(count, (size_t)height));
        const char *rest = text;
        for (size_t i = 0; i < scroll.cursor + (size_t)height; i++) {
            take_row(&rest, &row);
            if (i >= scroll.cursor)
                terminal_put(1 + (int)(i - scroll.cursor), buffer_text(&row), 0, INK_PLAIN);
        }
        terminal_put(0, title, 0, INK_BAR);
        screen_put_footer(screen, *rest ? "Down shows more; q goes back" : "q goes back");
    }
}

void screen_help(struct screen *screen)
{
    screen_page(screen, "Keys",
                "Everywhere  Arrows, j k, PgUp PgDn, Space, Home End: move    q: leave\n"
                "\n"
                "Table       Enter   open or close the call graph, or a branch of it\n"
                "            e  C    open all below this line; close everything\n"
                "            a  s    annotate this function; show its source\n"
                "            d  t    only this library; only this thread (again: all)\n"
                "            /       search the rows\n"
                "            Esc     drop the search, then the filters\n"
                "            K  U    hide the kernel; hide user code\n"
                "            c  i    count children or not; invert the call graphs\n"
                "            n       show counts of samples\n"
                "            Tab     the next event\n"
                "            w       warnings about the data\n"
                "In top      f  z    freeze the table; forget samples at each refresh\n"
                "\n"
                "Annotation  Tab     the next hottest line (Shift-Tab: back; H: hottest)\n"
                "            Enter   follow a call or a jump\n"
                "            a  s    instructions; source alone\n"
                "            o       source lines between the instructions, or not\n"
                "            /  n    search; the next match\n"
                "            t       shares or counts of samples\n");
}

bool scroll_by_key(struct scroll *scroll, int key, int height)
{
    size_t step = key == PRESS_PAGE_UP || key == PRESS_PAGE_DOWN || key == ' ' ? (size_t)height : 1;
    if (key == PRESS_UP || key == 'k' || key == PRESS_PAGE_UP)
        scroll->cursor -= MIN(scroll->cursor, step);
    else if (key == PRESS_DOWN || key == 'j' || key == PRESS_PAGE_DOWN || key == ' ')
        scroll->cursor += step;
    else if (key == PRESS_HOME || key == PRESS_END)
        scroll->cursor = key == PRESS_HOME ? 0 : SIZE_MAX;
    else if (key == PRESS_RIGHT)
        scroll->sideways += SIDEWAYS_STEP;
    else if (key == PRESS_LEFT && scroll->sideways)
        scroll->sideways -= SIDEWAYS_STEP;
    else
        return false;
    return true;
}

void scroll_fit(struct scroll *scroll, size_t count, int height)
{
    size_t rows = (size_t)MAX(height, 1);
    scroll->cursor = MIN(scroll->cursor, count ? count - 1 : 0);
    scroll->first = MIN(MIN(scroll->first, scroll->cursor), count - MIN(count, rows));
    if (scroll->cursor >= scroll->first + rows)
        scroll->first = scroll->cursor + 1 - rows;
}

enum ink ink_for_share(double share)
{
    return share >= 0.05 ? INK_HOT : share >= 0.005 ? INK_WARM : INK_PLAIN;
}

bool text_has(const char *text, const char *wanted)
{
    return (strpbrk(wanted, "ABCDEFGHIJKLMNOPQRSTUVWXYZ") ? strstr(text, wanted)
                                                          : strcasestr(text, wanted)) != NULL;
}
