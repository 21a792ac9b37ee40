/* Reads the functions of a running Node from V8's heap. docs/internals/node.md explains how. */
#pragma once

#include "collector/runtimes/reader/reader.h"

extern const struct runtime_reader node_reader;
