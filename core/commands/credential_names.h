/* Judges whether a value is a credential, by the name that it was given under and by its looks.
 * No text here needs to end in a NUL. */
#pragma once

#include "core/base/macros.h"

enum secrecy {
    NOT_SECRET,
    SECRET_IF_RANDOM,   /* "key": far more often a column or a file */
    SECRET_UNLESS_MODE, /* "pass", "auth": also a small number, a method or a file */
    SECRET,
};

/* The name is that of an option, a variable, a header or a parameter, in any style: --db-password,
 * -Dfoo.secret, PGPASSWORD, apiKey. Its last word decides, so --password-file is no secret. */
enum secrecy secrecy_of_name(const char *name, size_t length);
/* Whether an option is a switch such as --no-password, so that the next word is not its value. */
bool is_switch_name(const char *name, size_t length);
bool is_secret_value(enum secrecy secrecy, const char *value, size_t length);

/* Whether the text is a token by its issuer's prefix, as GitHub's ghp_... is. */
bool is_known_token(const char *text, size_t length);
/* Whether the text is one of the space-separated words of the list, in any case. */
bool is_one_of(const char *text, size_t length, const char *list);
