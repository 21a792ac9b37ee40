/* What hearth changes about its own process, and how a command is kept from inheriting that. */
#pragma once

/* Call it first in main. It notes the limits and signal settings that hearth was started with. It
 * also fills closed standard descriptors until the next exec, so that no file takes their place. */
void save_inherited_state(void);
/* For a forked child, just before its exec. */
void restore_inherited_state(void);

/* Raises the soft limit to the hard limit. */
void raise_limit(int resource);
/* Raises the limits on descriptors and locked memory, tunes the heap for stack copies, and calls
 * signals_survive_io_faults. */
void prepare_process_for_recording(void);
