/* Adds the functions and lines that a reader finds to the profile. These intern texts, so a reader
 * keeps the results. */
#pragma once

#include "collector/runtimes/reader/reader.h"

struct script_function {
    const char *name;
    /* Equal for one function in every tier, process and run, and different for any other. */
    const char *identity;
    const char *file; /* a path or a URL, as the runtime has it; may be "" */
    uint32_t first_line;
    /* It initialises a module or a class, so its lines lie among constants and other functions. */
    bool is_top_level;
};

/* Returns a frame with no line. Set that and `inlined_into`, and pass it to builder_frame. */
struct frame script_frame(struct reader_context *context, const struct script_function *function);
/* All code at one frame shares a location, which keeps stacks few. */
location_id script_location(struct reader_context *context, frame_id frame);

/* For a function of the language whose name could not be read. */
location_id unnamed_script_location(struct reader_context *context);
/* For generated code that is the runtime's own, such as a stub. */
location_id stub_location(struct reader_context *context, const char *name);
/* The name is one of profile.h's markers. */
location_id marker_location(struct reader_context *context, const char *name);
