/* What hearth changes about its own process. Call these after forking the command, which must keep
 * the limits and signals that it was meant to have. */
#pragma once

/* As far as it goes. */
void raise_limit(int resource);
/* Descriptors and locked memory, a heap that suits stack copies, and signals_survive_io_faults. */
void prepare_process_for_recording(void);
