#include "core/formats/import/firefox/firefox.h"

#include "core/formats/import/firefox/reader.h"

enum { NEWEST_PROCESSED_VERSION = 75 };

bool firefox_recognise(const void *first_bytes, size_t size)
{
    SCOPED(json_file_free) struct json_file file = { 0 };
    const struct json *root = json_file_peek(&file, first_bytes, size);
    const struct json *meta = json_get(root, "meta");
    return json_get(meta, "preprocessedProfileVersion") ||
           (json_get(meta, "interval") && json_get(meta, "version")) ||
           json_contains(json_get(root, "libs"), "breakpadId") ||
           json_get(json_get(root, "shared"), "frameTable") ||
           json_contains(json_get(root, "threads"), "stackTable");
}

static bool read_firefox(struct source *source, struct profile *profile, void *context,
                         struct error *err)
{
    (void)context;
    SCOPED(firefox_reader_free) struct firefox_reader r = { { profile } };
    if (!json_file_read(&r.file, source, err))
        return false;
    r.meta = json_get(r.file.root, "meta");
    r.own = json_get(r.meta, "hearth");
    const struct json *version = json_get(r.meta, "preprocessedProfileVersion");
    const struct json *threads = json_get(r.file.root, "threads");
    if (!r.meta || !threads)
        json_fail_missing(&r.file, r.file.root, r.meta ? "threads" : "meta");
    else if (version || json_get(json_first(threads), "stringArray"))
        firefox_read_processed(&r);
    else
        firefox_read_gecko(&r);
    if (json_as_whole(version, 0) > NEWEST_PROCESSED_VERSION)
        builder_notice(&r.builder, IMPORT_WARNING "version",
                       "The file's format is newer than any that this hearth knows.",
                       "Check its figures in profiler.firefox.com, or update hearth.");
    return firefox_finish(&r, err);
}

const struct importer firefox_importer = { FIREFOX_FORMAT, firefox_recognise, read_firefox };
