#include "video/rgb_model.h"

#include "video/packing.h"

#include <math.h>

typedef struct {
    const Output *output;
    const Network *network;
    float red, green, blue; /* their shares of luma */
    float luma_range, chroma_range;
} Colours;

static Colours colours_of(const Output *output, const Network *network)
{
    const Layout *layout = output->input->layout;
    /* The usual guess for video without colorimetry: BT.709 above 576 lines, else BT.601. */
    bool high_definition = !layout->format->rgb && layout->height * layout->n_fields > 576;
    float red = high_definition ? 0.2126F : 0.299F, blue = high_definition ? 0.0722F : 0.114F;
    return (Colours){output,
                     network,
                     red,
                     1 - red - blue,
                     blue,
                     layout->white - layout->black,
                     layout->black ? 224 : 255};
}

static uint8_t *rgb_sample(const DerainFrame *frame, const Layout *layout, int channel, int x,
                           int y)
{
    const FormatComponent *place = &layout->format->components[channel];
    return frame_row(frame, layout, 0, y) + place->offset + x * place->step;
}

static float chroma_at(const Colours *colours, int plane, int x, int y)
{
    const Picture *input = colours->output->input;
    const Layout *layout = input->layout;
    if (layout->n_planes == 1)
        return 0;
    int sample =
        *plane_at(&input->planes[plane], x >> layout->chroma_shift_x, y >> layout->chroma_shift_y);
    return (sample - NEUTRAL_CHROMA) / colours->chroma_range;
}

static void feed_rgb_row(const Colours *colours, int y)
{
    const Picture *input = colours->output->input;
    const Layout *layout = input->layout;
    for (int x = 0; x < layout->width; x++) {
        float rgb[3];
        if (layout->format->rgb) {
            for (int c = 0; c < 3; c++)
                rgb[c] = *rgb_sample(colours->output->original, layout, c, x, y) / 255.0F;
        } else {
            float luma = (*plane_at(&input->planes[0], x, y) - layout->black) / colours->luma_range;
            rgb[0] = luma + 2 * (1 - colours->red) * chroma_at(colours, 2, x, y);
            rgb[2] = luma + 2 * (1 - colours->blue) * chroma_at(colours, 1, x, y);
            rgb[1] = (luma - colours->red * rgb[0] - colours->blue * rgb[2]) / colours->green;
        }
        for (int c = 0; c < 3; c++)
            floats_row(colours->network->input, c, y)[x] = CLAMP(rgb[c], 0, 1);
    }
}

/* A value that is not a number changes nothing. */
static float channel_change(const Network *network, int channel, int x, int y)
{
    float after = floats_row(network->output, channel, y)[x];
    return isnan(after) ? 0 : CLAMP(after, 0, 1) - floats_row(network->input, channel, y)[x];
}

static float plane_change(const Colours *colours, int plane, int x, int y)
{
    float red = channel_change(colours->network, 0, x, y);
    float blue = channel_change(colours->network, 2, x, y);
    float luma = colours->red * red + colours->blue * blue +
                 colours->green * channel_change(colours->network, 1, x, y);
    if (plane == 0)
        return colours->luma_range * luma;
    return colours->chroma_range / 2 *
           (plane == 1 ? (blue - luma) / (1 - colours->blue) : (red - luma) / (1 - colours->red));
}

static uint8_t changed(int sample, float change)
{
    long value = sample + lrintf(change);
    return CLAMP(value, 0, 255);
}

/* Only the change is converted back, so that the conversions alter nothing by themselves. */
static void apply_rgb_band(const void *context, const Picture *clean, int band)
{
    const Colours *colours = context;
    const Layout *layout = clean->layout;
    for (int p = 0; p < layout->n_planes; p++) {
        const Plane *before = &colours->output->input->planes[p];
        int shift_x = p ? layout->chroma_shift_x : 0, shift_y = p ? layout->chroma_shift_y : 0;
        Rows rows = layout_band_rows(layout, p, band);
        for (int y = rows.first; y < rows.end; y++) {
            for (int x = 0; x < before->width; x++) {
                float sum = 0;
                for (int j = y << shift_y; j < (y + 1) << shift_y; j++)
                    for (int i = x << shift_x; i < (x + 1) << shift_x; i++)
                        sum += plane_change(colours, p, MIN(i, layout->width - 1),
                                            MIN(j, layout->height - 1));
                *plane_at(&clean->planes[p], x, y) =
                    changed(*plane_at(before, x, y), sum / (1 << (shift_x + shift_y)));
            }
        }
    }
}

/* RGB frames get the model's own pixels, without the detour through subsampled chroma. */
static void write_rgb(const Output *output, const Network *network)
{
    const Layout *layout = output->input->layout;
    float gain = 255 * output->settings->strength;
    for (int y = 0; y < layout->height; y++)
        for (int x = output_split_width(output); x < layout->width; x++)
            for (int c = 0; c < 3; c++)
                *rgb_sample(output->frame, layout, c, x, y) =
                    changed(*rgb_sample(output->original, layout, c, x, y),
                            gain * channel_change(network, c, x, y));
}

void rgb_model_feed(const Output *output, const Network *network)
{
    Colours colours = colours_of(output, network);
    for (int y = 0; y < network->height; y++)
        feed_rgb_row(&colours, y);
}

void rgb_model_write(const Output *output, const Network *network)
{
    Colours colours = colours_of(output, network);
    Picture *clean = output_write(output, &(BandFilter){apply_rgb_band, &colours, false}, network);
    picture_replace(&clean, NULL);
    DerainView view = output->settings->view;
    if (output->input->layout->format->rgb &&
        (view == DERAIN_VIEW_OUTPUT || view == DERAIN_VIEW_SPLIT))
        write_rgb(output, network);
}
