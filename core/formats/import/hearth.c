/* hearth's own format, whose coding lives in core/profile/file. */
#include "core/formats/import/importer.h"
#include "core/profile/file/reader.h"

static bool feed_all(struct file_reader *reader, struct source *source, struct error *err)
{
    while (source->data.size) {
        if (source->gzip)
            file_reader_set_packed_size(reader, source->taken);
        if (!file_reader_feed(reader, source->data.data, source->data.size, err))
            return false;
        source->data.size = 0;
        if (!source_read_more(source, err))
            return false;
    }
    return file_reader_end(reader, err);
}

static bool read_hearth(struct source *source, struct profile *profile, void *context,
                        struct error *err)
{
    (void)context;
    struct file_reader *reader = file_reader_new(profile);
    bool done = reader ? feed_all(reader, source, err) : error_no_memory(err);
    file_reader_free(reader);
    return done;
}

const struct importer hearth_importer = {
    .name = ".hearth",
    .recognise = is_hearth_file,
    .read = read_hearth,
};
