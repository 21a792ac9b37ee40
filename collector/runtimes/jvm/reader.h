/* Reads HotSpot from outside. docs/internals/jvm.md explains how. */
#pragma once

#include "collector/runtimes/reader/reader.h"

extern const struct runtime_reader jvm_reader;
