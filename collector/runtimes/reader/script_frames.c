#include "collector/runtimes/reader/script_frames.h"

#include "collector/runtimes/reader/script_files.h"
#include "core/profile/naming.h"

static module_id module_of(const struct reader_context *context)
{
    return module_of_runtime(context->builder,
                             runtime_script_module(context->process->runtime->info));
}

/* A perf map may have named the function first. */
static function_id as_script(struct builder *builder, function_id function)
{
    if (function)
        builder->profile->functions.items[function].flags |= FUNCTION_SCRIPT;
    return function;
}

struct frame script_frame(struct reader_context *context, const struct script_function *function)
{
    struct builder *builder = context->builder;
    function_id id =
        function_of_text(builder, module_of(context), function->identity, function->name);
    struct frame frame = { .function = as_script(builder, id),
                           .file = jit_source_path(builder, function->file),
                           .declaration_line = function->first_line };
    const char *path = profile_string(builder->profile, frame.file);
    builder->failed |= !script_files_add(context->files, frame.file, path, context->process) ||
                       (function->is_top_level && !map_put(&context->files->top_level, id, 0));
    return frame;
}

location_id script_location(struct reader_context *context, frame_id frame)
{
    const struct profile *profile = context->builder->profile;
    module_id module = profile->functions.items[profile->frames.items[frame].function].module;
    return builder_location(
        context->builder,
        (struct location){ .module = module, .generation = frame, .frame = frame });
}

static location_id location_of_function(struct reader_context *context, function_id function)
{
    return script_location(context, frame_of_function(context->builder, function));
}

location_id unnamed_script_location(struct reader_context *context)
{
    struct builder *builder = context->builder;
    module_id module = module_of(context);
    const char *name =
        profile_string(builder->profile, builder->profile->modules.items[module].path);
    return location_of_function(context,
                                as_script(builder, function_standing_for(builder, module, name)));
}

location_id stub_location(struct reader_context *context, const char *name)
{
    return location_of_function(context,
                                function_of_text(context->builder, module_of(context), name, name));
}

location_id marker_location(struct reader_context *context, const char *name)
{
    stack_id marker = builder_marker(context->builder, 0, name);
    return context->builder->profile->stacks.items[marker].location;
}
