/* A Node addon with one function, spin(count). It declares what it uses of Node-API, which is
 * stable, so that it needs no headers. */
#include <stddef.h>
#include <stdint.h>

typedef void *callback(void *env, void *info);

int napi_get_cb_info(void *env, void *info, size_t *count, void **arguments, void **self,
                     void **data);
int napi_get_value_uint32(void *env, void *value, uint32_t *result);
int napi_create_function(void *env, const char *name, size_t length, callback *function, void *data,
                         void **result);
int napi_set_named_property(void *env, void *object, const char *name, void *value);
void *napi_register_module_v1(void *env, void *exports);

static void *addon_spin(void *env, void *info)
{
    size_t count = 1;
    void *argument = NULL;
    uint32_t rounds = 0;
    napi_get_cb_info(env, info, &count, &argument, NULL, NULL);
    napi_get_value_uint32(env, argument, &rounds);
    for (volatile uint32_t i = 0; i < rounds; i++)
        continue;
    return argument;
}

void *napi_register_module_v1(void *env, void *exports)
{
    void *function = NULL;
    napi_create_function(env, "spin", SIZE_MAX, addon_spin, NULL, &function);
    napi_set_named_property(env, exports, "spin", function);
    return exports;
}
