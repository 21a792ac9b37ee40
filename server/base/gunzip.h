/* Decompresses gzip data that is all in memory. */
#pragma once

#include "core/base/buffer.h"

/* Fills an empty buffer. Returns 0, ENOMEM, EFBIG past `max_size`, or EINVAL for data that is
 * damaged or cut short. */
int gunzip(const void *packed, size_t size, size_t max_size, struct buffer *plain);
