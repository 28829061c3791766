/* Reads any bytes as a model, and plans and runs what is accepted. */
#include "../engine/session.h"
#include "nn/program.h"

#define MAX_OUTPUTS 3
#define MAX_WORK (1 << 23) /* more would slow the search, and reach nothing new */

static size_t work_per_pixel(const Program *program)
{
    size_t work = 0;
    for (guint i = 0; i < program->steps->len; i++) {
        const Step *step = &g_array_index(program->steps, Step, i);
        work += (size_t)step->n_sources * step->n_planes;
    }
    return work;
}

static void run(const NnModel *model, const char *output, int width, int height, guint32 seed)
{
    g_autoptr(Session) session = session_new(model, output, width, height, NULL);
    if (!session || work_per_pixel(nn_model_program(model)) * width * height > MAX_WORK)
        return;
    uint8_t wanted[32];
    for (size_t i = 0; i < sizeof wanted; i++)
        wanted[i] = seed >> i & 1;
    for (size_t i = 0; i < session->input_size; i++)
        ((uint8_t *)session->input.data)[i] = (seed + i) * 2654435761U >> 24;
    session_run(session, seed % 3 ? wanted : NULL, 1);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const int sizes[][2] = {{1, 1},   {16, 2}, {17, 3}, {3, 17},
                                   {259, 1}, {32, 1}, {5, 2},  {49, 48}};
    g_autoptr(GError) error = NULL;
    g_autoptr(NnModel) model = nn_model_parse(data, size, &error);
    if (!model) {
        g_assert_true(g_utf8_validate(error->message, -1, NULL));
        return 0;
    }
    guint32 seed = 0;
    for (size_t i = 0; i < size; i++)
        seed = seed * 31 + data[i];
    const Program *program = nn_model_program(model);
    for (int i = 0; i < MIN(program->n_outputs, MAX_OUTPUTS); i++) {
        const int *sides = sizes[(seed + i) % G_N_ELEMENTS(sizes)];
        run(model, program->outputs[i].name, sides[0], sides[1], seed);
    }
    return 0;
}
