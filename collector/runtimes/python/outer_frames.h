/* A thread that has entered a subinterpreter has a chain of frames in each, and a source may copy
 * only the innermost. The others stand still until the thread returns to them. */
#pragma once

#include "collector/runtimes/python/objects.h"

typedef VEC(struct chain_frame) chain_frames;

/* Appends the frames that the thread with this state has now in older interpreters. */
void outer_frames_read(const struct python_heap *heap, uint64_t state, chain_frames *frames);
