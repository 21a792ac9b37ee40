#include "core/commands/shell_words.h"

#include <ctype.h>
#include <string.h>

size_t shell_step(const char *at, char *quote, char *value)
{
    if (at[0] == '\\' && at[1] && (!*quote || (*quote == '"' && strchr("\"\\$`", at[1])))) {
        *value = at[1];
        return 2;
    }
    *value = at[0];
    if (at[0] == *quote) {
        *quote = *value = 0;
    } else if (!*quote && (at[0] == '\'' || at[0] == '"')) {
        *quote = at[0];
        *value = 0;
    }
    return 1;
}

struct byte_range shell_origin(struct shell_text text, size_t index)
{
    return text.origins ? text.origins[index]
                        : (struct byte_range){ (uint32_t)index, (uint32_t)index + 1 };
}

bool shell_word_is_quoted(struct shell_text word)
{
    return shell_origin(word, strlen(word.bytes)).start < shell_origin(word, 0).start;
}

static void begin_word(struct shell_words *words)
{
    words->bytes.failed |= !vec_push(&words->starts, (uint32_t)words->bytes.size);
}

static void add_byte(struct shell_words *words, char value, struct byte_range origin)
{
    buffer_add(&words->bytes, &value, 1);
    words->bytes.failed |= !vec_push(&words->origins, origin);
}

static bool ends_word(char byte)
{
    return !byte || isspace((unsigned char)byte);
}

/* Returns the index after it. */
static size_t add_word(struct shell_words *words, struct shell_text text, size_t start)
{
    const char *bytes = text.bytes;
    size_t at = start;
    char quote = 0, value;
    begin_word(words);
    while (bytes[at]) {
        bool ends_command = bytes[at] == ';' && at > start && ends_word(bytes[at + 1]);
        if (!quote && (ends_word(bytes[at]) || ends_command))
            break;
        size_t length = shell_step(bytes + at, &quote, &value);
        struct byte_range origin = { shell_origin(text, at).start,
                                     shell_origin(text, at + length - 1).end };
        if (value)
            add_byte(words, value, origin);
        at += length;
    }
    uint32_t first = shell_origin(text, start).start;
    add_byte(words, '\0', (struct byte_range){ first, first });
    return at;
}

bool shell_words_split(struct shell_words *words, struct shell_text text)
{
    for (size_t at = 0; text.bytes[at] && !words->bytes.failed;)
        at = ends_word(text.bytes[at]) ? at + 1 : add_word(words, text, at);
    return !words->bytes.failed;
}

bool shell_words_take(struct shell_words *words, const char *joined, size_t size)
{
    for (size_t at = 0; at < size && !words->bytes.failed; at++) {
        if (at == 0 || !joined[at - 1])
            begin_word(words);
        add_byte(words, joined[at], shell_origin((struct shell_text){ joined }, at));
    }
    return !words->bytes.failed;
}

struct shell_text shell_word(const struct shell_words *words, size_t index)
{
    size_t start = words->starts.items[index];
    return (struct shell_text){ (const char *)words->bytes.data + start,
                                words->origins.items + start };
}

void shell_words_free(struct shell_words *words)
{
    buffer_free(&words->bytes);
    vec_free(&words->origins);
    vec_free(&words->starts);
}
