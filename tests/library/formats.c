/* Every pixel format, size and stride, with a model whose result does not depend on training. */
#include "clip.h"
#include "video/format.h"

#include <string.h>

static const struct {
    int width, height;
} sizes[] = {{1, 1}, {2, 3}, {17, 9}, {64, 6}, {33, 66}, {131, 70}};

static void set_flags(const Clip *clip, unsigned flags)
{
    for (guint i = 0; i < clip->len; i++)
        clip_frame(clip, i)->frame.flags = flags;
}

static DerainFormat format_of(gconstpointer data)
{
    return GPOINTER_TO_INT(data);
}

static void test_strength_0_changes_no_bit(gconstpointer format)
{
    DerainSettings settings = settings_with_model("references");
    settings.strength = 0;
    for (size_t s = 0; s < G_N_ELEMENTS(sizes); s++) {
        g_autoptr(Clip) input =
            clip_new_pan(format_of(format), sizes[s].width, sizes[s].height, 2, STEADY_RAIN);
        set_flags(input, s % 2 ? DERAIN_FRAME_INTERLACED : 0);
        settings.view = s % (DERAIN_VIEW_RAIN + 1);
        g_autoptr(Clip) output = clip_filter(input, settings);
        g_assert_true(clip_equal(input, output));
    }
}

/* A plain scene. Unless `luma` is its own, one pixel differs in it. */
static Buffer *add_spot(Clip *clip, DerainFormat format, int width, int height, int luma)
{
    g_autoptr(Scene) scene = scene_new(width, height, 0, 0, 0);
    for (int p = 0; p < 3; p++)
        memset(scene->planes[p], (int[]){100, 118, 141}[p], (size_t)width * height);
    scene_fill(scene, width - 1, height - 1, 1, 1, luma);
    return clip_add(clip, format, scene);
}

/* Bit for bit, so alpha, the low bits and the other pixels must all have stayed. */
static void test_only_the_rain_changes(gconstpointer format)
{
    for (size_t s = 2; s < G_N_ELEMENTS(sizes); s++) {
        for (unsigned flags = 0; flags <= DERAIN_FRAME_INTERLACED;
             flags += DERAIN_FRAME_INTERLACED) {
            g_autoptr(Clip) input = clip_new();
            g_autoptr(Clip) expected = clip_new();
            for (int i = 0; i < 3; i++) {
                add_spot(input, format_of(format), sizes[s].width, sizes[s].height,
                         i == 1 ? 150 : 100);
                add_spot(expected, format_of(format), sizes[s].width, sizes[s].height, 100);
            }
            set_flags(input, flags);
            g_autoptr(Clip) output = clip_filter(input, settings_with_model("references"));
            g_assert_true(clip_equal(output, expected));
        }
    }
}

static double mean_step(const Buffer *a, const Buffer *b, int component)
{
    double sum = 0;
    for (int y = 0; y < a->info.height; y++)
        for (int x = 0; x < a->info.width; x++)
            sum += buffer_sample(a, component, x, y) - buffer_sample(b, component, x, y);
    return sum / a->info.width / a->info.height;
}

/* Red rain: all formats lose about the same luma, and the red with it. */
static void test_agrees_with_i420(gconstpointer data)
{
    const Format *format = format_get(format_of(data));
    Rain rain = {.density = 8, .size = 2, .tint = 0.5};
    DerainSettings settings = settings_with_model("references");
    g_autoptr(Clip) input = clip_new_pan(format_of(data), 131, 70, 3, rain);
    g_autoptr(Clip) dry = clip_new_pan(format_of(data), 131, 70, 3, (Rain){0});
    g_autoptr(Clip) output = clip_filter(input, settings);
    for (int c = 0; c < format->n_components; c++) {
        double before = mean_step(clip_frame(input, 1), clip_frame(dry, 1), c);
        double after = mean_step(clip_frame(output, 1), clip_frame(dry, 1), c);
        g_assert_cmpfloat(ABS(after), <=, before / 2 + 0.05);
    }
    if (format->rgb)
        return;
    g_autoptr(Clip) planar = clip_new_pan(DERAIN_FORMAT_I420, 131, 70, 3, rain);
    g_autoptr(Clip) expected = clip_filter(planar, settings);
    int n_same = format->chroma_shift_x && format->chroma_shift_y ? 3 : 1;
    for (int c = 0; c < n_same; c++)
        g_assert_cmpfloat(buffer_distance(clip_frame(output, 2), clip_frame(expected, 2), c), ==,
                          0);
}

static void test_any_stride(gconstpointer format)
{
    static const int paddings[] = {1, 2, 37, -1, -64};
    DerainSettings settings = settings_with_model("references");
    DerainVideoInfo info = {format_of(format), 67, 38, false};
    g_autoptr(Clip) input = clip_new();
    g_autoptr(Clip) output = clip_new();
    DerainFilter *filter = derain_filter_new(&info, NULL);
    g_assert_true(derain_filter_configure(filter, &settings, NULL));

    for (size_t i = 0; i < G_N_ELEMENTS(paddings); i++) {
        g_autoptr(Scene) scene = scene_new(info.width, info.height, 1, (double)i, 0);
        scene_add_rain(scene, STEADY_RAIN, i);
        clip_add(input, info.format, scene);
        g_autoptr(Buffer) padded = buffer_new(&info, paddings[i]);
        buffer_paint(padded, scene);
        derain_filter_push(filter, &padded->frame);
    }
    derain_filter_drain(filter);
    for (size_t i = 0; i < G_N_ELEMENTS(paddings); i++) {
        Buffer *padded = buffer_new(&info, paddings[i]);
        g_assert_true(derain_filter_pull(filter, &padded->frame, NULL));
        g_ptr_array_add(output, padded);
        int bytes = format_row_bytes(format_get(info.format), 0, info.width);
        for (int at = 0; at < ABS(paddings[i]); at++)
            g_assert_cmpint(padded->memory[0][bytes + at], ==, 0);
    }
    derain_filter_free(filter);
    g_autoptr(Clip) expected = clip_filter(input, settings);
    g_assert_true(clip_equal(output, expected));
    g_assert_false(clip_equal(output, input));
}

static void test_rain_view_is_grey(gconstpointer data)
{
    const Format *format = format_get(format_of(data));
    g_autoptr(Clip) input = clip_new();
    for (int i = 0; i < 3; i++)
        add_spot(input, format_of(data), 17, 9, i == 1 ? 150 : 100);
    DerainSettings settings = settings_with_model("references");
    settings.view = DERAIN_VIEW_RAIN;
    g_autoptr(Clip) output = clip_filter(input, settings);
    for (int c = 0; c < format->n_components; c++) {
        bool luma = format->rgb || c == 0;
        int black = format->rgb ? 0 : luma ? 16 : 128;
        g_assert_cmpint(buffer_sample(clip_frame(output, 1), c, 3, 3), ==, black);
        g_assert_cmpint(buffer_sample(clip_frame(output, 1), c, 16, 8), ==, black + 50 * luma);
    }
}

static void test_shipped_networks_take_any_size(gconstpointer format)
{
    DerainSettings settings = DERAIN_SETTINGS_DEFAULT;
    for (size_t s = 0; s < G_N_ELEMENTS(sizes); s++) {
        settings.network = s % 2;
        settings.half_size = (s + format_of(format)) % 3 == 0;
        g_autoptr(Clip) input = clip_new_pan(format_of(format), sizes[s].width, sizes[s].height,
                                             1 + (s + format_of(format)) % 3, STEADY_RAIN);
        set_flags(input, format_of(format) % 2 ? DERAIN_FRAME_INTERLACED : 0);
        g_autoptr(Clip) output = clip_filter(input, settings);
        if (format_get(format_of(format))->rgb)
            continue;
        for (int y = 0; y < sizes[s].height; y++)
            for (int x = 0; x < sizes[s].width; x++)
                g_assert_cmpint(buffer_sample(clip_frame(output, 0), 0, x, y), <=,
                                buffer_sample(clip_frame(input, 0), 0, x, y));
    }
}

static void test_black_follows_the_range(void)
{
    static const struct {
        bool full_range;
        int before, after;
    } cases[] = {{false, 20, 16}, {false, 8, 8}, {false, 255, 245}, {true, 20, 10}, {true, 8, 0}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Clip) input = clip_new();
        add_spot(input, DERAIN_FORMAT_NV12, 1, 1, cases[i].before)->info.full_range =
            cases[i].full_range;
        g_autoptr(Clip) output = clip_filter(input, settings_with_model("darken"));
        g_assert_cmpint(buffer_sample(clip_frame(output, 0), 0, 0, 0), ==, cases[i].after);
    }
}

/* Each field comes out as it would in a stream of its own. */
static void test_fields_are_filtered_apart(void)
{
    DerainSettings settings = settings_with_model("references");
    g_autoptr(Clip) top = clip_new_pan(DERAIN_FORMAT_Y444, 96, 40, 4, STEADY_RAIN);
    g_autoptr(Clip) bottom = clip_new_pan(DERAIN_FORMAT_Y444, 96, 40, 4, (Rain){20, 2, 1});
    g_autoptr(Clip) woven = clip_new_pan(DERAIN_FORMAT_Y444, 96, 80, 4, (Rain){0});
    for (int i = 0; i < 4; i++)
        for (int p = 0; p < 3; p++)
            for (int y = 0; y < 80; y++)
                memcpy(clip_frame(woven, i)->memory[p] + y * 96,
                       clip_frame(y % 2 ? bottom : top, i)->memory[p] + y / 2 * 96, 96);
    set_flags(woven, DERAIN_FRAME_INTERLACED);
    clip_frame(woven, 2)->frame.flags = 0; /* a mixed stream keeps its history */

    g_autoptr(Clip) output = clip_filter(woven, settings);
    for (int field = 0; field < 2; field++) {
        g_autoptr(Clip) expected = clip_filter(field ? bottom : top, settings);
        for (int i = 0; i < 4; i++)
            for (int p = 0; p < 3; p++)
                for (int y = 0; y < 40; y++)
                    g_assert_cmpmem(clip_frame(output, i)->memory[p] + (2 * y + field) * 96, 96,
                                    clip_frame(expected, i)->memory[p] + y * 96, 96);
    }
}

/* The network runs on smaller pictures here, and single pixels must still come out exactly. */
static void test_large_frames(void)
{
    static const int large[][2] = {{DERAIN_MAX_SIZE, 3},
                                   {3, DERAIN_MAX_SIZE},
                                   {1921, 1081},
                                   {3840, 2160},
                                   {DERAIN_MAX_SIZE, DERAIN_MAX_SIZE}};
    for (size_t s = 0; s < G_N_ELEMENTS(large); s++) {
        DerainVideoInfo info = {DERAIN_FORMAT_GRAY8, large[s][0], large[s][1], false};
        size_t size = (size_t)info.width * info.height;
        g_autoptr(Buffer) plain = buffer_new(&info, 0);
        g_autoptr(Buffer) buffer = buffer_new(&info, 0);
        memset(plain->memory[0], 100, size);
        memset(buffer->memory[0], 100, size);
        for (int y = MAX(info.height - 40, 0); y < info.height; y++)
            for (int x = 2; x < info.width; x += 97)
                buffer->memory[0][(size_t)y * info.width + x] = 200;

        DerainSettings settings = settings_with_model("references");
        DerainFilter *filter = derain_filter_new(&info, NULL);
        g_assert_true(derain_filter_configure(filter, &settings, NULL));
        derain_filter_push(filter, &buffer->frame);
        derain_filter_push(filter, &plain->frame);
        g_assert_true(derain_filter_pull(filter, &buffer->frame, NULL));
        derain_filter_free(filter);
        g_assert_true(buffer_equal(buffer, plain));
    }
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        GTestDataFunc run;
    } tests[] = {
        {"strength-0", test_strength_0_changes_no_bit},
        {"only-the-rain-changes", test_only_the_rain_changes},
        {"agrees-with-i420", test_agrees_with_i420},
        {"any-stride", test_any_stride},
        {"rain-view", test_rain_view_is_grey},
        {"any-size", test_shipped_networks_take_any_size},
    };
    g_test_init(&argc, &argv, NULL);
    for (int format = 0; format < DERAIN_FORMAT_COUNT; format++) {
        for (size_t i = 0; i < G_N_ELEMENTS(tests); i++) {
            g_autofree char *path =
                g_strdup_printf("/formats/%s/%s", format_get(format)->name, tests[i].name);
            g_test_add_data_func(path, GINT_TO_POINTER(format), tests[i].run);
        }
    }
    g_test_add_func("/formats/range", test_black_follows_the_range);
    g_test_add_func("/formats/fields", test_fields_are_filtered_apart);
    g_test_add_func("/formats/large", test_large_frames);
    return g_test_run();
}
