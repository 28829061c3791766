#include "scene.h"

#include <math.h>

#define WHITE 235

static double lattice(unsigned seed, int x, int y)
{
    uint32_t hash = (seed * 0x9E3779B1U) ^ (x * 0x85EBCA6BU) ^ (y * 0xC2B2AE35U);
    hash = (hash ^ (hash >> 15)) * 0x2C1B3C6DU;
    hash = (hash ^ (hash >> 13)) * 0x297A2D39U;
    return (hash >> 16) / 32768.0 - 1;
}

static double between(double a, double b, double share)
{
    return a + (b - a) * share;
}

/* Adds a row of smooth noise, with a random value every `period` pixels. */
static void add_octave(double *row, int width, unsigned seed, double x, double y, int period,
                       double amplitude)
{
    int top = (int)floor(y / period);
    double down = y / period - top;
    for (int i = 0, left = (int)floor(x / period); i < width; left++) {
        double from = between(lattice(seed, left, top), lattice(seed, left, top + 1), down);
        double to = between(lattice(seed, left + 1, top), lattice(seed, left + 1, top + 1), down);
        for (; i < width && x + i < (left + 1) * period; i++)
            row[i] += amplitude * between(from, to, (x + i) / period - left);
    }
}

Scene *scene_new(int width, int height, unsigned landscape, double x, double y)
{
    static const struct {
        int plane, period, amplitude;
    } octaves[] = {{0, 64, 40}, {0, 16, 20}, {0, 4, 10}, {1, 48, 16}, {2, 40, 16}};

    Scene *scene = g_new(Scene, 1);
    *scene = (Scene){.width = width, .height = height};
    g_autofree double *row = g_new(double, width);
    for (int p = 0; p < 3; p++) {
        scene->planes[p] = g_malloc((size_t)width * height);
        for (int j = 0; j < height; j++) {
            for (int i = 0; i < width; i++)
                row[i] = p ? 128.5 : 100.5;
            for (unsigned o = 0; o < G_N_ELEMENTS(octaves); o++)
                if (octaves[o].plane == p)
                    add_octave(row, width, landscape * 8 + o, x, y + j, octaves[o].period,
                               octaves[o].amplitude);
            for (int i = 0; i < width; i++)
                scene->planes[p][j * width + i] = (uint8_t)row[i];
        }
    }
    return scene;
}

Scene *scene_copy(const Scene *scene)
{
    Scene *copy = g_memdup2(scene, sizeof *scene);
    for (int p = 0; p < 3; p++)
        copy->planes[p] = g_memdup2(scene->planes[p], (size_t)scene->width * scene->height);
    return copy;
}

void scene_free(Scene *scene)
{
    for (int p = 0; p < 3; p++)
        g_free(scene->planes[p]);
    g_free(scene);
}

static void add_streak(Scene *scene, Rain rain, GRand *random)
{
    double length = rain.size * g_rand_double_range(random, 12, 36);
    double radius = rain.size * g_rand_double_range(random, 1, 1.8);
    double brightness = g_rand_double_range(random, 20, 60);
    double slant = g_rand_double_range(random, 0.1, 0.25);
    double left = g_rand_double_range(random, -slant * length, scene->width);
    double top = g_rand_double_range(random, -length, scene->height);

    for (int y = MAX(0, (int)ceil(top)); y < MIN(scene->height, top + length); y++) {
        double centre = left + slant * (y - top);
        double along = sqrt(sin(G_PI * (y - top) / length));
        for (int x = MAX(0, (int)ceil(centre - radius)); x < MIN(scene->width, centre + radius);
             x++) {
            int added = (int)(brightness * along * (1 - fabs(x - centre) / radius));
            uint8_t *luma = &scene->planes[0][y * scene->width + x];
            uint8_t *red = &scene->planes[2][y * scene->width + x];
            *luma = MIN(*luma + added, MAX(*luma, WHITE));
            *red = MIN(*red + (int)(rain.tint * added), WHITE);
        }
    }
}

void scene_add_rain(Scene *scene, Rain rain, unsigned seed)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    for (int n = (int)ceil(rain.density * scene->width * scene->height / 10000); n > 0; n--)
        add_streak(scene, rain, random);
}

void scene_add_noise(Scene *scene, int amplitude, unsigned seed)
{
    for (int i = 0; i < scene->width * scene->height; i++) {
        int luma = scene->planes[0][i] + (int)lrint(amplitude * lattice(~seed, i, 0));
        scene->planes[0][i] = CLAMP(luma, 0, 255);
    }
}

void scene_brighten(Scene *scene, int steps)
{
    for (int i = 0; i < scene->width * scene->height; i++)
        scene->planes[0][i] = CLAMP(scene->planes[0][i] + steps, 0, 255);
}

void scene_fill(Scene *scene, int x, int y, int width, int height, int luma)
{
    for (int j = MAX(y, 0); j < MIN(y + height, scene->height); j++)
        for (int i = MAX(x, 0); i < MIN(x + width, scene->width); i++)
            scene->planes[0][j * scene->width + i] = luma;
}

void scene_draw_line(Scene *scene, double x0, double y0, double x1, double y1, double radius,
                     int luma)
{
    double dx = x1 - x0, dy = y1 - y0, squared_length = fmax(dx * dx + dy * dy, 1e-9);
    int left = (int)fmax(fmin(x0, x1) - radius, 0), top = (int)fmax(fmin(y0, y1) - radius, 0);
    for (int y = top; y < fmin(fmax(y0, y1) + radius + 1, scene->height); y++) {
        for (int x = left; x < fmin(fmax(x0, x1) + radius + 1, scene->width); x++) {
            double along = CLAMP(((x - x0) * dx + (y - y0) * dy) / squared_length, 0, 1);
            double cover = radius + 0.5 - hypot(x - x0 - along * dx, y - y0 - along * dy);
            uint8_t *pixel = &scene->planes[0][y * scene->width + x];
            *pixel = (uint8_t)lrint(between(*pixel, luma, CLAMP(cover, 0, 1)));
        }
    }
}

void scene_draw_number(Scene *scene, int x, int y, int height, unsigned number, int luma)
{
    static const uint8_t lit[10] = {0x3F, 0x06, 0x5B, 0x4F, 0x66, 0x6D, 0x7D, 0x07, 0x7F, 0x6F};
    static const uint8_t ends[7][4] = {{0, 0, 1, 0}, {1, 0, 1, 1}, {1, 1, 1, 2}, {0, 2, 1, 2},
                                       {0, 1, 0, 2}, {0, 0, 0, 1}, {0, 1, 1, 1}};
    int side = height / 2;
    g_autofree char *digits = g_strdup_printf("%u", number);
    for (const char *digit = digits; *digit; digit++, x += height)
        for (int s = 0; s < 7; s++)
            if (lit[*digit - '0'] >> s & 1)
                scene_draw_line(scene, x + side * ends[s][0], y + side * ends[s][1],
                                x + side * ends[s][2], y + side * ends[s][3], height / 12.0, luma);
}
