/* The task that the kernel runs on a CPU with nothing else to do. */
#pragma once

#include "core/profile/profile.h"

bool thread_is_idle_task(const struct profile *profile, thread_id id);
/* Removes its samples from a list of rows. */
void rows_drop_idle(const struct profile *profile, const struct samples *samples, u32_vec *rows);
