/* The credentials that can be told within one word. */
#include "core/base/text.h"
#include "core/commands/scanner.h"

#include <ctype.h>

void scanner_hide(struct scanner *scanner, struct shell_text text, const char *from, const char *to)
{
    if (from >= to)
        return;
    size_t start = shell_origin(text, (size_t)(from - text.bytes)).start;
    size_t end = shell_origin(text, (size_t)(to - 1 - text.bytes)).end;
    memset(scanner->hidden + start, true, end - start);
}

bool scanner_hide_value(struct scanner *scanner, struct shell_text text, enum secrecy secrecy,
                        const char *from, const char *to)
{
    bool is_secret = is_secret_value(secrecy, from, (size_t)(to - from));
    if (is_secret)
        scanner_hide(scanner, text, from, to);
    return is_secret;
}

static const char *name_before(const char *text, const char *end)
{
    while (end > text && strchr(NAME_BYTES, end[-1]))
        end--;
    return end;
}

/* A password may hold the list's separator, so only one that another NAME= follows ends it. */
static const char *end_of_item(const char *value, char separator)
{
    const char *name_bytes = separator == ';' ? NAME_BYTES " " : NAME_BYTES "[]%";
    const char *at = value;
    for (; *at; at++)
        if (*at == separator && (!at[1] || at[1 + strspn(at + 1, name_bytes)] == '='))
            break;
    return at;
}

/* NULL if the value is left to the words that this one splits into. */
static const char *end_of_value(const char *word, const char *name, const char *value,
                                bool follows_space)
{
    const char *before = name > word ? name - 1 : " ";
    if (*before == ';') /* the names in a connection string have spaces */
        return end_of_item(value, ';');
    if (follows_space)
        return NULL;
    if (*before == '?' || *before == '&')
        return end_of_item(value, '&');
    return *before == ',' ? end_of_item(value, ',') : value + strlen(value);
}

/* In key=a,password=b, a later name is the secret one. One pass keeps the time linear. */
static void scan_harmless_value(struct scanner *scanner, struct shell_text word, const char *value,
                                const char *end)
{
    for (const char *at = value; (at = memchr(at, '=', (size_t)(end - at))); at++) {
        const char *name = name_before(value, at);
        if (secrecy_of_name(name, (size_t)(at - name)) >= SECRET_UNLESS_MODE) {
            scanner_hide(scanner, word, at + 1, end);
            return;
        }
    }
}

void scan_assignments(struct scanner *scanner, struct shell_text word, bool is_script)
{
    const char *space = strpbrk(word.bytes, WHITE_SPACE);
    if (space && is_script)
        return;
    for (const char *at = word.bytes; (at = strchr(at, '='));) {
        const char *name = name_before(word.bytes, at), *value = at + 1;
        enum secrecy secrecy = secrecy_of_name(name, (size_t)(at - name));
        at = value;
        /* The word that this one was split from knew better where the value ends. */
        if (secrecy == NOT_SECRET || !*value ||
            scanner->hidden[shell_origin(word, (size_t)(value - word.bytes)).start])
            continue;
        const char *end = end_of_value(word.bytes, name, value, space && space < name);
        if (end && !scanner_hide_value(scanner, word, secrecy, value, end))
            scan_harmless_value(scanner, word, value, end);
        at = end ? end : value;
    }
}

void scan_query_in_name(struct scanner *scanner, struct shell_text name)
{
    for (const char *at = name.bytes; (at = strpbrk(at, "?&#"));) {
        size_t length = strspn(++at, NAME_BYTES);
        if (at[length] != '=')
            continue;
        const char *value = at + length + 1, *next = value + strcspn(value, "&#) "), *end = next;
        for (int numbers = 0; numbers < 2; numbers++) {
            const char *colon = memrchr(value, ':', (size_t)(end - value));
            if (colon && colon + 1 + strspn(colon + 1, "0123456789") == end)
                end = colon;
        }
        scanner_hide_value(scanner, name, secrecy_of_name(at, length), value, end);
        at = next;
    }
}

/* Some services take a token as the user's name. */
static void hide_user_info(struct scanner *scanner, struct shell_text word, const char *user,
                           const char *at_sign)
{
    const char *colon = memchr(user, ':', (size_t)(at_sign - user));
    scanner_hide_value(scanner, word, SECRET_IF_RANDOM, user, colon ? colon : at_sign);
    if (colon)
        scanner_hide(scanner, word, colon + 1, at_sign);
}

void scan_user_info(struct scanner *scanner, struct shell_text word)
{
    for (const char *at = word.bytes; (at = strstr(at, "://"));) {
        at += strlen("://");
        size_t length = strcspn(at, "/?#" WHITE_SPACE);
        const char *at_sign = memrchr(at, '@', length), *colon = memchr(at, ':', length);
        /* What is no port is a password in which someone did not escape a slash. */
        if (!at_sign && colon && at[0] != '[' &&
            colon + 1 + strspn(colon + 1, "0123456789") != at + length) {
            length = strcspn(at, WHITE_SPACE);
            at_sign = memrchr(at, '@', length);
        }
        if (at_sign)
            hide_user_info(scanner, word, at, at_sign);
        at += length;
    }
}

void scan_bare_user_info(struct scanner *scanner, struct shell_text word)
{
    const char *user = word.bytes, *at_sign = strrchr(user, '@');
    if (!at_sign || strpbrk(user, WHITE_SPACE) || strstr(user, "://"))
        return;
    size_t length = strspn(user, NAME_BYTES);
    if (user[length] == '=')
        user += length + 1;
    const char *oracle_user = after_prefix(user, "jdbc:oracle:thin:");
    user = oracle_user ? oracle_user : user;
    const char *separator = user + strspn(user, NAME_BYTES);
    if (separator == user || separator > at_sign || *separator != (oracle_user ? '/' : ':'))
        return;
    /* These look alike: image:tag@sha256:..., npm:package@1.2, host:/path/a@b and
     * host:8080/path/a@b. */
    bool is_path = separator[1 + strspn(separator + 1, "0123456789")] == '/';
    bool is_host = isalnum((unsigned char)at_sign[1]) || at_sign[1] == '/';
    if (is_host && !after_prefix(at_sign, "@sha256:") && !is_path &&
        !is_one_of(user, (size_t)(separator - user), "npm jsr github mailto sip file"))
        scanner_hide(scanner, word, separator + 1, at_sign);
}

void scan_json(struct scanner *scanner, struct shell_text word)
{
    for (const char *at = word.bytes; (at = strpbrk(at, "\"'"));) {
        const char *name = name_before(word.bytes, at), *name_end = at++;
        if (name == word.bytes || name[-1] != *name_end)
            continue;
        at += strspn(at, " ");
        if (*at != ':')
            continue;
        at += 1 + strspn(at + 1, " ");
        if (*at != '"' && *at != '\'')
            continue;
        const char *end = at + 1;
        while (*end && *end != *at)
            end += end[0] == '\\' && end[1] ? 2 : 1;
        if (scanner_hide_value(scanner, word, secrecy_of_name(name, (size_t)(name_end - name)),
                               at + 1, end))
            at = end;
    }
}

void scan_known_tokens(struct scanner *scanner, struct shell_text word)
{
    for (const char *at = word.bytes; *at;) {
        size_t length = strspn(at, NAME_BYTES);
        if (is_known_token(at, length))
            scanner_hide(scanner, word, at, at + length);
        at += MAX(length, 1);
    }
}
