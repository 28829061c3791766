#include "video/network.h"

#include <string.h>

static int choose_scale(const DerainModel *model, const DerainSettings *settings,
                        const Layout *layout)
{
    if (model->input == MODEL_RGB)
        return 0;
    /* Without references to shape it, an enlarged residual is blurred, so it gets more pixels. */
    int scale = model->input == MODEL_LUMA ? MAX(layout->scale - 1, 0) : layout->scale;
    return MIN(scale + settings->half_size, MAX_SCALE);
}

static NnImage tensor_new(NnTensorInfo info, int width, int height)
{
    int n_planes = info.type == NN_FLOAT ? info.channels : info.channels / 4;
    ptrdiff_t row = ((ptrdiff_t)width * 4 + 63) & -64;
    return (NnImage){pixels_alloc(height * n_planes * row), n_planes * row, row};
}

static bool plan_output(const Network *network, const char *name, NnPlan **plan, NnImage *tensor,
                        GError **error)
{
    const DerainModel *model = network->model;
    int cell = model->input == MODEL_RGB ? 1 : FEATURES_CELL;
    NnTensorInfo info;
    nn_model_find_output(model->graph, name, &info);
    g_autoptr(GError) cause = NULL;
    *plan = nn_plan_new(model->graph, name, network->width / cell, network->height / cell, &cause);
    if (!*plan) {
        g_set_error(error, DERAIN_ERROR, DERAIN_ERROR_MODEL, "%s: %s", model->name, cause->message);
        return false;
    }
    *tensor = tensor_new(info, network->width / cell, network->height / cell);
    return true;
}

bool network_prepare(Network **network, DerainModel *model, const DerainSettings *settings,
                     const Layout *layout, GError **error)
{
    const char *output_name = model_output(model, settings);
    int scale = choose_scale(model, settings, layout);
    bool attention = settings->view == DERAIN_VIEW_ATTENTION && model->has_attention;
    Network *old = *network;
    if (old && old->model == model && g_str_equal(old->output_name, output_name) &&
        old->scale == scale && attention == (old->attention_plan != NULL))
        return true;

    int cell = model->input == MODEL_RGB ? 1 : FEATURES_CELL;
    Network *made = g_new(Network, 1);
    *made = (Network){
        .model = derain_model_ref(model),
        .output_name = output_name,
        .scale = scale,
        .width = (halved(layout->width, scale) + cell - 1) & -cell,
        .height = (halved(layout->height, scale) + cell - 1) & -cell,
    };
    if ((attention &&
         !plan_output(made, "attention", &made->attention_plan, &made->attention, error)) ||
        !plan_output(made, output_name, &made->plan, &made->output, error)) {
        network_free(made);
        return false;
    }
    made->input = tensor_new(nn_model_input(model->graph), made->width / cell, made->height / cell);
    made->window_columns = (made->width + WINDOW_PIXELS - 1) / WINDOW_PIXELS;
    made->window_rows = (made->height + WINDOW_PIXELS - 1) / WINDOW_PIXELS;
    size_t n_windows = (size_t)made->window_columns * made->window_rows;
    made->wanted = memset(g_malloc(n_windows), true, n_windows);
    made->patch_columns = (made->width + PATCH_PIXELS - 1) / PATCH_PIXELS;
    made->patch_rows = (made->height + PATCH_PIXELS - 1) / PATCH_PIXELS;
    made->shares = g_malloc_n(made->patch_columns, made->patch_rows);

    network_free(old);
    *network = made;
    return true;
}

void network_free(Network *network)
{
    if (!network)
        return;
    g_clear_pointer(&network->plan, nn_plan_free);
    g_clear_pointer(&network->attention_plan, nn_plan_free);
    g_aligned_free(network->input.data);
    g_aligned_free(network->output.data);
    g_aligned_free(network->attention.data);
    g_free(network->wanted);
    g_free(network->shares);
    derain_model_unref(network->model);
    g_free(network);
}

bool network_run(Network *network, NnBudget budget)
{
    const uint8_t *wanted = network->model->input == MODEL_VIDEO ? network->wanted : NULL;
    network->has_run =
        nn_plan_run(network->plan, network->input, network->output, wanted, budget) &&
        (!network->attention_plan ||
         nn_plan_run(network->attention_plan, network->input, network->attention, NULL, budget));
    return network->has_run;
}
