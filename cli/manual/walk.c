#include "cli/manual/walk.h"

#include "core/formats/export/exporter.h"
#include "server/store/store.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

const struct command *command_at(size_t index)
{
    for (const struct command *const *command = program.commands; *command; command++) {
        if (index-- == 0)
            return *command;
        for (const struct command *const *sub = (*command)->subcommands; sub && *sub; sub++)
            if (index-- == 0)
                return *sub;
    }
    return NULL;
}

const char *last_word(const struct command *command)
{
    const char *space = strrchr(command->name, ' ');
    return space ? space + 1 : command->name;
}

static void add_choice(struct expected_word *word, const char *choice, size_t length)
{
    size_t used = strlen(word->choices);
    snprintf(word->choices + used, sizeof word->choices - used, "%s%.*s", used ? " " : "",
             (int)length, choice);
    word->kind = WORD_CHOICE;
}

struct expected_word expected_value(const struct option_spec *spec)
{
    static const struct {
        const char *placeholder;
        enum word_kind kind;
    } kinds[] = {
        { "FILE", WORD_FILE }, { "DIR", WORD_FOLDER },   { "USER", WORD_USER },
        { "PIDS", WORD_PID },  { "EVENTS", WORD_EVENT }, { "FUNCTION", WORD_FUNCTION },
    };
    struct expected_word word = { WORD_ANY };
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (strcmp(spec->value, kinds[i].placeholder) == 0)
            word.kind = kinds[i].kind;
    if (spec->id == OPT_EVENT && word.kind == WORD_ANY)
        word.kind = WORD_RECORDED_EVENT;
    if (spec->id == OPT_SYMBOL || spec->id == OPT_SYMBOLS)
        word.kind = WORD_FUNCTION;
    /* A command that reads a profile means the processes in it, not those of this machine. */
    if (word.kind == WORD_PID && !spec->letter)
        word.kind = WORD_ANY;
    if (strcmp(spec->value, "FORMAT") == 0)
        for (const struct exporter *const *format = exporters; *format; format++)
            add_choice(&word, (*format)->name, strlen((*format)->name));
    if (strcmp(spec->value, "ROLE") == 0)
        for (const char *const *role = &privilege_names[PRIVILEGE_READ]; *role; role++)
            add_choice(&word, *role, strlen(*role));
    for (const char *at = spec->value; islower((unsigned char)*at); at += *at == '|') {
        add_choice(&word, at, strcspn(at, "|["));
        at += strcspn(at, "|");
    }
    return word;
}

enum word_kind expected_operand(const struct command *command)
{
    if (command->options.takes_command)
        return WORD_COMMAND;
    const char *usage = command->usage;
    if (strstr(usage, "[--symbol] NAME"))
        return WORD_FUNCTION_OR_FILE;
    for (const char *at = usage; (at = strstr(at, "FILE")); at++) {
        bool follows_option = at - usage >= 3 && at[-3] == '-';
        if (!follows_option)
            return WORD_FILE;
    }
    return strstr(usage, "BASE") ? WORD_FILE : WORD_ANY;
}
