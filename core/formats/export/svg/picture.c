/* Chooses the boxes, and their colours. */
#include "core/formats/export/svg/picture.h"

#include "core/base/io.h"
#include "core/base/text.h"
#include "core/runtimes/runtime_info.h"

struct pending {
    struct flame_branch branch;
    struct box box;
};

struct chooser {
    struct picture *picture;
    struct lazy_tree lazy_tree;
    VEC(struct pending) stack;
    branch_list children;
    struct map subjects;
    struct buffer text;
};

static void chooser_free(struct chooser *c)
{
    lazy_tree_free(&c->lazy_tree);
    vec_free(&c->stack);
    vec_free(&c->children);
    map_free(&c->subjects);
    buffer_free(&c->text);
}

void picture_free(struct picture *picture)
{
    vec_free(&picture->boxes);
    vec_free(&picture->subjects);
    vec_free(&picture->legend);
    interner_free(&picture->texts);
}

static const char *keep_text(struct chooser *c, const char *text)
{
    struct interner *texts = &c->picture->texts;
    c->text.size = 0;
    add_printable(&c->text, text, LONGEST_NAME);
    uint32_t id = interner_add(texts, buffer_text(&c->text), c->text.size);
    c->text.failed |= id == MAP_ABSENT;
    return c->text.failed ? "" : texts->entries.items[id].bytes;
}

static struct subject describe(struct chooser *c, const struct flame_branch *branch)
{
    const struct call_tree *tree = c->lazy_tree.tree;
    const struct profile *profile = tree->profile;
    struct subject subject = { "all", "", "", .color = "plain" };
    if (branch->kind == BRANCH_GROUP)
        subject.name = keep_text(c, group_label(&c->lazy_tree, branch->subject).text);
    if (branch->kind != BRANCH_FUNCTION)
        return subject;
    const struct function *function = &profile->functions.items[branch->subject];
    const struct frame *frame = &profile->frames.items[tree->nodes.items[branch->node].frame];
    subject.name = keep_text(c, profile_string(profile, function->name));
    if (function->module)
        subject.module =
            keep_text(c, profile_string(profile, profile->modules.items[function->module].name));
    subject.file = keep_text(c, path_basename(profile_string(profile, frame->file)));
    subject.line = frame->declaration_line;
    subject.is_function = true;
    subject.is_unnamed = function->flags & FUNCTION_UNNAMED;
    subject.module_id = function->module;
    subject.marker = wall_marker_of(profile, branch->subject);
    return subject;
}

static bool find_subject(struct chooser *c, const struct flame_branch *branch, uint32_t *index)
{
    uint64_t key = pair_key(branch->kind, branch->subject);
    *index = map_get(&c->subjects, key);
    if (*index != MAP_ABSENT)
        return true;
    *index = (uint32_t)c->picture->subjects.count;
    return map_put(&c->subjects, key, *index) &&
           vec_push(&c->picture->subjects, describe(c, branch));
}

/* Last first, so that they come off the stack in order. */
static bool offer_children(struct chooser *c, struct box *parent)
{
    struct picture *p = c->picture;
    int64_t end = parent->start;
    vec_each(child, &c->children)
        end += export_value(p->job, child->total);
    parent->self = parent->start + parent->value - end;
    for (size_t first = c->stack.count, i = c->children.count; i-- > 0;) {
        const struct flame_branch *child = &c->children.items[i];
        struct box box = { 0, parent->depth + 1, .value = export_value(p->job, child->total) };
        box.start = end -= box.value;
        box.samples = child->total.samples;
        box.inlined = child->kind == BRANCH_FUNCTION && child->inlined;
        if (!box.value)
            continue;
        if (box.depth >= MAX_ROWS || (double)box.value < p->min_share * (double)p->total) {
            __auto_type hidden = box.depth >= MAX_ROWS ? &p->too_deep : &p->too_thin;
            hidden->branches++;
            hidden->value += box.value;
            box.subject = LEFT_OUT;
            if (c->stack.count > first && vec_last(&c->stack).box.subject == LEFT_OUT) {
                struct box later = c->stack.items[--c->stack.count].box;
                box.value += later.value;
                box.samples += later.samples;
            }
        }
        if (!vec_push(&c->stack, (struct pending){ *child, box }))
            return false;
    }
    return true;
}

bool picture_choose(struct picture *p)
{
    const struct export_job *job = p->job;
    SCOPED(chooser_free) struct chooser c = { p, { &job->tree, job->split, job->inverted } };
    p->total = export_value(job, job->tree.total);
    p->shows_waiting = job->tree.spans.states && !job->counts_samples &&
                       event_is_wall_time(job->tree.profile, job->tree.event);
    struct pending next = { .box = { .value = p->total, .samples = job->tree.total.samples } };
    if (!lazy_tree_begin(&c.lazy_tree, &next.branch) || !vec_push(&c.stack, next))
        return false;
    while (c.stack.count && p->boxes.count <= MAX_BOXES) {
        next = c.stack.items[--c.stack.count];
        if (next.box.subject != LEFT_OUT &&
            !(find_subject(&c, &next.branch, &next.box.subject) &&
              branch_expand(&c.lazy_tree, &next.branch, &c.children) &&
              offer_children(&c, &next.box)))
            return false;
        if (p->shows_waiting && next.box.subject != LEFT_OUT &&
            !p->subjects.items[next.box.subject].marker)
            next.box.waiting = next.branch.total.waiting;
        if (!vec_push(&p->boxes, next.box))
            return false;
        p->rows = MAX(p->rows, next.box.depth + 1);
    }
    return !c.text.failed;
}

struct module_area {
    double area;
    const struct subject *example;
    const char *color;
};

static int compare_areas(const void *left, const void *right)
{
    const struct module_area *a = *(struct module_area *const *)left;
    const struct module_area *b = *(struct module_area *const *)right;
    return a->area != b->area ? COMPARE(b->area, a->area) : COMPARE(a, b);
}

static struct legend_entry language_entry(const char *module)
{
    static const char *const colors[LANGUAGE_SHADES] = { "jit", "jit-1", "jit-2" };
    const struct runtime_info *runtime = runtime_info_of_module(module);
    if (!runtime || !runtime->language)
        return (struct legend_entry){ "JIT", colors[0] };
    return (struct legend_entry){ runtime->language, colors[runtime->shade] };
}

static bool add_to_legend(struct picture *p, struct legend_entry entry)
{
    vec_each(known, &p->legend)
        if (known->color == entry.color)
            return true;
    return vec_push(&p->legend, entry);
}

static bool color_markers(struct picture *p)
{
    static const char *const colors[] = {
        [MARKER_RUNNABLE] = "runnable",
        [MARKER_UNSEEN_WAIT] = "unseen-wait",
        [MARKER_UNSEEN_RUN] = "unseen-run",
        [MARKER_GAP] = "marker",
    };
    vec_each(subject, &p->subjects) {
        if (!subject->marker)
            continue;
        subject->color = colors[subject->marker];
        if (!add_to_legend(p, (struct legend_entry){ subject->name, subject->color }))
            return false;
    }
    return true;
}

bool picture_color(struct picture *p, const struct module_colors *colors)
{
    static const char *const classes[MODULE_COLORS] = { "m0", "m1", "m2", "m3", "m4", "m5", "m6" };
    /* A profile without modules, as of folded stacks, is all one program. */
    const char *without_module = colors->names.count ? "plain" : classes[0];
    const struct profile *profile = p->job->tree.profile;
    SCOPED(free_pointer) struct module_area *areas = calloc(profile->modules.count, sizeof *areas);
    SCOPED(vec_release) VEC(struct module_area *) ranked = { 0 };
    if (!areas)
        return false;
    vec_each(box, &p->boxes) {
        const struct subject *subject =
            box->subject == LEFT_OUT ? NULL : &p->subjects.items[box->subject];
        if (!subject || !subject->module_id || subject->marker)
            continue;
        struct module_area *module = &areas[subject->module_id];
        if (!module->example && !vec_push(&ranked, module))
            return false;
        *module = (struct module_area){ module->area + (double)box->value, subject };
    }
    vec_sort(&ranked, compare_areas);
    if (p->shows_waiting && !add_to_legend(p, (struct legend_entry){ "waiting", "waiting" }))
        return false;
    vec_each(item, &ranked) {
        const struct subject *example = (*item)->example;
        const struct module *module = &profile->modules.items[example->module_id];
        uint32_t kind = module->kind;
        struct legend_entry entry = { example->module, module_kind_name(kind) };
        if (kind == MODULE_KERNEL)
            entry.label = "kernel";
        else if (kind == MODULE_JIT)
            entry = language_entry(example->module);
        else if (kind == MODULE_MARKER)
            entry.label = example->name;
        else if (kind == MODULE_USER)
            entry.color = classes[module_color(colors, module->name)];
        else
            entry = (struct legend_entry){ "", without_module };
        (*item)->color = entry.color;
        if (entry.label[0] && !add_to_legend(p, entry))
            return false;
    }
    vec_each(subject, &p->subjects)
        if (subject->is_function)
            subject->color = subject->module_id ? areas[subject->module_id].color : without_module;
    return color_markers(p);
}
