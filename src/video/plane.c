#include "video/plane.h"

#include <glib.h>
#include <string.h>
#include <sys/mman.h>

#define HUGE_PAGE (2 << 20)

void *pixels_alloc(size_t size)
{
    if (size < HUGE_PAGE)
        return g_aligned_alloc(1, size, 64);
    void *memory = g_aligned_alloc(1, size, HUGE_PAGE);
    madvise(memory, size, MADV_HUGEPAGE);
    return memory;
}

void plane_init(Plane *plane, int width, int height)
{
    /* An odd count of cache lines spreads a column over all of the cache's sets. */
    ptrdiff_t stride = (((width + 2 * PLANE_BORDER + 63) / 64) | 1) * (ptrdiff_t)64;
    uint8_t *memory = pixels_alloc((size_t)(height + 2 * PLANE_BORDER) * stride);
    *plane = (Plane){memory + PLANE_BORDER * (stride + 1), stride, width, height};
}

void plane_clear(Plane *plane)
{
    if (plane->data)
        g_aligned_free(plane_at(plane, -PLANE_BORDER, -PLANE_BORDER));
    *plane = (Plane){0};
}

static void repeat_row(const Plane *plane, int y, int step)
{
    for (int i = 1; i <= PLANE_BORDER; i++)
        memcpy(plane_at(plane, -PLANE_BORDER, y + i * step), plane_at(plane, -PLANE_BORDER, y),
               plane->width + 2 * PLANE_BORDER);
}

void plane_pad(const Plane *plane, int first, int end)
{
    if (first >= end)
        return;
    for (int y = first; y < end; y++) {
        uint8_t *row = plane_at(plane, 0, y);
        memset(row - PLANE_BORDER, row[0], PLANE_BORDER);
        memset(row + plane->width, row[plane->width - 1], PLANE_BORDER);
    }
    if (first == 0)
        repeat_row(plane, 0, -1);
    if (end == plane->height)
        repeat_row(plane, end - 1, 1);
}

void plane_halve(const Plane *half, const Plane *whole, int first, int end, MotionHalve halve)
{
    for (int y = first; y < end; y++)
        halve(plane_at(half, 0, y), plane_at(whole, 0, 2 * y), whole->stride, half->width);
    plane_pad(half, first, end);
}
