#include "core/formats/import/folded_columns.h"

#include "core/formats/import/parts.h"
#include "core/formats/import/text_reader.h"

#include <math.h>
#include <string.h>

/* So many different names do not all end in a number by chance. */
enum { CONVINCING_NAMES = 4 };

static size_t last_word_start(const char *text, size_t length)
{
    while (length && !is_blank(text[length - 1]))
        length--;
    return length;
}

bool take_last_number(const char *text, size_t *length, long double *value)
{
    size_t start = last_word_start(text, *length);
    if (!start || !parse_weight(text + start, *length - start, value))
        return false;
    while (start && is_blank(text[start - 1]))
        start--;
    *length = start;
    return true;
}

void column_survey_caller(struct column_survey *survey, const char *name, size_t length,
                          bool is_root)
{
    long double number;
    survey->failed |= interner_add(&survey->callers, name, length) == MAP_ABSENT;
    /* A root is often a thread, such as "Worker 3", whatever the frames under it are like. */
    if (is_root)
        return;
    if (take_last_number(name, &length, &number))
        survey->has_numbered_caller = true;
    else
        survey->has_plain_caller = true;
}

void column_survey_line(struct column_survey *survey, struct numbered_line line, const char *leaf,
                        size_t length)
{
    line.leaf = interner_add(&survey->leaves, leaf, length);
    survey->failed |= line.leaf == MAP_ABSENT || !vec_push(&survey->lines, line);
}

void column_survey_free(struct column_survey *survey)
{
    interner_free(&survey->leaves);
    vec_free(&survey->lines);
    interner_free(&survey->callers);
}

/* Sets of hashes, which are enough for counting evidence. */
struct evidence {
    struct map callers;
    struct map numbered_words; /* those that a number follows at the end of a caller's name */
    struct map names;          /* of last frames, without the number */
    struct map leaf_by_stack;  /* by callers and such a name */
    size_t for_names, for_comparison;
};

static void evidence_free(struct evidence *evidence)
{
    map_free(&evidence->callers);
    map_free(&evidence->numbered_words);
    map_free(&evidence->names);
    map_free(&evidence->leaf_by_stack);
}

static uint64_t hash_of_last_word(const char *text, size_t length)
{
    size_t start = last_word_start(text, length);
    return hash_bytes(text + start, length - start);
}

static bool has(const struct map *set, uint64_t hash)
{
    return map_get(set, hash) != MAP_ABSENT;
}

static bool note_caller(struct evidence *evidence, const struct interned *caller)
{
    size_t length = caller->size;
    long double number;
    if (take_last_number(caller->bytes, &length, &number) &&
        !map_put(&evidence->numbered_words, hash_of_last_word(caller->bytes, length), 0))
        return false;
    return map_put(&evidence->callers, hash_bytes(caller->bytes, caller->size), 0);
}

static bool weigh_line(struct evidence *evidence, const struct column_survey *survey,
                       const struct numbered_line *line)
{
    const struct interned *leaf = &survey->leaves.entries.items[line->leaf];
    size_t length = leaf->size;
    long double number;
    take_last_number(leaf->bytes, &length, &number);
    uint64_t name = hash_bytes(leaf->bytes, length), stack = hash_mix(name, line->callers);
    uint32_t duplicate = map_get(&evidence->leaf_by_stack, stack);
    bool has_own_number = take_last_number(leaf->bytes, &(size_t){ length }, &number);

    /* difffolded.pl writes each stack once, and a frame has the same form wherever it stands. */
    bool is_repeated = duplicate != MAP_ABSENT && duplicate != line->leaf;
    bool is_like_callers = has(&evidence->numbered_words, hash_of_last_word(leaf->bytes, length)) ||
                           (survey->has_numbered_caller && !survey->has_plain_caller);
    if (is_repeated || (is_like_callers && !has_own_number))
        evidence->for_names++;
    else if (has(&evidence->callers, name) || line->second == 0 ||
             line->first != rintl(line->first))
        evidence->for_comparison++;
    return map_put(&evidence->names, name, 0) &&
           map_put(&evidence->leaf_by_stack, stack, line->leaf);
}

struct column_verdict column_survey_judge(struct column_survey *survey)
{
    SCOPED(evidence_free) struct evidence evidence = { 0 };
    /* As in "app.rb line 12", even where only last frames have lines. */
    survey->failed |= !map_put(&evidence.numbered_words, hash_bytes("line", strlen("line")), 0);
    vec_each(caller, &survey->callers.entries)
        survey->failed = survey->failed || !note_caller(&evidence, caller);
    vec_each(line, &survey->lines)
        survey->failed = survey->failed || !weigh_line(&evidence, survey, line);
    if (evidence.for_names && evidence.for_names >= evidence.for_comparison)
        return (struct column_verdict){ false, evidence.for_comparison == 0 };
    bool has_proof = evidence.for_comparison || evidence.names.count >= CONVINCING_NAMES;
    return (struct column_verdict){ true, has_proof && !evidence.for_names };
}
