/* Parses JSON with jansson, whose own parser aborts or overruns a buffer when an allocation fails
 * in the middle of a token. */
#pragma once

#include <jansson.h>

/* As json_loadb; `fault` may be NULL. When memory runs out it gives NULL and notes a shortage. */
json_t *json_parse(const void *text, size_t size, size_t flags, json_error_t *fault);
