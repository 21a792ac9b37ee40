#include "core/commands/command_line.h"

#include "core/commands/credentials.h"

#include <string.h>

void add_shell_word(struct buffer *out, const char *word)
{
    static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
                                "0123456789_-+=/.,:@%";
    const char *quote = !word[0] || word[strspn(word, plain)] ? "'" : "";
    buffer_add_text(out, out->size ? " " : "");
    buffer_add_text(out, quote);
    for (const char *end; (end = strchr(word, '\'')); word = end + 1) {
        buffer_add(out, word, (size_t)(end - word));
        buffer_add_text(out, "'\\''");
    }
    buffer_add_text(out, word);
    buffer_add_text(out, quote);
}

bool looks_like_title(struct raw_arguments arguments)
{
    size_t first = strnlen(arguments.bytes, arguments.size), used = arguments.size;
    while (used > first && !arguments.bytes[used - 1])
        used--;
    bool has_space = memchr(arguments.bytes, ' ', first) != NULL;
    if (used == first) /* A lone program has one NUL, and a shorter title is padded with more. */
        return has_space || arguments.size > first + 2;
    return has_space && arguments.bytes[0] != '/' && arguments.bytes[0] != '.';
}

/* Part of a word may hold a secret without what marks it as one, as https://me:secr does. */
static void drop_partial_word(struct raw_arguments *arguments)
{
    while (arguments->is_cut && arguments->size &&
           !strchr(" \t\n", arguments->bytes[arguments->size - 1]))
        arguments->size--;
}

static char *mask_line(struct buffer *line, bool is_cut)
{
    if (is_cut)
        buffer_add_text(line, " …");
    const char *text = buffer_text(line);
    return line->failed ? NULL : mask_credentials(text);
}

char *masked_command_line(struct raw_arguments arguments)
{
    SCOPED(buffer_free) struct buffer words = { 0 };
    SCOPED(buffer_free) struct buffer line = { 0 };
    drop_partial_word(&arguments);
    buffer_add(&words, arguments.bytes, arguments.size);
    const char *text = buffer_text(&words);
    for (size_t at = 0; !words.failed && at < words.size; at += strlen(text + at) + 1)
        add_shell_word(&line, text + at);
    return words.failed ? NULL : mask_line(&line, arguments.is_cut);
}

char *masked_title(struct raw_arguments arguments)
{
    SCOPED(buffer_free) struct buffer line = { 0 };
    size_t first = strnlen(arguments.bytes, arguments.size);
    arguments.is_cut &= first == arguments.size;
    arguments.size = first;
    drop_partial_word(&arguments);
    while (arguments.size && arguments.bytes[arguments.size - 1] == ' ')
        arguments.size--;
    buffer_add(&line, arguments.bytes, arguments.size);
    return mask_line(&line, arguments.is_cut);
}
