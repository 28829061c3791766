/* Memory and errors while a model loads. The loader owns all that is allocated, so a refusal can
 * jump straight out, from any depth, and leak nothing. */
#pragma once

#include <glib.h>
#include <setjmp.h>

typedef struct {
    jmp_buf refusal;
    char *cause;
    const char *node, *op_type; /* what a refusal blames; `node` is NULL for the whole file */
    size_t allocated;
    GPtrArray *temporary, *kept; /* blocks that end with the load, and with the model */
} Loader;

void loader_init(Loader *loader);
void loader_clear(Loader *loader);

G_NORETURN void loader_refuse(Loader *loader, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Zeroed memory, or a refusal once the load has taken NN_MAX_LOAD_MEMORY in all. */
void *loader_allocate(Loader *loader, GPtrArray *owner, size_t count, size_t size);

#define LOADER_NEW(loader, Type, count)                                                            \
    ((Type *)loader_allocate(loader, (loader)->temporary, count, sizeof(Type)))
#define LOADER_KEEP(loader, Type, count)                                                           \
    ((Type *)loader_allocate(loader, (loader)->kept, count, sizeof(Type)))
