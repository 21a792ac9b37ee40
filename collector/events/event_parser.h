/* From event names, as perf spells them, to specs. docs/events.md has the grammar. */
#pragma once

#include "collector/events/event_sources.h"

/* Adds the events of a list such as `cycles:u,{instructions,cs},sched:*`. err->code is EINVAL if
 * the text is at fault, and EACCES if only this user's rights are. */
bool event_list_parse(struct event_list *list, const char *text, struct event_sources *sources,
                      struct error *err) MUST_CHECK;
