/* Derains raw I420 frames from standard input to standard output: pipe WIDTH HEIGHT */
#include <derain.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
    if (argc != 3) {
        g_printerr("usage: %s WIDTH HEIGHT <in.yuv >out.yuv\n", argv[0]);
        return EXIT_FAILURE;
    }
    int width = (int)strtol(argv[1], NULL, 10), height = (int)strtol(argv[2], NULL, 10);
    DerainVideoInfo info = {.format = DERAIN_FORMAT_I420, .width = width, .height = height};
    g_autoptr(GError) error = NULL;
    DerainFilter *filter = derain_filter_new(&info, &error);
    if (!filter) {
        g_printerr("%s\n", error->message);
        return EXIT_FAILURE;
    }

    /* A push copies the frame, so one buffer serves both ways. */
    int half = (width + 1) / 2, luma = width * height, chroma = half * ((height + 1) / 2);
    size_t size = luma + 2 * chroma;
    g_autofree uint8_t *pixels = g_malloc(size);
    DerainFrame frame = {
        .data = {pixels, pixels + luma, pixels + luma + chroma},
        .stride = {width, half, half},
    };

    for (bool more = true; more;) {
        more = fread(pixels, size, 1, stdin) == 1;
        if (more)
            derain_filter_push(filter, &frame);
        else
            derain_filter_drain(filter);
        while (derain_filter_pull(filter, &frame, NULL))
            fwrite(pixels, size, 1, stdout);
    }
    derain_filter_free(filter);
    return fflush(stdout) || ferror(stdout) || ferror(stdin) ? EXIT_FAILURE : EXIT_SUCCESS;
}
