/* The same output whatever runs it, and a pool of the right size. */
#include "clip.h"
#include "dsp/cpu.h"
#include "nn/pool.h"

#include <glib/gstdio.h>
#include <pthread.h>
#include <sched.h>

#define FRAMES 8

static Clip *rainy_clip(void)
{
    return clip_new_pan(DERAIN_FORMAT_NV12, 201, 139, FRAMES, (Rain){12, 1.5, 0.5});
}

static DerainSettings variant(int index)
{
    DerainSettings settings =
        index % 3 ? DERAIN_SETTINGS_DEFAULT : settings_with_model("references");
    settings.network = index % 3 == 2 ? DERAIN_NETWORK_FULL : DERAIN_NETWORK_LIGHT;
    settings.half_size = index / 3 % 2;
    settings.lookahead = index / 6 % 2 == 0;
    return settings;
}

static void assert_same(const Clip *a, const Clip *b)
{
    g_assert_true(clip_equal(a, b));
    for (guint i = 0; i < a->len; i++)
        g_assert_cmpfloat(clip_frame(a, i)->report.rain_level, ==,
                          clip_frame(b, i)->report.rain_level);
}

static void test_any_thread_count(void)
{
    g_autoptr(Clip) input = rainy_clip();
    for (int i = 0; i < 6; i++) {
        DerainSettings settings = variant(i);
        settings.n_threads = 1;
        g_autoptr(Clip) expected = clip_filter(input, settings);
        settings.n_threads = i % 2 ? 0 : 64;
        g_autoptr(Clip) output = clip_filter(input, settings);
        assert_same(output, expected);
    }
}

/* Bands run at once, so none may touch another's rows. */
static void test_bands_of_any_format(void)
{
    for (int format = 0; format < DERAIN_FORMAT_COUNT; format++) {
        g_autoptr(Clip) input = clip_new_pan(format, 33, 262, 3, (Rain){12, 1.5, 0.5});
        for (int i = 0; i < 3; i++)
            clip_frame(input, i)->frame.flags = format % 2 ? DERAIN_FRAME_INTERLACED : 0;
        DerainSettings settings = variant(format % 3 * 3);
        g_autoptr(Clip) output = clip_filter(input, settings);
        settings.n_threads = 1;
        g_autoptr(Clip) expected = clip_filter(input, settings);
        assert_same(output, expected);
    }
}

static void test_any_instruction_set(void)
{
    static const unsigned masks[] = {0, CPU_AVX2 | CPU_NEON, CPU_AVX2 | CPU_AVX_VNNI};
    g_autoptr(Clip) input = clip_new_pan(DERAIN_FORMAT_I420, 101, 70, 3, STEADY_RAIN);
    for (int i = 0; i < 6; i++) {
        g_autoptr(Clip) expected = clip_filter(input, variant(i));
        for (size_t m = 0; m < G_N_ELEMENTS(masks); m++) {
            cpu_set_mask(masks[m]);
            g_autoptr(Clip) output = clip_filter(input, variant(i));
            cpu_set_mask(~0U);
            assert_same(output, expected);
        }
    }
}

typedef struct {
    const Clip *input;
    DerainFilter *filter;
    Clip *output;
} Stream;

static void *push_all(void *data)
{
    const Stream *stream = data;
    for (int i = 0; i < FRAMES; i++)
        derain_filter_push(stream->filter, &clip_frame(stream->input, i)->frame);
    derain_filter_drain(stream->filter);
    return NULL;
}

/* Switches the settings before each frame. */
static void *pull_all(void *data)
{
    Stream *stream = data;
    stream->output = clip_new();
    for (int i = 0; i < FRAMES; i++) {
        DerainSettings settings = variant(i * 5);
        g_assert_true(derain_filter_configure(stream->filter, &settings, NULL));
        Buffer *buffer = buffer_new(&clip_frame(stream->input, 0)->info, 0);
        while (!derain_filter_pull(stream->filter, &buffer->frame, &buffer->report))
            sched_yield();
        g_ptr_array_add(stream->output, buffer);
    }
    return NULL;
}

static void test_streams_push_and_pull_at_once(void)
{
    g_autoptr(Clip) input = rainy_clip();
    Stream streams[4];
    pthread_t threads[G_N_ELEMENTS(streams)][2];
    for (size_t i = 0; i < G_N_ELEMENTS(streams); i++)
        streams[i] = (Stream){input, derain_filter_new(&clip_frame(input, 0)->info, NULL), NULL};

    for (size_t i = 1; i < G_N_ELEMENTS(streams); i++) {
        g_assert_cmpint(pthread_create(&threads[i][0], NULL, pull_all, &streams[i]), ==, 0);
        g_assert_cmpint(pthread_create(&threads[i][1], NULL, push_all, &streams[i]), ==, 0);
    }
    push_all(&streams[0]);
    pull_all(&streams[0]);
    for (size_t i = 1; i < G_N_ELEMENTS(streams); i++) {
        pthread_join(threads[i][0], NULL);
        pthread_join(threads[i][1], NULL);
        assert_same(streams[i].output, streams[0].output);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(streams); i++) {
        derain_filter_free(streams[i].filter);
        g_ptr_array_unref(streams[i].output);
    }
}

/* `files` holds pairs of a path and its text, and ends with NULL. */
static int count_cpus_under(const char *const *files)
{
    g_autofree char *root = g_dir_make_tmp(NULL, NULL);
    for (const char *const *file = files; *file; file += 2) {
        g_autofree char *path = g_build_filename(root, file[0], NULL);
        g_autofree char *folder = g_path_get_dirname(path);
        g_mkdir_with_parents(folder, 0700);
        g_assert_true(g_file_set_contents(path, file[1], -1, NULL));
    }
    int cpus = pool_count_cpus(root);
    for (const char *const *file = files; *file; file += 2) {
        g_autofree char *path = g_build_filename(root, file[0], NULL);
        while (g_str_has_prefix(path, root) && g_remove(path) == 0)
            *strrchr(path, '/') = '\0';
    }
    g_rmdir(root);
    return cpus;
}
#define COUNT_CPUS(...) count_cpus_under((const char *const[]){__VA_ARGS__, NULL})

static void test_pool_follows_the_quota(void)
{
    int all = COUNT_CPUS("proc/self/cgroup", "");
    if (all < 2) {
        g_test_skip("a quota shows only with two CPUs");
        return;
    }
    const char *self = "proc/self/cgroup", *own = "sys/fs/cgroup/a/b/cpu.max";
    g_assert_cmpint(COUNT_CPUS(self, "0::/a/b\n", own, "max 100000\n"), ==, all);
    g_assert_cmpint(COUNT_CPUS(self, "0::/a/b\n", own, "50000 100000\n"), ==, 1);
    g_assert_cmpint(COUNT_CPUS(self, "0::/a/b\n", own, "150000 100000\n"), ==, 2);
    g_assert_cmpint(COUNT_CPUS(self, "0::/a/b\n", "sys/fs/cgroup/a/cpu.max", "1000 1000\n"), ==, 1);
    g_assert_cmpint(COUNT_CPUS(self, "3:cpu,cpuacct:/docker/c\n",
                               "sys/fs/cgroup/cpu/cpu.cfs_quota_us", "100000\n",
                               "sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000\n"),
                    ==, 1);
}

static void test_pool_follows_the_affinity(void)
{
    cpu_set_t before, one;
    g_assert_cmpint(sched_getaffinity(0, sizeof before, &before), ==, 0);
    int last = CPU_SETSIZE - 1;
    while (!CPU_ISSET(last, &before))
        last--;
    CPU_ZERO(&one);
    CPU_SET(last, &one);
    g_assert_cmpint(sched_setaffinity(0, sizeof one, &one), ==, 0);
    g_assert_cmpint(COUNT_CPUS("proc/self/cgroup", ""), ==, 1);
    g_assert_cmpint(sched_setaffinity(0, sizeof before, &before), ==, 0);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/threads/any-count", test_any_thread_count);
    g_test_add_func("/threads/any-format", test_bands_of_any_format);
    g_test_add_func("/threads/any-instruction-set", test_any_instruction_set);
    g_test_add_func("/threads/streams", test_streams_push_and_pull_at_once);
    g_test_add_func("/threads/quota", test_pool_follows_the_quota);
    g_test_add_func("/threads/affinity", test_pool_follows_the_affinity);
    return g_test_run();
}
