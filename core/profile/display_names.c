#include "core/profile/display_names.h"

#include "core/base/buffer.h"
#include "core/base/io.h"
#include "core/base/text.h"
#include "core/names/demangle.h"
#include "core/profile/process_tree.h"

#include <ctype.h>
#include <math.h>

/* A small file can hold a million functions that share one long name, so names are cut to fit. */
enum { TEXT_BUDGET = 256 << 20, SHORTEST_LIMIT = 48, SIGNATURE_LIMIT = 1024, DEEPEST_PATH = 8 };
/* About a second of demangling. Past it, functions are told apart without their parameters. */
enum { WORK_BUDGET = 128 << 20 };

/* A function that shares its plain name or was folded. The texts are in the namer's `texts`. */
struct member {
    function_id id;
    uint32_t group;    /* the first function with that plain name */
    frame_id frame;    /* one that has its file, or 0 */
    const char *head;  /* the name, perhaps with parameters */
    const char *parts; /* what goes in brackets */
    const char *value; /* of the step in hand */
    uint32_t rank;
    bool ends_with_file;
};

struct namer {
    struct profile *profile;
    VEC(struct member) members;
    struct map first_by_name; /* by the hash of a plain name */
    struct map taken;         /* by the hash of a display name: how many have wanted it */
    struct interner texts;
    struct buffer text;
    double *weights; /* by function; NULL until they are needed */
    size_t limit;    /* on each piece of a name */
    size_t work;     /* spent on demangling */
    bool failed;
};

static void namer_free(struct namer *n)
{
    vec_free(&n->members);
    map_free(&n->first_by_name);
    map_free(&n->taken);
    interner_free(&n->texts);
    buffer_free(&n->text);
    free(n->weights);
}

/* Keeps what was written to n->text, and empties it. Equal texts get the same pointer. */
static const char *keep_text(struct namer *n)
{
    uint32_t id = n->text.failed ? MAP_ABSENT : interner_add(&n->texts, n->text.data, n->text.size);
    n->text.size = 0;
    n->failed |= id == MAP_ABSENT;
    return id == MAP_ABSENT ? "" : n->texts.entries.items[id].bytes;
}

static const struct function *function_of(const struct namer *n, const struct member *member)
{
    return &n->profile->functions.items[member->id];
}

static const struct module *module_of(const struct namer *n, const struct member *member)
{
    return &n->profile->modules.items[function_of(n, member)->module];
}

static void add_start(struct buffer *out, const char *text, size_t size, size_t limit)
{
    if (size <= limit) {
        buffer_add(out, text, size);
        return;
    }
    while (limit && (text[limit] & 0xc0) == 0x80)
        limit--;
    buffer_add(out, text, limit);
    buffer_add_text(out, "...");
}

static void add_string(struct namer *n, string_id id)
{
    add_start(&n->text, profile_string(n->profile, id), profile_string_size(n->profile, id),
              n->limit);
}

/* The last `depth` components of a path. */
static void add_path(struct namer *n, string_id path, unsigned depth)
{
    size_t size = profile_string_size(n->profile, path), length = 0;
    const char *end = profile_string(n->profile, path) + size;
    while (length < MIN(size, n->limit) && (*(end - length - 1) != '/' || --depth))
        length++;
    buffer_add(&n->text, end - length, length);
}

/* Each step writes one fact about a member to n->text, or nothing if it is not known. */
typedef void step_writer(struct namer *n, const struct member *member, unsigned depth);

static void write_folding(struct namer *n, const struct member *member, unsigned depth)
{
    (void)depth;
    buffer_printf(&n->text, "%u", function_of(n, member)->folded_with);
}

static bool may_demangle(const struct namer *n)
{
    return n->limit >= SIGNATURE_LIMIT && n->work < WORK_BUDGET;
}

/* Depth 1 has the function's own parameters, and depth 2 also those of the functions around it. */
static void write_signature(struct namer *n, const struct member *member, unsigned depth)
{
    enum { LONGEST_PARAMETERS = 240, LONGEST_LINKAGE_NAME = 16384 };
    const struct function *function = function_of(n, member);
    SCOPED(buffer_free) struct buffer signature = { 0 };
    if (may_demangle(n) &&
        profile_string_size(n->profile, function->linkage_name) <= LONGEST_LINKAGE_NAME)
        n->work +=
            demangle_signature(&signature, profile_string(n->profile, function->linkage_name));
    const char *whole = buffer_text(&signature);
    const char *parameters = whole + length_without_parameters(whole, strlen(whole));
    n->failed |= signature.failed;
    if (depth > 1 && whole[0] && is_mangled(profile_string(n->profile, function->linkage_name))) {
        add_start(&n->text, whole, signature.size, n->limit);
        return;
    }
    add_string(n, function->plain_name);
    size_t plain_size = profile_string_size(n->profile, function->plain_name);
    size_t size = strlen(parameters);
    const char *plain_end = profile_string(n->profile, function->plain_name) + plain_size;
    if (size <= plain_size && memcmp(plain_end - size, parameters, size) == 0)
        return; /* an imported name may have them already */
    add_start(&n->text, parameters, size, LONGEST_PARAMETERS);
    buffer_add_text(&n->text, size > LONGEST_PARAMETERS ? ")" : "");
}

static void write_module(struct namer *n, const struct member *member, unsigned depth)
{
    const struct module *module = module_of(n, member);
    const char *name = profile_string(n->profile, module->name);
    size_t size = profile_string_size(n->profile, module->name);
    if (depth > 1 && module->path && name[0] != '[')
        add_path(n, module->path, depth);
    else if (strcmp(name, "[kernel.kallsyms]") == 0)
        buffer_add_text(&n->text, "kernel");
    else if (size > 2 && name[0] == '[' && name[size - 1] == ']')
        add_start(&n->text, name + 1, size - 2, n->limit);
    else
        add_string(n, module->name);
}

static void write_build(struct namer *n, const struct member *member, unsigned depth)
{
    (void)depth;
    buffer_printf(&n->text, "%.8s", profile_string(n->profile, module_of(n, member)->build_id));
}

static void write_variant(struct namer *n, const struct member *member, unsigned depth)
{
    (void)depth;
    string_id linkage_name = function_of(n, member)->linkage_name;
    if (!may_demangle(n))
        return;
    n->work += profile_string_size(n->profile, linkage_name);
    buffer_add_text(&n->text, constructor_variant(profile_string(n->profile, linkage_name)));
}

static void write_file(struct namer *n, const struct member *member, unsigned depth)
{
    string_id file = n->profile->frames.items[member->frame].file;
    add_path(n, file ? file : function_of(n, member)->defined_at, depth);
}

static void write_line(struct namer *n, const struct member *member, unsigned depth)
{
    (void)depth;
    const struct frame *frame = &n->profile->frames.items[member->frame];
    if (!frame->declaration_line)
        return;
    if (!member->ends_with_file)
        add_path(n, frame->file, 1);
    buffer_printf(&n->text, ":%u", frame->declaration_line);
}

static void write_instance(struct namer *n, const struct member *member, unsigned depth)
{
    (void)depth;
    string_id linkage_name = function_of(n, member)->linkage_name;
    add_instance_id(&n->text, profile_string(n->profile, linkage_name),
                    profile_string_size(n->profile, linkage_name));
}

enum step_effect {
    ONLY_SPLITS,
    REPLACES_HEAD,
    ADDS_PART,
    ADDS_FILE,
    ADDS_LINE,
};

/* In the order of what a reader would rather see. */
static const struct step {
    step_writer *write;
    enum step_effect effect;
    unsigned first_depth, last_depth;
} steps[] = {
    { .write = write_folding, .effect = ONLY_SPLITS },
    { .write = write_signature, .effect = REPLACES_HEAD, .first_depth = 1, .last_depth = 1 },
    { .write = write_module, .effect = ADDS_PART, .first_depth = 1, .last_depth = DEEPEST_PATH },
    { .write = write_build, .effect = ADDS_PART },
    { .write = write_variant, .effect = ADDS_PART },
    { .write = write_file, .effect = ADDS_FILE, .first_depth = 1, .last_depth = DEEPEST_PATH },
    { .write = write_line, .effect = ADDS_LINE },
    { .write = write_signature, .effect = REPLACES_HEAD, .first_depth = 2, .last_depth = 2 },
    { .write = write_instance, .effect = ADDS_PART },
};

static int compare_values(const void *left, const void *right)
{
    const struct member *a = left, *b = right;
    return a->value != b->value ? strcmp(a->value, b->value) : COMPARE(a->id, b->id);
}

static size_t run_length(const struct member *first, const struct member *end)
{
    const struct member *at = first;
    while (at < end && at->value == first->value)
        at++;
    return (size_t)(at - first);
}

/* Sorts the members by the step's value, and returns how many different values there are. */
static size_t take_values(struct namer *n, struct member *members, size_t count,
                          const struct step *step, unsigned depth)
{
    for (size_t i = 0; i < count; i++) {
        step->write(n, &members[i], depth);
        members[i].value = keep_text(n);
    }
    qsort(members, count, sizeof *members, compare_values);
    size_t distinct = 0;
    for (size_t i = 0; i < count; i += run_length(members + i, members + count))
        distinct++;
    return distinct;
}

/* Leaves the values of the least depth that tells as many apart as the greatest does. */
static bool values_differ(struct namer *n, struct member *members, size_t count,
                          const struct step *step)
{
    size_t distinct = take_values(n, members, count, step, step->first_depth);
    if (distinct == count || step->first_depth == step->last_depth)
        return distinct > 1;
    size_t most = take_values(n, members, count, step, step->last_depth);
    unsigned depth = step->first_depth;
    while ((distinct = take_values(n, members, count, step, depth)) < most && !n->failed)
        depth++;
    return distinct > 1;
}

static void apply_value(struct namer *n, struct member *member, enum step_effect effect)
{
    if (effect == REPLACES_HEAD) {
        member->head = member->value;
    } else if (effect != ONLY_SPLITS && member->value[0]) {
        bool joins = !member->parts[0] || (effect == ADDS_LINE && member->ends_with_file);
        buffer_printf(&n->text, "%s%s%s", member->parts, joins ? "" : " ", member->value);
        member->parts = keep_text(n);
        member->ends_with_file = effect == ADDS_FILE;
    }
}

static void tell_apart(struct namer *n, struct member *members, size_t count, size_t step)
{
    while (count > 1 && step < COUNT_OF(steps) && !values_differ(n, members, count, &steps[step]))
        step++;
    if (count < 2 || step == COUNT_OF(steps) || n->failed)
        return;
    for (size_t first = 0, length; first < count; first += length) {
        length = run_length(members + first, members + count);
        for (size_t i = first; i < first + length; i++)
            apply_value(n, &members[i], steps[step].effect);
        tell_apart(n, members + first, length, step + 1);
    }
}

/* A function that alone has the highest rank keeps its plain name. So a program's _start is not
 * renamed by the loader's, nor libc's memcpy by the kernel's, nor anything by a mere call target.
 */
static uint32_t rank_of(const struct namer *n, const struct member *member, bool is_sampled)
{
    enum { SYSTEM, LIBRARY, PROGRAM, SAMPLED = 4, MARKER = 8 };
    const struct module *module = module_of(n, member);
    const char *name = profile_string(n->profile, module->name);
    if (module->kind == MODULE_MARKER || member->id == 0)
        return MARKER;
    uint32_t rank = PROGRAM;
    if (module->kind == MODULE_KERNEL || name[0] == '[' || after_prefix(name, "ld-"))
        rank = SYSTEM;
    else if (memmem(name, strnlen(name, n->limit), ".so", strlen(".so")))
        rank = LIBRARY;
    return rank + (is_sampled ? SAMPLED : 0);
}

static int compare_groups(const void *left, const void *right)
{
    const struct member *a = left, *b = right;
    int order = COMPARE(a->group, b->group);
    order = order ? order : COMPARE(b->rank, a->rank);
    return order ? order : COMPARE(a->id, b->id);
}

/* Returns the total of each function, with its callees, given a value for each stack. Overwrites
 * `stacks`. Returns NULL if memory runs out. */
static double *sum_by_function(const struct profile *p, double *stacks)
{
    SCOPED(free_pointer) double *frames = calloc(p->frames.count, sizeof *frames);
    double *functions = frames ? calloc(p->functions.count, sizeof *functions) : NULL;
    if (!functions)
        return NULL;
    for (size_t id = p->stacks.count; id-- > 1;) {
        stacks[p->stacks.items[id].caller] += stacks[id];
        frames[p->locations.items[p->stacks.items[id].location].frame] += stacks[id];
    }
    for (size_t id = p->frames.count; id-- > 1;) {
        frames[p->frames.items[id].inlined_into] += frames[id];
        functions[p->frames.items[id].function] += frames[id];
    }
    return functions;
}

/* Returns each function's share of each event, summed over the events, or NULL if memory runs out.
 */
static double *function_shares(const struct profile *p)
{
    SCOPED(free_pointer) double *stacks = calloc(p->stacks.count, sizeof *stacks);
    if (!stacks)
        return NULL;
    vec_each(event, &p->events) {
        const struct samples *samples = &event->samples;
        double total = 0;
        for (size_t row = 0; row < samples->rows; row++)
            total += fabs((double)samples->weight[row]);
        for (size_t row = 0; total > 0 && row < samples->rows; row++)
            stacks[samples->stack[row]] += fabs((double)samples->weight[row]) / total;
    }
    return sum_by_function(p, stacks);
}

/* Among the highest rank, one that far outweighs those of other modules goes up a rank. So a few
 * samples of the shell that started a program do not rename the program's main. */
static void promote_dominant(struct namer *n, struct member *members, size_t count)
{
    static const double min_share = 0.75;
    size_t tied = 1;
    while (tied < count && members[tied].rank == members[0].rank)
        tied++;
    if (tied == 1 || n->failed)
        return;
    if (!n->weights)
        n->weights = function_shares(n->profile);
    n->failed = !n->weights;
    if (n->failed)
        return;
    struct member *heaviest = members;
    double total = 0;
    for (size_t i = 0; i < tied; i++) {
        total += n->weights[members[i].id];
        if (n->weights[members[i].id] > n->weights[heaviest->id])
            heaviest = &members[i];
    }
    for (size_t i = 0; i < tied; i++)
        if (&members[i] != heaviest && module_of(n, &members[i]) == module_of(n, heaviest))
            return;
    if (n->weights[heaviest->id] > min_share * total) {
        heaviest->rank++;
        qsort(members, count, sizeof *members, compare_groups);
    }
}

/* The members are sorted by rank. Those without samples do not affect the names of those with. */
static void name_group(struct namer *n, struct member *members, size_t count,
                       const double *stack_counts)
{
    size_t sampled_count = 0;
    while (sampled_count < count && stack_counts[members[sampled_count].id] > 0)
        sampled_count++;
    struct member first = members[0];
    bool keeps_name = count == 1 || first.rank > members[1].rank;
    SCOPED(vec_release) VEC(struct member) shown = { 0 };
    if (sampled_count > 1 && sampled_count < count) {
        n->failed |= !vec_resize(&shown, sampled_count);
        if (n->failed)
            return;
        memcpy(shown.items, members, sampled_count * sizeof *members);
        tell_apart(n, shown.items, shown.count, 0);
    }
    tell_apart(n, members, count, 0);
    qsort(members, count, sizeof *members, compare_groups);
    vec_sort(&shown, compare_groups);
    for (size_t i = 0; i < shown.count; i++)
        members[i] = shown.items[i];
    if (keeps_name)
        members[0] = first;
}

/* Lists the members. Returns their index plus one by function, or NULL when memory runs out. */
static uint32_t *find_members(struct namer *n)
{
    const struct profile *p = n->profile;
    SCOPED(free_pointer) function_id *group_of = calloc(p->functions.count, sizeof *group_of);
    SCOPED(free_pointer) uint32_t *sizes = calloc(p->functions.count, sizeof *sizes);
    SCOPED(free_pointer) uint32_t *by_string = calloc(p->strings.entries.count, sizeof *by_string);
    if (!group_of || !sizes || !by_string)
        return NULL;
    for (function_id id = 0; id < p->functions.count; id++) {
        string_id name = p->functions.items[id].plain_name;
        if (!by_string[name]) {
            uint64_t hash = hash_bytes(profile_string(p, name), profile_string_size(p, name));
            function_id first = map_get(&n->first_by_name, hash);
            if (first == MAP_ABSENT && !map_put(&n->first_by_name, hash, id))
                return NULL;
            by_string[name] = (first == MAP_ABSENT ? id : first) + 1;
        }
        group_of[id] = by_string[name] - 1;
        sizes[group_of[id]]++;
    }
    uint32_t *member_of = calloc(p->functions.count, sizeof *member_of);
    for (function_id id = 0; member_of && id < p->functions.count; id++) {
        if (sizes[group_of[id]] == 1 && !p->functions.items[id].folded_count)
            continue;
        n->failed |= !vec_push(&n->members, (struct member){ .id = id, .group = group_of[id] });
        member_of[id] = (uint32_t)n->members.count;
    }
    return member_of;
}

/* Returns how many stacks each function is in, or NULL if memory runs out. */
static double *count_stacks(const struct profile *p)
{
    SCOPED(free_pointer) double *stacks = calloc(p->stacks.count, sizeof *stacks);
    if (!stacks)
        return NULL;
    for (size_t id = 0; id < p->stacks.count; id++)
        stacks[id] = 1;
    double *counts = sum_by_function(p, stacks);
    if (counts)
        counts[0] = 1; /* an empty stack is shown as function 0 */
    return counts;
}

static void find_frames(struct namer *n, const uint32_t *member_of)
{
    const struct frame *frames = n->profile->frames.items;
    for (frame_id id = 1; id < n->profile->frames.count; id++) {
        uint32_t index = member_of[frames[id].function];
        if (!index || !frames[id].file)
            continue;
        frame_id *best = &n->members.items[index - 1].frame;
        if (!*best || (!frames[*best].declaration_line && frames[id].declaration_line))
            *best = id;
    }
}

static void add_folding(struct namer *n, const struct function *function)
{
    enum { LONGEST_OTHER = 100 };
    const char *others = profile_string(n->profile, function->folded_with);
    size_t length = strnlen(others, LONGEST_OTHER + 1);
    const char *line_end = memchr(others, '\n', length);
    buffer_add_text(&n->text, " [folded with ");
    add_start(&n->text, others, line_end ? (size_t)(line_end - others) : length, LONGEST_OTHER);
    if (function->folded_count > 1)
        buffer_printf(&n->text, " and %u more", function->folded_count - 1);
    buffer_add_text(&n->text, "]");
}

/* Numbers the name in n->text if another function shows it, which is the last resort. */
static void make_unique(struct namer *n, const struct member *member, const uint32_t *member_of)
{
    for (size_t size = n->text.size; !n->text.failed && !n->failed;) {
        uint64_t hash = hash_bytes(n->text.data, n->text.size);
        uint64_t stem = hash_bytes(n->text.data, size);
        function_id owner = map_get(&n->first_by_name, hash);
        bool is_plain_elsewhere = owner != MAP_ABSENT && owner != member->id && !member_of[owner];
        if (!is_plain_elsewhere && map_get(&n->taken, hash) == MAP_ABSENT) {
            n->failed |= !map_put(&n->taken, hash, 1);
            return;
        }
        uint32_t wanted = map_get(&n->taken, stem);
        wanted = wanted == MAP_ABSENT ? 2 : wanted + 1;
        n->failed |= !map_put(&n->taken, stem, wanted);
        n->text.size = size;
        buffer_printf(&n->text, " [#%u]", wanted);
    }
}

/* The text lives in the profile's `display_texts`, where naming a growing profile again finds it.
 */
static void store_name(struct namer *n, const struct member *member, const uint32_t *member_of)
{
    struct profile *p = n->profile;
    struct function *function = &p->functions.items[member->id];
    buffer_printf(&n->text, member->parts[0] ? "%s [%s]" : "%s", member->head, member->parts);
    if (function->folded_count)
        add_folding(n, function);
    make_unique(n, member, member_of);
    bool is_plain = strcmp(buffer_text(&n->text), profile_string(p, function->plain_name)) == 0;
    uint32_t text = is_plain ? 0 : interner_add(&p->display_texts, n->text.data, n->text.size);
    n->failed |= n->text.failed || text == MAP_ABSENT;
    n->text.size = 0;
    if (is_plain || n->failed)
        return;
    n->failed = !vec_push(&p->strings.entries, p->display_texts.entries.items[text]);
    if (!n->failed)
        function->name = p->display_strings_end++;
}

/* Keys are made from a module's name, which is not enough where two modules have the same. */
static bool number_same_named_modules(struct profile *p)
{
    SCOPED(map_free) struct map seen = { 0 };
    SCOPED(free_pointer) uint32_t *numbers = calloc(p->modules.count, sizeof *numbers);
    for (module_id id = 0; numbers && id < p->modules.count; id++) {
        numbers[id] = map_get(&seen, p->modules.items[id].name) + 1;
        if (!map_put(&seen, p->modules.items[id].name, numbers[id]))
            return false;
    }
    for (function_id id = 0; numbers && id < p->functions.count; id++)
        p->functions.items[id].module_number = numbers[p->functions.items[id].module];
    return numbers != NULL;
}

void profile_clear_display_names(struct profile *p)
{
    vec_each(function, &p->functions)
        function->name = function->plain_name;
    if (p->display_strings_end == p->strings.entries.count &&
        p->strings.indexed <= p->display_strings_start)
        p->strings.entries.count = p->display_strings_start;
    p->display_strings_start = p->display_strings_end = 0;
}

bool profile_set_display_names(struct profile *p)
{
    profile_clear_display_names(p);
    if (!process_tree_build(p))
        return false;
    SCOPED(namer_free) struct namer n = { .profile = p };
    SCOPED(free_pointer) uint32_t *member_of = find_members(&n);
    if (!member_of || n.failed || !number_same_named_modules(p))
        return false;
    if (!n.members.count)
        return true;
    SCOPED(free_pointer) double *stack_counts = count_stacks(p);
    if (!stack_counts)
        return false;
    n.limit = MAX(TEXT_BUDGET / n.members.count, (size_t)SHORTEST_LIMIT);
    find_frames(&n, member_of);
    vec_each(member, &n.members) {
        add_string(&n, function_of(&n, member)->plain_name);
        member->head = keep_text(&n);
        member->parts = "";
        member->rank = rank_of(&n, member, stack_counts[member->id] > 0);
    }
    vec_sort(&n.members, compare_groups);
    struct member *members = n.members.items;
    for (size_t first = 0, end = 0; first < n.members.count; first = end) {
        while (end < n.members.count && members[end].group == members[first].group)
            end++;
        promote_dominant(&n, members + first, end - first);
        name_group(&n, members + first, end - first, stack_counts);
    }
    p->display_strings_start = p->display_strings_end = (string_id)p->strings.entries.count;
    vec_each(member, &n.members)
        store_name(&n, member, member_of);
    return !n.failed;
}
