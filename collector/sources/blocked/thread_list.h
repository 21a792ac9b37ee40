/* Lists the threads that a recording covers at this moment. */
#pragma once

#include "collector/events/target.h"
#include "collector/sources/blocked/wait_queue.h"

/* Adds them to the queue's threads. Descendants are found through the processes that the queue
 * already knows. For a target without descendants, the queue is emptied first. */
void thread_list_scan(struct wait_queue *queue, const struct target *target);
