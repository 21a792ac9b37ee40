#include "core/formats/format.h"

const struct format *const formats[] = {
    &hearth_format, &folded_format, &speedscope_format, &firefox_format, NULL,
};
