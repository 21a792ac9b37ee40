/* The runtimes' readers, through a host that serves a damaged capture. The input's first byte
 * chooses the capture, and each 9 bytes after it change one word of its memory, stacks or chains.
 */
#include "core/base/cursor.h"
#include "tests/capture/capture.h"
#include "tests/fuzz/fuzz.h"

#include <glob.h>

static VEC(struct buffer) captures;

static void load_captures(void)
{
    glob_t found;
    if (glob(TESTS_FOLDER "/captures/runtimes/*.capture.gz", 0, NULL, &found) != 0)
        abort();
    for (char **path = found.gl_pathv; *path; path++)
        if (!vec_push(&captures, (struct buffer){ 0 }) ||
            !capture_load(&vec_last(&captures), *path))
            abort();
    globfree(&found);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    while (captures.count == 0)
        load_captures();
    struct cursor input = cursor_over(data, size);
    const struct buffer *capture = &captures.items[cursor_u8(&input) % captures.count];
    SCOPED(buffer_free) struct buffer damaged = { 0 };
    SCOPED(buffer_free) struct buffer out = { 0 };
    buffer_add(&damaged, capture->data, capture->size);
    while (cursor_left(&input)) {
        uint32_t place = cursor_u32(&input);
        uint8_t how = cursor_u8(&input);
        capture_damage(&damaged, place, how, cursor_u32(&input));
    }
    capture_replay(damaged.data, damaged.size, &out);
    return 0;
}
