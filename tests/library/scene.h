/* Paints the pictures that tests and benchmarks filter. The same arguments give the same pixels. */
#pragma once

#include <glib.h>
#include <stdint.h>

/* Y, U and V, each at full size. */
typedef struct {
    int width, height;
    uint8_t *planes[3];
} Scene;

typedef struct {
    double density; /* streaks in 10,000 pixels */
    double size;    /* 1 suits 360 lines */
    double tint;    /* what a streak adds to V for each step that it adds to Y */
} Rain;

#define STEADY_RAIN ((Rain){.density = 12, .size = 1})

/* A textured, coloured landscape, seen from (x, y). */
Scene *scene_new(int width, int height, unsigned landscape, double x, double y);
Scene *scene_copy(const Scene *scene);
void scene_free(Scene *scene);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Scene, scene_free)

void scene_add_rain(Scene *scene, Rain rain, unsigned seed);
void scene_add_noise(Scene *scene, int amplitude, unsigned seed);
void scene_brighten(Scene *scene, int steps);

/* These paint luma only, and are clipped to the scene. */
void scene_fill(Scene *scene, int x, int y, int width, int height, int luma);
void scene_draw_line(Scene *scene, double x0, double y0, double x1, double y1, double radius,
                     int luma);
/* Digits of seven segments, each `height` wide with its gap. */
void scene_draw_number(Scene *scene, int x, int y, int height, unsigned number, int luma);
