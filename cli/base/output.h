/* Writing a command's result to the file that -o names, or to standard output for "-". */
#pragma once

#include "core/base/sink.h"

/* Fails with EINVAL if both name one file, by whatever path. */
bool refuse_overwriting(const char *input, const char *output, struct error *err) MUST_CHECK;

/* It finishes the sink. */
typedef bool output_writer(const void *subject, struct sink *out, struct error *err);
/* An existing file is replaced only once the new one is complete. A closed pipe is not a failure.
 */
bool write_output(const char *path, output_writer *write, const void *subject, struct error *err)
    MUST_CHECK;

/* Finishes a sink on standard output. A closed pipe is not a failure. */
bool finish_stdout(struct sink *out, struct error *err) MUST_CHECK;
/* Adds the place and the fix to the cause in `err`. Returns false. */
bool explain_stdout_failure(struct error *err);
