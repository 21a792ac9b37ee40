/* Parses event names, as perf spells them, into specs. docs/reference/events.md has the grammar. */
#pragma once

#include "collector/events/names/event_catalog.h"

/* Adds the events of a list such as `cycles:u,{instructions,cs},sched:*`. err->code is EINVAL if
 * the text is wrong, and EACCES if this user only lacks permission. */
bool event_list_parse(struct event_list *list, const char *text, struct event_catalog *catalog,
                      struct error *err) MUST_CHECK;
