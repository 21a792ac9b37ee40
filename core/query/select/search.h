/* Matches names against what a user typed: plain text or a regular expression, ignoring case
 * unless it has a capital. Matching has limits, so that no pattern can hang a server. */
#pragma once

#include "core/query/select/params.h"

struct search;

/* Takes `search` and `regex`. Sets *search to NULL when there is nothing to search for. */
bool search_parse(struct search **search, struct params *params, struct error *err) MUST_CHECK;
void search_release(struct search **search); /* accepts a pointer to NULL */

/* For one thread at a time. Past a limit, nothing matches any more: call search_check afterwards.
 */
bool search_matches(struct search *search, const char *text);
/* Returns whether the user typed a /, and so may be looking for a folder. */
bool search_has_slash(const struct search *search);
/* Fails if a limit was reached, since the results were then incomplete. Accepts NULL. */
bool search_check(const struct search *search, struct error *err) MUST_CHECK;
