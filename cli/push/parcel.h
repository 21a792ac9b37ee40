/* What `push` sends: a profile in any format as one self-contained .hearth file. One input always
 * gives the same bytes, by which the server knows a profile that it has. */
#pragma once

#include "cli/base/args.h"
#include "core/base/buffer.h"
#include "core/query/summary/summary.h"

/* Zero-initialise it. */
struct parcel {
    struct profile *profile;
    struct summary summary;
    struct buffer bytes;
};

/* The args give the embed_options, search_options and --no-commands. */
bool parcel_pack(struct parcel *parcel, const struct args *args, const char *path,
                 struct error *err) MUST_CHECK;
/* Says what in it may be private: the host, the command, fields, code and the files of the source.
 */
void parcel_say_contents(const struct parcel *parcel);
void parcel_free(struct parcel *parcel);
