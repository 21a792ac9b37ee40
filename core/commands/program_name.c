#include "core/commands/program_name.h"

#include "core/base/interner.h"
#include "core/base/io.h"
#include "core/base/text.h"
#include "core/commands/scanner.h"

#include <ctype.h>

enum { LONGEST_TASK_NAME = 15, LONGEST_READ = 1 << 20 };

/* NAME (pid 12), NAME (tid 13) */
static bool is_list_of_tasks(const char *text)
{
    for (;;) {
        const char *open = strstr(text, " (");
        if (!open || open - text > LONGEST_TASK_NAME ||
            !(after_prefix(open, " (pid ") || after_prefix(open, " (tid ")))
            return false;
        text = open + strlen(" (pid ");
        text += strspn(text, "0123456789");
        if (strcmp(text, ")") == 0)
            return true;
        if (!(text = after_prefix(text, "), ")))
            return false;
    }
}

static bool is_target_in_words(const char *command)
{
    const char *cpus = after_prefix(command, "CPU "), *cgroup = after_prefix(command, "cgroup ");
    return strcmp(command, "all CPUs") == 0 || strcmp(command, "your own processes") == 0 ||
           (cpus && !cpus[strspn(cpus, "0123456789,-")]) || (cgroup && !strchr(cgroup, ' ')) ||
           is_list_of_tasks(command);
}

static bool split_start(struct shell_words *words, const char *text)
{
    SCOPED(free_pointer) char *start = strndup(text, LONGEST_READ);
    return start && shell_words_split(words, (struct shell_text){ start });
}

static size_t find_program(const struct shell_words *words)
{
    for (size_t i = 0; i < words->starts.count; i++) {
        const char *word = shell_word(words, i).bytes;
        const char *next = i + 1 < words->starts.count ? shell_word(words, i + 1).bytes : "-";
        bool is_variable = word[strspn(word, NAME_BYTES)] == '=';
        if (!is_variable && (strcmp(path_basename(word), "env") != 0 || next[0] == '-'))
            return i;
    }
    return words->starts.count;
}

char *command_without_arguments(const char *command)
{
    SCOPED(shell_words_free) struct shell_words words = { 0 };
    if (is_target_in_words(command))
        return strdup(command);
    if (!split_start(&words, command))
        return NULL;
    size_t index = find_program(&words);
    const char *program = index < words.starts.count ? shell_word(&words, index).bytes : "";
    /* A stray quote in another tool's text would make one word of the whole line. */
    return strndup(program, strcspn(program, WHITE_SPACE));
}

/* Also the pieces of a script, and the values of --name=VALUE. */
static bool add_pieces(struct interner *set, const char *text)
{
    while (*text) {
        size_t length = strcspn(text, "='\"" WHITE_SPACE);
        if (length && interner_add(set, text, length) == MAP_ABSENT)
            return false;
        text += MAX(length, 1);
    }
    return true;
}

bool repeats_arguments(const char *title, const char *command)
{
    SCOPED(shell_words_free) struct shell_words words = { 0 };
    SCOPED(interner_free) struct interner arguments = { 0 };
    SCOPED(interner_free) struct interner pieces = { 0 };
    if (!add_pieces(&pieces, title) ||
        (!is_target_in_words(command) && !split_start(&words, command)))
        return true;
    size_t program = find_program(&words);
    for (size_t i = 0; i < words.starts.count; i++)
        if (i != program && !add_pieces(&arguments, shell_word(&words, i).bytes))
            return true;
    size_t argument_count = arguments.entries.count;
    vec_each(piece, &pieces.entries) {
        uint32_t id = interner_add(&arguments, piece->bytes, piece->size);
        bool is_option = piece->bytes[0] == '-' &&
                         isalpha((unsigned char)piece->bytes[strspn(piece->bytes, "-")]);
        if (is_option || id == MAP_ABSENT || id < argument_count)
            return true;
    }
    return false;
}
