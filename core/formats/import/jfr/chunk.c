#include "core/formats/import/jfr/chunk.h"

void jfr_chunk_free(struct jfr_chunk *chunk)
{
    buffer_free(&chunk->names);
    vec_each(type, &chunk->types)
        map_free(&type->constant_by_key);
    vec_free(&chunk->types);
    vec_free(&chunk->fields);
    map_free(&chunk->type_by_id);
    vec_free(&chunk->constants);
}
