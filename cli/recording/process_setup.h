/* What hearth changes about its own process. Call these after forking the command, which must keep
 * the limits and signals that it was meant to have. */
#pragma once

/* On descriptors and locked memory, as far as they go. */
void raise_process_limits(void);
/* That, a heap that suits stack copies, and signals_survive_io_faults. */
void prepare_process_for_recording(void);
