/* The motion search and the warp, on scenes whose motion is known. */
#include <glib.h>
#include <math.h>
#include <string.h>

#include "video/warp.h"

typedef struct {
    double x, y, zoom; /* where the camera looks */
    int streaks;
} View;

#define WAVES 12

static struct {
    double across, down, phase;
} waves[WAVES];

static void make_waves(void)
{
    for (int i = 1; i <= WAVES; i++) {
        double frequency = 0.02 * pow(1.35, i);
        waves[i - 1].across = frequency * cos(2.4 * i);
        waves[i - 1].down = frequency * sin(2.4 * i);
        waves[i - 1].phase = i * i;
    }
}

static double scene(double x, double y)
{
    double value = 110;
    for (int i = 0; i < WAVES; i++)
        value += 11 * sinf((float)(x * waves[i].across + y * waves[i].down + waves[i].phase));
    return value;
}

static Plane render(int width, int height, View view)
{
    Plane plane;
    plane_init(&plane, width, height);
    for (int y = 0; y < height; y++)
        for (int x = 0; x < width; x++)
            *plane_at(&plane, x, y) =
                (uint8_t)lrint(scene(x * (1 + view.zoom) + view.x, y * (1 + view.zoom) + view.y));
    for (int i = 0; i < view.streaks; i++) {
        int x = g_random_int_range(0, width), y = g_random_int_range(0, height);
        for (int end = MIN(y + 20, height); y < end; y++)
            *plane_at(&plane, x, y) = MIN(*plane_at(&plane, x, y) + 60, 255);
    }
    plane_pad(&plane, 0, height);
    return plane;
}

static MotionField search(int width, int height, View now, View then)
{
    Plane planes[2] = {render(width, height, now), render(width, height, then)};
    MotionPyramid pyramids[2];
    for (int i = 0; i < 2; i++) {
        motion_pyramid_init(&pyramids[i], width, height);
        motion_pyramid_build(&pyramids[i], &planes[i]);
    }
    MotionField field;
    motion_field_init(&field, width, height);
    motion_search_coarse(&field, &pyramids[0], &pyramids[1]);
    for (int band = motion_field_bands(&field) - 1; band >= 0; band--)
        motion_search_band(&field, &pyramids[0], &pyramids[1], band);
    for (int i = 0; i < 2; i++) {
        motion_pyramid_clear(&pyramids[i]);
        plane_clear(&planes[i]);
    }
    return field;
}

/* The mean error of a warp at 2^scale times the searched size, away from the edges. */
static double warp_error(View now, int scale)
{
    MotionField field = search(320, 240, now, (View){.streaks = now.streaks});
    double size = ldexp(1, scale);
    int width = (int)(320 * size), height = (int)(240 * size);
    Plane picture = render(width, height, (View){now.x, now.y, (1 + now.zoom) / size - 1, 0});
    Plane reference = render(width, height, (View){.zoom = 1 / size - 1});
    Rect area = {width / 4, height / 4, width / 2, height / 2};
    g_autofree uint8_t *aligned = g_malloc_n(area.width, area.height);
    warp(aligned, area.width, area, &reference, &field, scale, scale);

    double error = 0;
    for (int y = 0; y < area.height; y++)
        for (int x = 0; x < area.width; x++)
            error += abs(aligned[y * area.width + x] - *plane_at(&picture, area.x + x, area.y + y));
    plane_clear(&picture);
    plane_clear(&reference);
    motion_field_clear(&field);
    return error / area.width / area.height;
}

static void test_follows_the_camera(void)
{
    const View views[] = {
        {0.4, -0.3, 0, 0}, {-21.6, 9.25, 0, 0}, {-5, -4, 0.03, 0}, {7.5, 2, 0, 200}};
    for (size_t i = 0; i < G_N_ELEMENTS(views); i++)
        for (int scale = -1; scale <= 1; scale++)
            g_assert_cmpfloat(warp_error(views[i], scale), <, 1.5);
}

static void test_fixed_camera_in_rain(void)
{
    MotionField field = search(320, 240, (View){.streaks = 300}, (View){.streaks = 300});
    const MotionGrid *grid = &field.levels[0];
    int moving = 0;
    for (int i = 0; i < grid->columns * grid->rows; i++)
        moving += grid->vectors[i].x || grid->vectors[i].y;
    g_assert_cmpint(moving * 20, <, grid->columns * grid->rows);
    motion_field_clear(&field);
}

/* With wild vectors, ASan also sees any read beyond the border. */
static void test_any_area_matches_the_whole(void)
{
    for (int round = 0; round < 200; round++) {
        int width = g_random_int_range(1, 50), height = g_random_int_range(1, 50);
        int scale_x = g_random_int_range(-2, 4), scale_y = g_random_int_range(-2, 4);
        MotionField field = search(width, height, (View){3, 90, 0, 5}, (View){0});
        field.levels[0].vectors[0] = (MotionVector){-16000, 16000};
        field.levels[0].vectors[1] = (MotionVector){16000, -16000};
        Rect whole = {0, 0, (int)ceil(ldexp(width, scale_x)), (int)ceil(ldexp(height, scale_y))};
        Plane reference = render(whole.width, whole.height, (View){0});
        Rect part = {g_random_int_range(0, whole.width), g_random_int_range(0, whole.height), 0, 0};
        part.width = g_random_int_range(0, whole.width - part.x) + 1;
        part.height = g_random_int_range(0, whole.height - part.y) + 1;

        g_autofree uint8_t *all = g_malloc_n(whole.width, whole.height);
        g_autofree uint8_t *some = g_malloc_n(part.width, part.height);
        warp(all, whole.width, whole, &reference, &field, scale_x, scale_y);
        warp(some, part.width, part, &reference, &field, scale_x, scale_y);
        for (ptrdiff_t y = 0; y < part.height; y++)
            g_assert_cmpmem(some + y * part.width, part.width,
                            all + (part.y + y) * whole.width + part.x, part.width);
        plane_clear(&reference);
        motion_field_clear(&field);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_random_set_seed(1);
    make_waves();
    g_test_add_func("/motion/follows-the-camera", test_follows_the_camera);
    g_test_add_func("/motion/fixed-camera-in-rain", test_fixed_camera_in_rain);
    g_test_add_func("/warp/any-area-matches-the-whole", test_any_area_matches_the_whole);
    return g_test_run();
}
