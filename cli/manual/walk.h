/* The command table as the writers see it: flat, and with what may be typed in each place. */
#pragma once

#include "cli/base/program.h"

/* Each command and then its subcommands. NULL past the last. */
const struct command *command_at(size_t index);
/* "latency" of "sched latency". */
const char *last_word(const struct command *command);

enum word_kind {
    WORD_ANY,
    WORD_FILE,
    WORD_FOLDER,
    WORD_USER,
    WORD_PID,
    WORD_CHOICE,
    WORD_COMMAND,
    WORD_EVENT,          /* of this machine */
    WORD_RECORDED_EVENT, /* of the profile, as the next two are */
    WORD_FUNCTION,
    WORD_FUNCTION_OR_FILE,
};

struct expected_word {
    enum word_kind kind;
    char choices[256]; /* with spaces between */
};

/* Both go by the placeholders that --help shows, such as FILE, DIR and att|intel. */
struct expected_word expected_value(const struct option_spec *spec);
enum word_kind expected_operand(const struct command *command);

static inline bool value_is_optional(const struct option_spec *spec)
{
    return spec->value && spec->value[0] == '[';
}
