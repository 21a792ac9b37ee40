/* Replaces the passwords, tokens and keys in a command line with ***, and leaves every other byte
 * as it was. docs/reference/sharing.md lists the forms. It goes by names and shapes, so it cannot
 * know a secret that is a bare argument. Masked text may be masked again, and the time is linear.
 */
#pragma once

#include "core/base/buffer.h"

#define CREDENTIAL_MASK "***"

/* These three return a string for the caller to free, or NULL when memory runs out. */

/* For a command line as a shell would read it, or a text that may quote one. Whatever follows the
 * first 4 MiB is masked unread. */
char *mask_credentials(const char *text);
/* For the name of a process or thread, which may be the start of a title. */
char *mask_task_name(const char *name);
/* Only for the URLs in the name of a file or a function, which is no command line. */
char *mask_url_credentials(const char *name);

/* For arguments that are already apart, so that a quote or a space is part of its word. Appends
 * them without quotes, with the separator between them; a NUL keeps them apart. */
void add_masked_arguments(struct buffer *out, const char *const *arguments, size_t count,
                          char separator);
