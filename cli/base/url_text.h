/* URLs as text, which needs no parser. */
#pragma once

#include "core/base/buffer.h"

#define URL_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define URL_KEY_CHARACTERS URL_LETTERS "0123456789_-"

enum { MIN_KEY_IN_URL = 16 }; /* distinguishes an ID or a secret from a word in a prefix */

/* Whether the text begins with a scheme and "://", and so is not meant as a path. */
bool is_url(const char *text);

/* Shortens each URL in the text to what may be shown: with no password, query or fragment, and no
 * secret of a share link. */
void hide_url_secrets(char *text);

/* Appends text as a value in a URL's query or fragment. */
void add_url_escaped(struct buffer *url, const char *text);
