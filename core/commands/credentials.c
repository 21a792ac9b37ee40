/* Marks the secret bytes of the text, and then copies the others. */
#include "core/commands/credentials.h"

#include "core/commands/scanner.h"

#include <stdio.h>
#include <string.h>

enum { LONGEST_TEXT = 4 << 20, DEEPEST_QUOTING = 6, LONGEST_KERNEL_NAME = 15 };

/* As in `sh -c`, `bash -lc` and `su --command`. */
static bool announces_script(const char *word)
{
    size_t length = strlen(word);
    return strcmp(word, "--command") == 0 ||
           (length >= 2 && word[0] == '-' && word[1] != '-' && word[length - 1] == 'c');
}

static void scan_text(struct scanner *scanner, struct shell_text text, unsigned depth);

// NOLINTNEXTLINE(misc-no-recursion): DEEPEST_QUOTING bounds it
static void scan_words(struct scanner *scanner, const struct shell_words *words, unsigned depth)
{
    scan_options(scanner, words);
    for (size_t i = 0; i < words->starts.count; i++) {
        struct shell_text word = shell_word(words, i);
        scan_assignments(scanner, word, i && announces_script(shell_word(words, i - 1).bytes));
        scan_user_info(scanner, word);
        scan_bare_user_info(scanner, word);
        scan_known_tokens(scanner, word);
        if (strpbrk(word.bytes, WHITE_SPACE))
            scan_text(scanner, word, depth + 1);
        else
            scan_json(scanner, word);
    }
}

// NOLINTNEXTLINE(misc-no-recursion)
static void scan_text(struct scanner *scanner, struct shell_text text, unsigned depth)
{
    SCOPED(shell_words_free) struct shell_words words = { 0 };
    scan_json(scanner, text);
    if (depth > DEEPEST_QUOTING)
        scanner_hide(scanner, text, text.bytes, text.bytes + strlen(text.bytes));
    else if (shell_words_split(&words, text))
        scan_words(scanner, &words, depth);
    else
        scanner->failed = true;
}

static void add_unhidden(struct buffer *out, const char *text, size_t size, const bool *hidden)
{
    for (size_t at = 0; at < size; at++) {
        if (!hidden[at])
            buffer_add(out, text + at, 1);
        else if (at == 0 || !hidden[at - 1])
            buffer_add_text(out, CREDENTIAL_MASK);
    }
}

/* A secret may begin inside quotes and end outside them. What follows must read as it did. */
static void add_unhidden_shell_text(struct buffer *out, const char *text, const bool *hidden)
{
    char quote = 0, value;
    for (size_t at = 0; text[at];) {
        if (!hidden[at]) {
            size_t length = shell_step(text + at, &quote, &value);
            buffer_add(out, text + at, length);
            at += length;
            continue;
        }
        char quote_before = quote;
        while (text[at] && hidden[at])
            at += shell_step(text + at, &quote, &value);
        buffer_add_text(out, CREDENTIAL_MASK);
        if (quote != quote_before) {
            buffer_add(out, &quote_before, quote_before != 0);
            buffer_add(out, &quote, quote != 0);
        }
    }
}

static void scanner_free(struct scanner *scanner)
{
    free(scanner->hidden);
}

static char *copy_of_result(struct buffer *out, const struct scanner *scanner)
{
    const char *text = buffer_text(out);
    return out->failed || scanner->failed ? NULL : strdup(text);
}

char *mask_credentials(const char *text)
{
    SCOPED(free_pointer) char *start = strndup(text, LONGEST_TEXT);
    if (!start)
        return NULL;
    size_t size = strlen(start);
    SCOPED(scanner_free) struct scanner scanner = { calloc(size + 1, sizeof(bool)) };
    SCOPED(buffer_free) struct buffer out = { 0 };
    if (!scanner.hidden)
        return NULL;
    scan_text(&scanner, (struct shell_text){ start }, 0);
    add_unhidden_shell_text(&out, start, scanner.hidden);
    if (text[size])
        buffer_add_text(&out, CREDENTIAL_MASK);
    return copy_of_result(&out, &scanner);
}

/* The kernel may have cut a URL before the @ that marks its password. */
char *mask_task_name(const char *name)
{
    const char *url = strlen(name) == LONGEST_KERNEL_NAME ? strstr(name, "://") : NULL;
    const char *colon = url && !strpbrk(url + 3, "/@ ") ? strchr(url + 3, ':') : NULL;
    if (!colon || !colon[1])
        return mask_credentials(name);
    char start[LONGEST_KERNEL_NAME + sizeof CREDENTIAL_MASK];
    snprintf(start, sizeof start, "%.*s" CREDENTIAL_MASK, (int)(colon + 1 - name), name);
    return mask_credentials(start);
}

char *mask_url_credentials(const char *name)
{
    size_t size = strlen(name);
    SCOPED(scanner_free) struct scanner scanner = { calloc(size + 1, sizeof(bool)) };
    SCOPED(buffer_free) struct buffer out = { 0 };
    if (!scanner.hidden)
        return NULL;
    scan_user_info(&scanner, (struct shell_text){ name });
    scan_query_in_name(&scanner, (struct shell_text){ name });
    add_unhidden(&out, name, size, scanner.hidden);
    return copy_of_result(&out, &scanner);
}

void add_masked_arguments(struct buffer *out, const char *const *arguments, size_t count,
                          char separator)
{
    SCOPED(buffer_free) struct buffer joined = { 0 };
    SCOPED(shell_words_free) struct shell_words words = { 0 };
    for (size_t i = 0; i < count; i++)
        buffer_add(&joined, arguments[i], strlen(arguments[i]) + 1);
    char *text = (char *)joined.data;
    SCOPED(scanner_free) struct scanner scanner = { calloc(joined.size + 1, sizeof(bool)) };
    scanner.failed =
        joined.failed || !scanner.hidden || !shell_words_take(&words, text, joined.size);
    if (!scanner.failed)
        scan_words(&scanner, &words, 0);
    out->failed |= scanner.failed;
    if (scanner.failed || !count)
        return;
    for (size_t i = 1; i < count; i++)
        text[words.starts.items[i] - 1] = separator;
    add_unhidden(out, text, joined.size - 1, scanner.hidden);
}
