#include "session.h"

static NnImage new_image(NnTensorInfo info, int width, int height, size_t *size)
{
    int n_planes = info.type == NN_FLOAT ? info.channels : (info.channels + 3) / 4;
    NnImage image = {.stride = width * 4, .plane_stride = (ptrdiff_t)width * 4 * height};
    *size = n_planes * image.plane_stride;
    image.data = g_aligned_alloc0(1, *size, 64);
    return image;
}

Session *session_new(const NnModel *model, const char *output, int width, int height,
                     GError **error)
{
    NnPlan *plan = nn_plan_new(model, output, width, height, error);
    if (!plan)
        return NULL;
    NnTensorInfo info;
    nn_model_find_output(model, output, &info);
    Session *session = g_new0(Session, 1);
    session->plan = plan;
    session->input = new_image(nn_model_input(model), width, height, &session->input_size);
    session->output = new_image(info, width, height, &session->output_size);
    return session;
}

void session_free(Session *session)
{
    nn_plan_free(session->plan);
    g_aligned_free(session->input.data);
    g_aligned_free(session->output.data);
    g_free(session);
}

void session_run(const Session *session, const uint8_t *wanted, int max_threads)
{
    nn_plan_run(session->plan, session->input, session->output, wanted,
                (NnBudget){.max_threads = max_threads});
}

NnModel *load_model(const char *path, GError **error)
{
    g_autoptr(GMappedFile) file = g_mapped_file_new(path, false, error);
    if (!file)
        return NULL;
    return nn_model_parse((const uint8_t *)g_mapped_file_get_contents(file),
                          g_mapped_file_get_length(file), error);
}
