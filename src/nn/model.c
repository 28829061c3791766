#include <string.h>

#include "dsp/cpu.h"
#include "nn/compile/compile.h"
#include "nn/onnx/reader.h"

struct NnModel {
    Program program;
    GHashTable *metadata;
    GPtrArray *memory; /* all that the program points to */
};

GQuark nn_error_quark(void)
{
    return g_quark_from_static_string("derain-nn-error-quark");
}

/* Apart from the caller, since a jump leaves its own function's variables undefined. */
static bool load(NnModel *model, Reader *reader, const uint8_t *onnx, size_t size)
{
    if (setjmp(reader->loader->refusal))
        return false;
    const Onnx__Model *file = onnx_read(reader, onnx, size);
    graph_fuse(reader->graph);
    graph_compile(reader->graph, &model->program);
    for (size_t i = 0; i < file->n_metadata; i++)
        g_hash_table_insert(model->metadata, g_strdup(file->metadata[i]->key),
                            g_strdup(file->metadata[i]->value));
    return true;
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(a, b);
}

NnModel *nn_model_parse(const uint8_t *onnx, size_t size, GError **error)
{
    Loader loader;
    loader_init(&loader);
    NnModel *model = g_new0(NnModel, 1);
    model->metadata = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    model->memory = g_ptr_array_ref(loader.kept);
    model->program.planes = g_array_new(false, false, sizeof(Plane));
    model->program.steps = g_array_new(false, false, sizeof(Step));
    nn_kernels_init(&model->program.kernels, cpu_flags());

    Graph graph = {.loader = &loader};
    Reader reader = {.loader = &loader, .graph = &graph, .names = g_tree_new(compare_names)};
    if (!load(model, &reader, onnx, size)) {
        g_set_error_literal(error, NN_ERROR, 0, loader.cause);
        g_clear_pointer(&model, nn_model_free);
    }
    g_tree_unref(reader.names);
    loader_clear(&loader);
    return model;
}

void nn_model_free(NnModel *model)
{
    if (!model)
        return;
    g_array_unref(model->program.planes);
    g_array_unref(model->program.steps);
    g_hash_table_unref(model->metadata);
    g_ptr_array_unref(model->memory);
    g_free(model);
}

const char *nn_model_metadata(const NnModel *model, const char *key)
{
    return g_hash_table_lookup(model->metadata, key);
}

NnTensorInfo nn_model_input(const NnModel *model)
{
    return model->program.input;
}

const Program *nn_model_program(const NnModel *model)
{
    return &model->program;
}

const ProgramOutput *program_find_output(const Program *program, const char *name)
{
    for (int i = 0; i < program->n_outputs; i++)
        if (g_str_equal(program->outputs[i].name, name))
            return &program->outputs[i];
    return NULL;
}

bool nn_model_find_output(const NnModel *model, const char *name, NnTensorInfo *info)
{
    const ProgramOutput *output = program_find_output(&model->program, name);
    if (output && info)
        *info = output->info;
    return output != NULL;
}
