/* The importer for the text that `perf script` prints, and what `hearth script` shares with it. */
#pragma once

/* `hearth script` uses these comments for what perf's layout cannot express. The first is followed
 * by "EVENT : UNIT", and the second by what an entry is if it is not one sample, such as "line". */
#define PERF_SCRIPT_UNIT_LABEL "# unit of "
#define PERF_SCRIPT_ENTRY_LABEL "# each entry is one : "

/* Returns the unit of an event's periods, for when no comment states one. */
const char *perf_script_implied_unit(const char *event);
