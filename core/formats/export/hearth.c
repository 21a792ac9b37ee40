/* The selection as a .hearth file of its own. */
#include "core/formats/ending_note.h"
#include "core/formats/export/export.h"
#include "core/profile/file/writer.h"

static bool take_options(struct export_job *job, struct params *params, struct error *err)
{
    job->keeping = (struct extract_options){ .all_events = true };
    return params_flag(params, "no-source", &job->keeping.no_source, err) &&
           params_flag(params, "no-code", &job->keeping.no_code, err);
}

static bool prepare(struct export_job *job, const struct profile *profile, struct error *err)
{
    return note_ending(job->extract, profile, NULL, err);
}

static bool write_hearth(const struct export_job *job, struct sink *out)
{
    SCOPED(buffer_free) struct buffer bytes = { 0 };
    struct error only_memory;
    if (!profile_encode(job->extract, &bytes, &only_memory))
        return false;
    sink_write(out, bytes.data, bytes.size);
    return true;
}

const struct exporter hearth_exporter = {
    .name = "hearth",
    .take_options = take_options,
    .prepare = prepare,
    .write = write_hearth,
    .suffix = ".export.hearth",
    .media_type = "application/octet-stream",
    .packed = true,
    .needs_extract = true,
};
