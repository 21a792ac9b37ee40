/* The files of web/static, as built into the executable. */
#pragma once

struct web_file {
    const char *path; /* below static/; NULL ends the table */
    const char *start, *end;
};

extern const struct web_file web_files[];
