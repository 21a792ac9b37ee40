#include "cli/base/terminal.h"

#include "core/base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <locale.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <termios.h>
#include <wchar.h>

#define NCURSES_WIDECHAR 1
#include <curses.h>
#include <term.h>

enum { ESCAPE_DELAY_MS = 100, HANDLER_STACK_BYTES = 1 << 16 };

static const int fatal_signals[] = { SIGHUP,  SIGINT,  SIGQUIT, SIGILL,  SIGTRAP, SIGABRT,
                                     SIGBUS,  SIGFPE,  SIGUSR1, SIGSEGV, SIGUSR2, SIGPIPE,
                                     SIGALRM, SIGTERM, SIGXCPU, SIGXFSZ, SIGSYS,  SIGVTALRM,
                                     SIGPROF, SIGIO,   SIGPWR };

static struct {
    SCREEN *screen;
    FILE *keyboard;
    struct termios modes;
    char restore_sequence[256]; /* worked out ahead, since a signal handler cannot call ncurses */
    size_t farewell_size;
    struct sigaction earlier[NSIG];
    char handler_stack[HANDLER_STACK_BYTES];
} state;

static void restore_and_die(int number)
{
    pid_t foreground = tcgetpgrp(STDOUT_FILENO);
    if (foreground < 0 || foreground == getpgrp()) { /* else Ctrl-Z has restored it */
        (void)!write(STDOUT_FILENO, state.restore_sequence, state.farewell_size);
        tcsetattr(STDOUT_FILENO, TCSANOW, &state.modes);
    }
    sigaction(number, &state.earlier[number], NULL);
    raise(number);
}

static int add_to_farewell(int byte)
{
    if (state.farewell_size < sizeof state.restore_sequence)
        state.restore_sequence[state.farewell_size++] = (char)byte;
    return byte;
}

/* Frees the terminfo entry again, so that ncurses can initialise itself. */
static bool load_terminfo(void)
{
    int status;
    if (!isatty(STDOUT_FILENO) || setupterm(NULL, STDOUT_FILENO, &status) != OK)
        return false;
    bool can_move = cursor_address != NULL;
    const char *steps[] = { exit_attribute_mode, orig_pair, keypad_local, cursor_normal,
                            exit_ca_mode ? exit_ca_mode : "\r\n" };
    state.farewell_size = 0;
    for (size_t i = 0; i < COUNT_OF(steps); i++)
        if (steps[i])
            tputs(steps[i], 1, add_to_farewell);
    del_curterm(cur_term);
    return can_move;
}

/* Standard input may be the profile. */
static FILE *open_keyboard(void)
{
    int fd = isatty(STDIN_FILENO) ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                                  : open("/dev/tty", O_RDONLY | O_CLOEXEC);
    return fd < 0 ? NULL : fdopen(fd, "r");
}

bool terminal_is_usable(void)
{
    FILE *keyboard = load_terminfo() ? open_keyboard() : NULL;
    return keyboard && fclose(keyboard) == 0;
}

static void guard_against_signals(void)
{
    sigaltstack(&(stack_t){ .ss_sp = state.handler_stack, .ss_size = HANDLER_STACK_BYTES }, NULL);
    struct sigaction action = { .sa_handler = restore_and_die, .sa_flags = SA_ONSTACK };
    sigfillset(&action.sa_mask);
    for (size_t i = 0; i < COUNT_OF(fatal_signals); i++) {
        struct sigaction *earlier = &state.earlier[fatal_signals[i]];
        sigaction(fatal_signals[i], NULL, earlier);
        if (earlier->sa_handler != SIG_IGN)
            sigaction(fatal_signals[i], &action, NULL);
    }
}

bool terminal_open(struct error *err)
{
    setlocale(LC_CTYPE, "");
    if (!load_terminfo() || tcgetattr(STDOUT_FILENO, &state.modes) != 0 ||
        !(state.keyboard = open_keyboard()))
        return error_set(err, ENOTTY,
                         "the interactive table needs a terminal that TERM describes; use --stdio");
    guard_against_signals();
    if (!(state.screen = newterm(NULL, stdout, state.keyboard))) {
        terminal_close();
        return error_no_memory(err);
    }
    cbreak();
    noecho();
    keypad(stdscr, true);
    nodelay(stdscr, true);
    set_escdelay(ESCAPE_DELAY_MS);
    curs_set(0);
    const char *no_color = getenv("NO_COLOR");
    if (!(no_color && no_color[0]) && has_colors() && start_color() == OK &&
        use_default_colors() == OK) {
        init_pair(INK_WARM, COLOR_GREEN, -1);
        init_pair(INK_HOT, COLOR_RED, -1);
    }
    return true;
}

void terminal_close(void)
{
    if (state.screen) {
        endwin();
        delscreen(state.screen);
    }
    fclose(state.keyboard);
    state.screen = NULL;
    for (size_t i = 0; i < COUNT_OF(fatal_signals); i++)
        sigaction(fatal_signals[i], &state.earlier[fatal_signals[i]], NULL);
}

int terminal_rows(void)
{
    return LINES;
}

int terminal_columns(void)
{
    return COLS;
}

/* What the locale cannot show becomes `?`. */
static wchar_t take_character(const char **text)
{
    size_t length = printable_length(*text);
    wchar_t wide;
    bool is_shown = length && mbtowc(&wide, *text, length) == (int)length && wcwidth(wide) >= 0;
    *text += MAX(length, (size_t)1);
    return is_shown ? wide : L'?';
}

void terminal_put(int row, const char *text, int skipped, enum ink ink)
{
    const attr_t looks[] = {
        [INK_PLAIN] = A_NORMAL,
        [INK_FAINT] = A_DIM,
        [INK_WARM] = COLOR_PAIR(INK_WARM),
        [INK_HOT] = COLOR_PAIR(INK_HOT),
        [INK_TITLE] = A_BOLD,
        [INK_BAR] = A_REVERSE,
        [INK_CURSOR] = A_REVERSE | A_BOLD,
    };
    if (move(row, 0) == ERR)
        return;
    attrset(looks[ink]);
    mvhline(row, 0, ' ' | looks[ink], COLS);
    for (int column = -skipped; *text;) {
        wchar_t wide = take_character(&text);
        int width = wcwidth(wide);
        if (column + width > COLS || column >= COLS)
            break;
        if (column >= (width ? 0 : 1))
            mvaddnwstr(row, column, &wide, 1);
        column += width;
    }
}

static int name_key(wint_t code)
{
    static const int names[][2] = {
        { KEY_UP, PRESS_UP },         { KEY_DOWN, PRESS_DOWN },
        { KEY_LEFT, PRESS_LEFT },     { KEY_RIGHT, PRESS_RIGHT },
        { KEY_PPAGE, PRESS_PAGE_UP }, { KEY_NPAGE, PRESS_PAGE_DOWN },
        { KEY_HOME, PRESS_HOME },     { KEY_END, PRESS_END },
        { KEY_ENTER, PRESS_ENTER },   { KEY_BACKSPACE, PRESS_BACKSPACE },
        { KEY_BTAB, PRESS_BACK_TAB }, { KEY_F(1), '?' },
    };
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if ((int)code == names[i][0])
            return names[i][1];
    return PRESS_REDRAW;
}

int terminal_key(int timeout_ms)
{
    enum { CONTROL_L = 12, DELETE = 127 };
    wint_t code;
    int kind = get_wch(&code);
    if (kind == ERR) {
        struct pollfd keyboard = { fileno(state.keyboard), POLLIN };
        poll(&keyboard, 1, timeout_ms);
        if (keyboard.revents & (POLLHUP | POLLERR | POLLNVAL))
            return PRESS_GONE;
        kind = get_wch(&code);
    }
    if (kind != OK)
        return kind == ERR ? PRESS_NOTHING : name_key(code);
    if (code == CONTROL_L)
        clearok(curscr, true);
    return code == DELETE || code == '\b' ? PRESS_BACKSPACE
           : code == '\r'                 ? PRESS_ENTER
                                          : (int)code;
}

void terminal_flush(void)
{
    refresh();
}
