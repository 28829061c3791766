/* What the engine promises on the shipped models, whose folder is the argument. */
#include <pthread.h>
#include <string.h>

#include "dsp/cpu.h"
#include "session.h"

typedef struct {
    const char *file, *output;
} Case;

static const Case cases[] = {
    {"light.onnx", "stage2"},
    {"light-still.onnx", "attention"},
    {"full.onnx", "output"},
};
static const int sizes[][2] = {{1, 1}, {16, 3}, {37, 18}, {272, 2}};
static const char *folder;

static NnModel *load(const Case *test)
{
    g_autoptr(GError) error = NULL;
    g_autofree char *path = g_build_filename(folder, test->file, NULL);
    NnModel *model = load_model(path, &error);
    g_assert_no_error(error);
    return model;
}

static void fill_input(Session *session, guint32 seed)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    for (size_t i = 0; i < session->input_size; i++)
        ((uint8_t *)session->input.data)[i] = g_rand_int(random);
}

static Session *start(const NnModel *model, const Case *test, int width, int height)
{
    Session *session = session_new(model, test->output, width, height, NULL);
    g_assert_nonnull(session);
    fill_input(session, 1);
    return session;
}

static void assert_same_output(const Session *a, const Session *b)
{
    g_assert_cmpmem(a->output.data, a->output_size, b->output.data, b->output_size);
}

static void test_instruction_sets(gconstpointer test)
{
    const unsigned masks[] = {CPU_AVX2 | CPU_NEON, CPU_AVX2 | CPU_AVX_VNNI, ~0U};
    cpu_set_mask(0);
    g_autoptr(NnModel) plain = load(test);
    for (size_t i = 0; i < G_N_ELEMENTS(sizes); i++) {
        g_autoptr(Session) reference = start(plain, test, sizes[i][0], sizes[i][1]);
        session_run(reference, NULL, 1);
        for (size_t k = 0; k < G_N_ELEMENTS(masks); k++) {
            cpu_set_mask(masks[k]);
            g_autoptr(NnModel) model = load(test);
            g_autoptr(Session) session = start(model, test, sizes[i][0], sizes[i][1]);
            session_run(session, NULL, 0);
            assert_same_output(session, reference);
        }
    }
}

static void *run_on_all_threads(void *session)
{
    for (int i = 0; i < 3; i++)
        session_run(session, NULL, 0);
    return NULL;
}

static void test_threads(gconstpointer test)
{
    g_autoptr(NnModel) model = load(test);
    g_autoptr(Session) alone = start(model, test, 35, 37);
    g_autoptr(Session) first = start(model, test, 35, 37);
    g_autoptr(Session) second = start(model, test, 35, 37);
    session_run(alone, NULL, 1);

    pthread_t thread;
    g_assert_cmpint(pthread_create(&thread, NULL, run_on_all_threads, first), ==, 0);
    run_on_all_threads(second);
    pthread_join(thread, NULL);
    assert_same_output(first, alone);
    assert_same_output(second, alone);
}

/* Each round has a new input, so whatever was wrongly skipped is stale. */
static void test_skipping(gconstpointer test)
{
    enum {
        COLUMNS = 17,
        ROWS = 9,
        WIDTH = COLUMNS * NN_WINDOW - 5,
        HEIGHT = ROWS * NN_WINDOW - 9
    };
    g_autoptr(NnModel) model = load(test);
    g_autoptr(Session) whole = start(model, test, WIDTH, HEIGHT);
    g_autoptr(Session) part = start(model, test, WIDTH, HEIGHT);
    const int picks[][2] = {{0, ROWS * COLUMNS - 1}, {4 * COLUMNS + 8, COLUMNS - 2}};

    for (size_t round = 0; round < G_N_ELEMENTS(picks); round++) {
        uint8_t wanted[ROWS * COLUMNS] = {0};
        wanted[picks[round][0]] = 1;
        wanted[picks[round][1]] = 255;
        fill_input(whole, round);
        fill_input(part, round);
        session_run(whole, NULL, 0);
        session_run(part, wanted, 0);

        const uint32_t *expected = whole->output.data, *pixels = part->output.data;
        size_t n_pixels = part->output_size / sizeof *pixels, n_skipped = 0;
        for (size_t i = 0; i < n_pixels; i++) {
            if (wanted[i / WIDTH % HEIGHT / NN_WINDOW * COLUMNS + i % WIDTH / NN_WINDOW])
                g_assert_cmphex(pixels[i], ==, expected[i]);
            n_skipped += pixels[i] != expected[i];
        }
        g_assert_cmpuint(n_skipped, >, n_pixels / 2);
    }
}

/* Rows of the planes interleaved, bottom up and unaligned, with gaps that must stay untouched. */
static void test_strides(gconstpointer test)
{
    enum {
        HEIGHT = 5,
        GAP = 3,
        UNTOUCHED = 0xa5
    };
    g_autoptr(NnModel) model = load(test);
    for (int width = 31; width <= 32; width++) {
        g_autoptr(Session) packed = start(model, test, width, HEIGHT);
        session_run(packed, NULL, 0);

        const NnImage from[] = {packed->input, packed->output};
        const size_t bytes[] = {packed->input_size, packed->output_size};
        g_autoptr(GPtrArray) buffers = g_ptr_array_new_with_free_func(g_free);
        NnImage spread[2];
        size_t size = 0;
        for (int i = 0; i < 2; i++) {
            ptrdiff_t row = from[i].stride, n_planes = bytes[i] / from[i].plane_stride;
            size = (row + GAP) * n_planes * HEIGHT;
            uint8_t *data = memset(g_malloc(size), UNTOUCHED, size);
            g_ptr_array_add(buffers, data);
            spread[i] =
                (NnImage){data + size / HEIGHT * (HEIGHT - 1), -(row + GAP) * n_planes, row + GAP};
            for (int k = 0; k < n_planes * HEIGHT; k++)
                memcpy((uint8_t *)spread[i].data + k % HEIGHT * spread[i].stride +
                           k / HEIGHT * (row + GAP),
                       (uint8_t *)from[i].data + k * row, row);
        }
        g_autofree uint8_t *expected = g_memdup2(buffers->pdata[1], size);
        memset(buffers->pdata[1], UNTOUCHED, size);
        nn_plan_run(packed->plan, spread[0], spread[1], NULL, (NnBudget){0});
        g_assert_cmpmem(buffers->pdata[1], size, expected, size);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    folder = argv[1];
    const struct {
        const char *name;
        GTestDataFunc run;
    } tests[] = {
        {"instruction-sets", test_instruction_sets},
        {"threads", test_threads},
        {"skipping", test_skipping},
        {"strides", test_strides},
    };
    for (size_t t = 0; t < G_N_ELEMENTS(tests); t++) {
        for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
            g_autofree char *name = g_strdup_printf("/%s/%s", tests[t].name, cases[i].file);
            g_test_add_data_func(name, &cases[i], tests[t].run);
        }
    }
    return g_test_run();
}
