#include "collector/runtimes/runtime.h"

#include "core/base/io.h"

extern const struct runtime python_runtime, node_runtime, dotnet_runtime, jvm_runtime, go_runtime;

static const struct runtime *const table[] = {
    &python_runtime, &node_runtime, &dotnet_runtime, &jvm_runtime, &go_runtime,
};

static const struct runtime_info unknown_info = { .name = "A JIT", .jit_module = "jit" };
const struct runtime unknown_runtime = { .info = &unknown_info };

const struct runtime *runtime_of_file(const char *path)
{
    const char *name = path_basename(path);
    for (size_t i = 0; i < COUNT_OF(table); i++)
        if (table[i]->info->jit_module && runtime_has_module(table[i]->info, name))
            return table[i];
    return &unknown_runtime;
}

const struct runtime *runtime_of_jit_name(const char *text)
{
    const struct runtime_info *info = runtime_info_of_jit_name(text);
    for (size_t i = 0; i < COUNT_OF(table); i++)
        if (table[i]->info == info)
            return table[i];
    return &unknown_runtime;
}

const struct rule *rule_request_trace(const struct rule_request *request)
{
    enum analysis_start start =
        request->is_return_address ? ANALYZE_AFTER_CALL : ANALYZE_INTERRUPTED;
    return analyze_to_return(&request->code, request->pc, start, request->pool);
}

struct runtime_binary runtime_binary_load(struct binary_symbols *symbols)
{
    for (size_t i = 0; i < COUNT_OF(table); i++) {
        void *data = table[i]->load_binary ? table[i]->load_binary(symbols) : NULL;
        if (data)
            return (struct runtime_binary){ table[i], data };
    }
    return (struct runtime_binary){ 0 };
}

void runtime_binary_free(struct runtime_binary *binary)
{
    free(binary->data);
    *binary = (struct runtime_binary){ 0 };
}

bool runtime_binary_find(const struct runtime_binary *binary, uint64_t address,
                         struct runtime_function *function)
{
    return binary && binary->runtime && binary->runtime->find_function &&
           binary->runtime->find_function(binary->data, address, function);
}

const struct rule *runtime_binary_rule(const struct runtime_binary *binary, uint64_t address,
                                       bool is_return_address, const struct arch *arch,
                                       struct interner *pool)
{
    if (!binary->runtime || !binary->runtime->binary_rule)
        return NULL;
    return binary->runtime->binary_rule(binary->data, address, is_return_address, arch, pool);
}

const struct rule *runtime_symbol_rule(const struct rule_request *request)
{
    const struct rule *rule = NULL;
    for (size_t i = 0; !rule && i < COUNT_OF(table); i++)
        rule = table[i]->symbol_rule ? table[i]->symbol_rule(request) : NULL;
    return rule;
}

const char *runtime_pe_advice(void)
{
    for (size_t i = 0; i < COUNT_OF(table); i++)
        if (table[i]->pe_advice)
            return table[i]->pe_advice;
    return NULL;
}
