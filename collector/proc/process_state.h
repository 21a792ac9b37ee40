/* Reads a process's arguments and memory use from /proc. Either read can block while the process
 * holds the lock on its address space. */
#pragma once

#include "collector/records/process_reading.h"
#include "core/base/buffer.h"

/* Sets the reading's arguments, which point into the buffer. It finds none while the process is in
 * the middle of an exec or an exit. Returns false if the task is gone. */
bool proc_read_arguments(uint32_t tid, struct process_reading *reading, struct buffer *bytes);

/* Sets the reading's name, parent, RSS and peak. Returns the thread through which the process can
 * be read, which is not the main one once that has exited, or 0 if the process is gone. */
uint32_t proc_read_memory_use(uint32_t pid, struct process_reading *reading,
                              struct buffer *scratch);
