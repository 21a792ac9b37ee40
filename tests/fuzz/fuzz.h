/* What the fuzz targets share. A target aborts when it finds a fault. */
#pragma once

#include "core/formats/import/load.h"

int LLVMFuzzerTestOneInput(const uint8_t *data,
                           size_t size); // NOLINT(readability-identifier-naming)

/* Loads the bytes. They must give a message, or a profile that can be saved, opened again and
 * queried. The options may be NULL. */
int fuzz_load(const struct load_options *options, const uint8_t *data, size_t size);
/* The same, if the importer takes the bytes for its own. It gets no context. */
int fuzz_importer(const struct importer *importer, const uint8_t *data, size_t size);

/* Returns a .hearth file. Checksums and zstd would stop nearly every mutation, so an input is a run
 * of kind, 16-bit size and unpacked bytes. */
struct buffer fuzz_frame_chunks(const uint8_t *data, size_t size);
