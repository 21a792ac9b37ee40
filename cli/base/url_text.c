#include "cli/base/url_text.h"

#include <ctype.h>
#include <string.h>

bool is_url(const char *text)
{
    size_t length = strspn(text, URL_LETTERS);
    return length && strncmp(text + length, "://", 3) == 0;
}

static void cut(char *from, const char *to)
{
    memmove(from, to, strlen(to) + 1);
}

void hide_url_secrets(char *text)
{
    while ((text = strstr(text, "://"))) {
        text += 3;
        const char *password_end = memrchr(text, '@', strcspn(text, "/?# "));
        if (password_end)
            cut(text, password_end + 1);
        for (; *text && !strchr("?# ", *text); text++) {
            size_t length = strncmp(text, "/s/", 3) == 0 ? strspn(text + 3, URL_KEY_CHARACTERS) : 0;
            if (length >= MIN_KEY_IN_URL / 2)
                cut(mempcpy(text + 3, "...", 3), text + 3 + length);
        }
        /* Punctuation at the end belongs to the sentence. */
        char *end = text + strcspn(text, " ");
        while (end > text && strchr(":;,')", end[-1]))
            end--;
        cut(text, end);
    }
}

void add_url_escaped(struct buffer *url, const char *text)
{
    for (const unsigned char *at = (const unsigned char *)text; *at; at++)
        buffer_printf(url, isalnum(*at) || strchr("-._~", *at) ? "%c" : "%%%02X", *at);
}
