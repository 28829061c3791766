/* The file as a whole: its version, names, input and outputs. */
#include "nn/onnx/reader.h"

#include "nn/bounds.h"

#define OLDEST_OPSET 13
#define NEWEST_OPSET 21

typedef struct {
    Value value;
    bool defined;
    int n_readers;
} Name;

static Name *find_name(Reader *reader, const char *text)
{
    Name *name = g_tree_lookup(reader->names, text);
    if (!name) {
        name = LOADER_NEW(reader->loader, Name, 1);
        g_tree_insert(reader->names, (char *)text, name);
    }
    return name;
}

static void define(Reader *reader, const char *text, Value value)
{
    Name *name = find_name(reader, text);
    if (name->defined)
        REFUSE(reader, "\"%.100s\" is defined twice", text);
    name->defined = true;
    name->value = value;
    if (name->n_readers > 1)
        name->value.open = NULL;
}

static Value look_up(Reader *reader, const char *text)
{
    const Name *name = find_name(reader, text);
    if (!name->defined)
        REFUSE(reader, "\"%.100s\" is used but not defined before", text);
    return name->value;
}

bool node_has_input(const Reader *reader, size_t index)
{
    return index < reader->node->n_inputs && *reader->node->inputs[index];
}

Value node_input(Reader *reader, size_t index)
{
    if (!node_has_input(reader, index))
        REFUSE(reader, "input %zu is missing", index + 1);
    return look_up(reader, reader->node->inputs[index]);
}

static void *allocate(void *loader, size_t size)
{
    return LOADER_NEW((Loader *)loader, char, size);
}

static void leave_to_loader(G_GNUC_UNUSED void *loader, G_GNUC_UNUSED void *block)
{
}

static void check_count(Reader *reader, size_t count, int limit, const char *what)
{
    if (count > (size_t)limit)
        REFUSE(reader, "%zu %s are more than the limit of %d", count, what, limit);
}

static void check_opset(Reader *reader, const Onnx__Model *model)
{
    int64_t version = 0;
    for (size_t i = 0; i < model->n_operator_sets; i++) {
        const Onnx__OperatorSet *set = model->operator_sets[i];
        if (!*set->domain || g_str_equal(set->domain, "ai.onnx"))
            version = set->version;
    }
    if (version == 0)
        REFUSE(reader, "the ONNX file is truncated, or names no opset");
    if (version < OLDEST_OPSET || version > NEWEST_OPSET)
        REFUSE(reader, "opset %" G_GINT64_FORMAT " is unsupported: use %d to %d", version,
               OLDEST_OPSET, NEWEST_OPSET);
}

static void read_input(Reader *reader, const Onnx__Port *port)
{
    if (reader->graph->first)
        REFUSE(reader, "a second input, \"%.100s\", is unsupported", port->name);
    const Onnx__TensorType *type = port->type ? port->type->tensor : NULL;
    if (!type || (type->data_type != ONNX_FLOAT && type->data_type != ONNX_UINT8))
        REFUSE(reader, "the input must be a tensor of float or uint8");
    const Onnx__Shape *shape = type->shape;
    if (!shape || shape->n_dims != 4 || shape->dims[0]->value > 1 || shape->dims[1]->value < 1)
        REFUSE(reader, "the input's shape must be [1, channels, height, width]");
    check_count(reader, shape->dims[1]->value, NN_MAX_CHANNELS, "input channels");

    Layer *layer = graph_add_layer(reader->graph, LAYER_INPUT, GRID_PIXEL, shape->dims[1]->value);
    layer->is_uint8 = type->data_type == ONNX_UINT8;
    layer->zero_point = layer->is_uint8 ? -1 : 0;
    define(reader, port->name, (Value){.type = type->data_type, .channels = layer->output});
}

static void read_nodes(Reader *reader, const Onnx__Graph *graph)
{
    for (size_t i = 0; i < graph->n_nodes; i++) {
        const Onnx__Node *node = reader->node = graph->nodes[i];
        reader->loader->node = *node->name || !node->n_outputs ? node->name : node->outputs[0];
        reader->loader->op_type = node->op_type;
        Value value = onnx_read_node(reader);
        if (node->n_outputs != 1)
            REFUSE(reader, "%zu outputs are unsupported: there must be one", node->n_outputs);
        define(reader, node->outputs[0], value);
    }
    reader->loader->node = NULL;
}

static GraphOutput read_output(Reader *reader, const char *name)
{
    Value value = look_up(reader, name);
    if (value.constant || value.channels.grid != GRID_PIXEL)
        REFUSE(reader, "output \"%.100s\" must be as wide and high as the input", name);
    if (value.type != ONNX_FLOAT && value.type != ONNX_UINT8)
        REFUSE(reader, "output \"%.100s\" must be float or uint8", name);
    NnType type = value.type == ONNX_UINT8 ? NN_UINT8 : NN_FLOAT;
    if (type == NN_UINT8 && !channels_fill_quads(value.channels))
        value.channels = graph_quantize(reader->graph, value.channels, NULL, 1, 0)->output;
    return (GraphOutput){name, type, value.channels};
}

static void count_readers(Reader *reader, const Onnx__Graph *graph)
{
    for (size_t i = 0; i < graph->n_nodes; i++) {
        check_count(reader, graph->nodes[i]->n_inputs, NN_MAX_NODE_INPUTS, "inputs to one node");
        for (size_t k = 0; k < graph->nodes[i]->n_inputs; k++)
            find_name(reader, graph->nodes[i]->inputs[k])->n_readers++;
    }
    for (size_t i = 0; i < graph->n_outputs; i++)
        find_name(reader, graph->outputs[i]->name)->n_readers++;
}

static void read_graph(Reader *reader, const Onnx__Graph *graph)
{
    check_count(reader, graph->n_nodes, NN_MAX_NODES, "nodes");
    check_count(reader, graph->n_initializers, NN_MAX_INITIALIZERS, "initializers");
    check_count(reader, graph->n_inputs, NN_MAX_INITIALIZERS + 1, "inputs");
    check_count(reader, graph->n_outputs, NN_MAX_OUTPUTS, "outputs");
    count_readers(reader, graph);

    for (size_t i = 0; i < graph->n_initializers; i++) {
        const Onnx__Tensor *tensor = graph->initializers[i];
        define(reader, tensor->name, onnx_read_tensor(reader, tensor));
    }
    /* Some exporters list the initializers among the inputs. */
    for (size_t i = 0; i < graph->n_inputs; i++)
        if (!find_name(reader, graph->inputs[i]->name)->value.constant)
            read_input(reader, graph->inputs[i]);
    if (!reader->graph->first || graph->n_outputs == 0)
        REFUSE(reader, "the graph needs an input and an output");
    read_nodes(reader, graph);

    reader->graph->outputs = LOADER_NEW(reader->loader, GraphOutput, graph->n_outputs);
    reader->graph->n_outputs = graph->n_outputs;
    for (size_t i = 0; i < graph->n_outputs; i++)
        reader->graph->outputs[i] = read_output(reader, graph->outputs[i]->name);
}

const Onnx__Model *onnx_read(Reader *reader, const uint8_t *bytes, size_t size)
{
    if (size > NN_MAX_FILE_SIZE)
        REFUSE(reader, "larger than the limit of %d MiB", NN_MAX_FILE_SIZE >> 20);
    ProtobufCAllocator allocator = {allocate, leave_to_loader, reader->loader};
    const Onnx__Model *model = size ? onnx__model__unpack(&allocator, size, bytes) : NULL;
    if (!model || !model->graph)
        REFUSE(reader, "not an ONNX file, or truncated");
    check_opset(reader, model);
    check_count(reader, model->n_metadata, NN_MAX_METADATA, "metadata entries");
    read_graph(reader, model->graph);
    return model;
}
