/* A chunk's metadata is a list of strings and a tree of elements, as in XML. */
#pragma once

#include "core/formats/import/jfr/chunk.h"

/* Fills the chunk's names, types and fields from the body of a metadata record. */
void jfr_read_metadata(struct jfr_chunk *chunk, struct cursor body);
