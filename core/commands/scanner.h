/* What the files that look for credentials share. */
#pragma once

#include "core/commands/credential_names.h"
#include "core/commands/shell_words.h"

#define NAME_BYTES "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-."
#define WHITE_SPACE " \t\n\r"

struct scanner {
    bool *hidden; /* by byte of the outermost text */
    bool failed;  /* memory ran out */
};

/* Marks the bytes from `from` up to `to`, which point into the text. */
void scanner_hide(struct scanner *scanner, struct shell_text text, const char *from,
                  const char *to);
/* Hides a value if it is secret under that name. Returns whether it did. */
bool scanner_hide_value(struct scanner *scanner, struct shell_text text, enum secrecy secrecy,
                        const char *from, const char *to);

/* Each finds one kind of credential within a word. */

/* NAME=VALUE. In a script, a variable's value ends at a space, so only its own words tell. */
void scan_assignments(struct scanner *scanner, struct shell_text word, bool is_script);
/* scheme://USER:PASSWORD@host */
void scan_user_info(struct scanner *scanner, struct shell_text word);
/* USER:PASSWORD@host, with no scheme. */
void scan_bare_user_info(struct scanner *scanner, struct shell_text word);
/* ?NAME=VALUE&..., in a name that may go on with :LINE:COLUMN. */
void scan_query_in_name(struct scanner *scanner, struct shell_text name);
/* "NAME": "VALUE" */
void scan_json(struct scanner *scanner, struct shell_text word);
void scan_known_tokens(struct scanner *scanner, struct shell_text word);

/* Finds the credentials that only their neighbours give away: options and their values, headers,
 * and the short options of well-known programs. */
void scan_options(struct scanner *scanner, const struct shell_words *words);
