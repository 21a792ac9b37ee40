/* The Firefox Profiler's formats: the processed one, which samply and hearth write too, and the raw
 * one that Gecko writes. Native frames that were not symbolized keep their addresses. */
#pragma once

#include "core/formats/import/importer.h"

#define FIREFOX_FORMAT "Firefox Profiler"

bool firefox_recognise(const void *first_bytes, size_t size);
