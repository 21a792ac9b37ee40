#include "core/profile/process_names.h"

#include "core/base/text.h"

#include <ctype.h>

#define ELLIPSIS "…"

/* A label is made from the start of a long text, so that its cost is bounded. */
enum { SHORT_COMMAND = 48, LONGEST_LABEL = 64, MAX_SCANNED = 32 << 10, MAX_TITLE_SCANNED = 256 };

struct title {
    string_id latest, longest_held;
    int64_t since, longest_ns;
    size_t kept_bytes; /* of the one held longest: what the others share */
};

/* A distinct command of the programs of one name. */
struct variant {
    string_id name;
    uint32_t command, label;
    bool is_title, needs_label;
};

struct namer {
    const struct profile *profile;
    struct process_tree *tree;
    VEC(struct title) titles; /* by row */
    struct map held_us;       /* by row and title */
    struct map text_by_string;
    VEC(struct variant) variants;
    struct map variant_by_key, variants_of_name;
    struct map word_counts; /* by the hash of a name and a word */
    struct buffer text;
    bool failed;
};

static void namer_free(struct namer *n)
{
    vec_free(&n->titles);
    map_free(&n->held_us);
    map_free(&n->text_by_string);
    vec_free(&n->variants);
    map_free(&n->variant_by_key);
    map_free(&n->variants_of_name);
    map_free(&n->word_counts);
    buffer_free(&n->text);
}

/* Returns the new count. */
static uint32_t add_count(struct namer *n, struct map *counts, uint64_t key, uint64_t more)
{
    uint32_t before = map_get(counts, key);
    uint32_t count = (uint32_t)MIN((before == MAP_ABSENT ? 0 : before) + more, MAP_ABSENT - 1);
    n->failed |= !map_put(counts, key, count);
    return count;
}

static uint32_t keep_text(struct namer *n)
{
    uint32_t id = interner_add(&n->tree->texts, buffer_text(&n->text), n->text.size);
    n->failed |= n->text.failed || id == MAP_ABSENT;
    n->text.size = 0;
    return n->failed ? 0 : id;
}

static void end_title(struct namer *n, process_id row, int64_t time)
{
    struct title *title = &n->titles.items[row];
    if (!title->latest)
        return;
    uint64_t us = time > title->since ? ((uint64_t)time - (uint64_t)title->since) / 1000 : 0;
    int64_t held_ns = 1000 * (int64_t)add_count(n, &n->held_us, pair_key(row, title->latest), us);
    if (held_ns >= title->longest_ns) {
        title->longest_ns = held_ns;
        title->longest_held = title->latest;
        title->kept_bytes = profile_string_size(n->profile, title->latest);
    }
}

/* A server puts its state at the end of its title, as in "postgres: app shop [local] idle". Only
 * the part before that names the process. */
static void keep_shared_words(struct title *title, const char *chosen, const char *other)
{
    size_t same = 0, words = 0, shared_words = 0, shared_bytes = 0;
    while (same < MAX_TITLE_SCANNED && chosen[same] && chosen[same] == other[same])
        same++;
    for (size_t at = 0; at < MAX_TITLE_SCANNED; at++) {
        if (chosen[at] && chosen[at] != ' ')
            continue;
        words++;
        if (at < same || (at == same && (!other[at] || other[at] == ' '))) {
            shared_words = words;
            shared_bytes = at;
        }
        if (!chosen[at])
            break;
    }
    if (shared_words >= 2 && shared_words < words && 2 * shared_words >= words)
        title->kept_bytes = MIN(title->kept_bytes, shared_bytes);
}

static void choose_titles(struct namer *n)
{
    const struct profile *profile = n->profile;
    vec_each(fact, &profile->process_facts) {
        if (fact->kind != PROCESS_TITLE || !fact->process)
            continue;
        end_title(n, fact->process, fact->time);
        n->titles.items[fact->process].latest = fact->text;
        n->titles.items[fact->process].since = fact->time;
    }
    int64_t duration = profile_fact_number(profile, FACT_DURATION_NS, 0);
    for (process_id row = 1; row < n->titles.count; row++) {
        struct process_image *image = &n->tree->images.items[row];
        const struct process_node *node = &n->tree->nodes.items[image->node];
        int64_t end = node->ending ? node->end : duration;
        end_title(n, row, image->next ? n->tree->images.items[image->next].start : end);
        image->title = n->titles.items[row].longest_held;
    }
    vec_each(fact, &profile->process_facts) {
        struct title *title = &n->titles.items[fact->process];
        if (fact->kind == PROCESS_TITLE && title->longest_held)
            keep_shared_words(title, profile_string(profile, title->longest_held),
                              profile_string(profile, fact->text));
    }
}

/* Many rows may refer to one long string, which is read only once. */
static uint32_t text_of_string(struct namer *n, string_id id, uint32_t form, const char *suffix)
{
    uint32_t text = map_get(&n->text_by_string, pair_key(id, form));
    if (text != MAP_ABSENT)
        return text;
    buffer_printf(&n->text, "%s%s", id ? profile_string(n->profile, id) : "[unknown]", suffix);
    text = keep_text(n);
    n->failed |= !map_put(&n->text_by_string, pair_key(id, form), text);
    return text;
}

static uint32_t command_of(struct namer *n, process_id row)
{
    enum { WHOLE, HIDDEN, UNKNOWN };
    const struct process_image *image = &n->tree->images.items[row];
    size_t kept_bytes = n->titles.items[row].kept_bytes;
    if (image->title && kept_bytes < profile_string_size(n->profile, image->title)) {
        buffer_add(&n->text, profile_string(n->profile, image->title), kept_bytes);
        buffer_add_text(&n->text, " " ELLIPSIS);
        return keep_text(n);
    }
    if (image->title || image->arguments)
        return text_of_string(n, image->title ? image->title : image->arguments, WHOLE, "");
    string_id name = n->profile->processes.items[row].name;
    return image->is_hidden ? text_of_string(n, name, HIDDEN, " [arguments hidden]")
                            : text_of_string(n, name, UNKNOWN, " [arguments unknown]");
}

static uint64_t variant_key(const struct namer *n, process_id row)
{
    return pair_key(n->profile->processes.items[row].name, n->tree->images.items[row].command);
}

static void add_variant(struct namer *n, process_id row)
{
    const struct process_image *image = &n->tree->images.items[row];
    if ((!image->title && !image->arguments) ||
        map_get(&n->variant_by_key, variant_key(n, row)) != MAP_ABSENT)
        return;
    struct variant variant = { .name = n->profile->processes.items[row].name,
                               .command = image->command,
                               .is_title = image->title != 0 };
    n->failed |= !map_put(&n->variant_by_key, variant_key(n, row), (uint32_t)n->variants.count) ||
                 !vec_push(&n->variants, variant);
    add_count(n, &n->variants_of_name, variant.name, 1);
}

struct word {
    const char *start;
    size_t size;
};

/* Quotes count as spaces, so that the words of `sh -c '...'` are found too. */
static bool next_word(struct word *word, const char *command)
{
    static const char separators[] = " \t\n'\";()";
    word->start += word->size;
    word->start += strspn(word->start, separators);
    word->size = strcspn(word->start, separators);
    return word->size && word->start + word->size - command <= MAX_SCANNED;
}

static uint64_t word_key(const struct variant *variant, struct word word)
{
    return hash_mix(hash_bytes(word.start, word.size), variant->name);
}

static const char *command_text(const struct namer *n, const struct variant *variant)
{
    return n->tree->texts.entries.items[variant->command].bytes;
}

static struct word last_part_of_path(struct word word)
{
    const char *slash = word.size > 1 ? memrchr(word.start, '/', word.size - 1) : NULL;
    return slash ? (struct word){ slash + 1, (size_t)(word.start + word.size - slash - 1) } : word;
}

/* A compiler's files, such as /tmp/ccX1b2Qz.s, differ in every command and say nothing. */
static bool is_temporary(struct word word)
{
    struct word file = last_part_of_path(word);
    return file.start - word.start >= 4 && memcmp(file.start - 4, "tmp/", 4) == 0;
}

/* Lower is better: a word that few of the program's commands have, and then a short one that is no
 * option. Among parser.c, parser.c.o and parser.c.o.d that is the source. */
static uint64_t rank_of_word(const struct namer *n, const struct variant *variant, struct word word)
{
    uint64_t count = map_get(&n->word_counts, word_key(variant, word));
    uint64_t variants = map_get(&n->variants_of_name, variant->name);
    uint64_t commonness = is_temporary(word) && count < variants ? 2 * variants - 1 : 2 * count;
    return commonness << 24 |
           (last_part_of_path(word).size + (word.start[0] == '-') * SHORT_COMMAND);
}

static bool has_letter(struct word word)
{
    for (size_t i = 0; i < word.size; i++)
        if (isalpha((unsigned char)word.start[i]))
            return true;
    return false;
}

static void add_shortened(struct buffer *out, const char *text, size_t size)
{
    size_t kept = MIN(size, (size_t)LONGEST_LABEL);
    while (kept && kept < size && ((unsigned char)text[kept] & 0xc0) == 0x80)
        kept--;
    buffer_add(out, text, kept);
    buffer_add_text(out, kept < size ? ELLIPSIS : "");
}

static void add_rarest_word(struct namer *n, const struct variant *variant)
{
    const char *command = command_text(n, variant);
    struct word word = { command }, before = { 0 }, best = { 0 }, before_best = { 0 };
    uint64_t best_rank = UINT64_MAX;
    for (; next_word(&word, command); before = word) {
        uint64_t rank = rank_of_word(n, variant, word);
        if (rank < best_rank) {
            best_rank = rank;
            best = last_part_of_path(word);
            before_best = before;
        }
    }
    buffer_add_text(&n->text, " " ELLIPSIS " ");
    if (before_best.size && before_best.start[0] == '-' && !has_letter(best)) { /* --port 80 */
        add_shortened(&n->text, before_best.start, before_best.size);
        buffer_add_text(&n->text, " ");
    }
    add_shortened(&n->text, best.start, best.size);
}

static uint32_t label_of(struct namer *n, const struct variant *variant)
{
    const char *command = command_text(n, variant);
    const char *name = profile_string(n->profile, variant->name);
    const char *program = last_part_of_path((struct word){ command, strcspn(command, " ") }).start;
    if (variant->is_title) {
        add_shortened(&n->text, command, strlen(command));
    } else if (strlen(program) <= SHORT_COMMAND && starts_with(program, name)) {
        buffer_add_text(&n->text, program);
    } else {
        add_shortened(&n->text, name, strnlen(name, LONGEST_LABEL + 1));
        add_rarest_word(n, variant);
    }
    return keep_text(n);
}

/* A small file could give one long command to any number of names. */
static void choose_variants_to_label(struct namer *n)
{
    size_t budget = 4 * interner_memory(&n->tree->texts);
    vec_each(variant, &n->variants) {
        size_t size = n->tree->texts.entries.items[variant->command].size;
        variant->needs_label = map_get(&n->variants_of_name, variant->name) > 1 && size <= budget;
        budget -= variant->needs_label ? size : 0;
    }
}

static void count_words(struct namer *n, const struct variant *variant)
{
    SCOPED(map_free) struct map seen = { 0 };
    const char *command = command_text(n, variant);
    for (struct word word = { command }; next_word(&word, command);) {
        uint64_t key = word_key(variant, word);
        if (add_count(n, &seen, key, 1) == 1)
            add_count(n, &n->word_counts, key, 1);
    }
}

bool name_processes(struct profile *profile)
{
    SCOPED(namer_free) struct namer n = { profile, &profile->process_tree };
    size_t rows = n.tree->images.count;
    if (!vec_resize(&n.titles, rows))
        return false;
    keep_text(&n); /* Text 0 stands for the name. */
    choose_titles(&n);
    for (process_id row = 1; row < rows && !n.failed; row++) {
        n.tree->images.items[row].command = command_of(&n, row);
        add_variant(&n, row);
    }
    if (!n.failed)
        choose_variants_to_label(&n);
    vec_each(variant, &n.variants)
        if (!n.failed && variant->needs_label)
            count_words(&n, variant);
    vec_each(variant, &n.variants)
        if (!n.failed && variant->needs_label)
            variant->label = label_of(&n, variant);
    for (process_id row = 1; row < rows && !n.failed; row++) {
        uint32_t variant = map_get(&n.variant_by_key, variant_key(&n, row));
        if (variant != MAP_ABSENT)
            n.tree->images.items[row].label = n.variants.items[variant].label;
    }
    return !n.failed;
}
