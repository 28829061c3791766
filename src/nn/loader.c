#include "nn/loader.h"

#include "nn/bounds.h"

#define BLOCK_OVERHEAD 48 /* malloc's and ours, or many tiny blocks would slip under the limit */

void loader_init(Loader *loader)
{
    *loader = (Loader){
        .temporary = g_ptr_array_new_with_free_func(g_free),
        .kept = g_ptr_array_new_with_free_func(g_free),
    };
}

void loader_clear(Loader *loader)
{
    g_ptr_array_unref(loader->temporary);
    g_ptr_array_unref(loader->kept);
    g_free(loader->cause);
}

void loader_refuse(Loader *loader, const char *format, ...)
{
    /* Names come from the file: they may be of any length, and any bytes. */
    char text[400];
    int length = 0;
    if (loader->node)
        length = g_snprintf(text, sizeof text, "node \"%.100s\" (%.40s): ", loader->node,
                            loader->op_type);
    va_list arguments;
    va_start(arguments, format);
    g_vsnprintf(text + length, sizeof text - length, format, arguments);
    va_end(arguments);
    for (char *c = text; *c; c++)
        if (g_ascii_iscntrl(*c))
            *c = '?';
    loader->cause = g_utf8_make_valid(text, -1);
    longjmp(loader->refusal, 1);
}

void *loader_allocate(Loader *loader, GPtrArray *owner, size_t count, size_t size)
{
    size_t bytes;
    if (!g_size_checked_mul(&bytes, count, size) || bytes > NN_MAX_LOAD_MEMORY ||
        (loader->allocated += bytes + BLOCK_OVERHEAD) > NN_MAX_LOAD_MEMORY)
        loader_refuse(loader, "the model needs more than the limit of %d MiB to load",
                      NN_MAX_LOAD_MEMORY >> 20);
    void *block = g_malloc0(MAX(bytes, 1));
    g_ptr_array_add(owner, block);
    return block;
}
