/* libderain: takes rain streaks out of video. */
#ifndef DERAIN_H
#define DERAIN_H

#include <glib.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

G_BEGIN_DECLS

#define DERAIN_API __attribute__((visibility("default")))

#define DERAIN_MAX_SIZE 8192 /* the largest width or height, in pixels */
#define DERAIN_MAX_STAGES 6

#define DERAIN_ERROR (derain_error_quark())
DERAIN_API GQuark derain_error_quark(void);

typedef enum {
    DERAIN_ERROR_MODEL,    /* a model is damaged, unsupported or past a limit */
    DERAIN_ERROR_ARGUMENT, /* a size, format or setting is out of range */
} DerainError;

DERAIN_API const char *derain_version(void);

/* Planes and bytes are laid out as in GStreamer's formats of the same names. */
typedef enum {
    DERAIN_FORMAT_I420,
    DERAIN_FORMAT_YV12,
    DERAIN_FORMAT_NV12,
    DERAIN_FORMAT_NV21,
    DERAIN_FORMAT_Y42B,
    DERAIN_FORMAT_NV16,
    DERAIN_FORMAT_Y444,
    DERAIN_FORMAT_YUY2,
    DERAIN_FORMAT_UYVY,
    DERAIN_FORMAT_GRAY8,
    DERAIN_FORMAT_RGB,
    DERAIN_FORMAT_BGR,
    DERAIN_FORMAT_RGBA,
    DERAIN_FORMAT_BGRA,
    DERAIN_FORMAT_ARGB,
    DERAIN_FORMAT_ABGR,
    DERAIN_FORMAT_RGBX,
    DERAIN_FORMAT_BGRX,
    DERAIN_FORMAT_XRGB,
    DERAIN_FORMAT_XBGR,
    DERAIN_FORMAT_I420_10LE,
    DERAIN_FORMAT_I422_10LE,
    DERAIN_FORMAT_Y444_10LE,
    DERAIN_FORMAT_P010_10LE,
    DERAIN_FORMAT_COUNT,
} DerainFormat;

typedef struct {
    DerainFormat format;
    int width, height; /* 1 to DERAIN_MAX_SIZE */
    bool full_range;   /* of YUV and grey; RGB is always full range */
} DerainVideoInfo;

typedef enum {
    DERAIN_FRAME_DISCONT = 1 << 0,    /* unrelated to the frames before it */
    DERAIN_FRAME_INTERLACED = 1 << 1, /* two interleaved fields, filtered apart */
} DerainFrameFlags;

/* The caller's memory. The library keeps no pointer into it. */
typedef struct {
    uint8_t *data[3];
    ptrdiff_t stride[3]; /* in bytes */
    unsigned flags;      /* DerainFrameFlags */
} DerainFrame;

/* A network read from an ONNX file: immutable, and shareable between filters and threads. */
typedef struct DerainModel DerainModel;

/* The error's message names the file and the cause. */
DERAIN_API DerainModel *derain_model_load(const char *path, GError **error);
DERAIN_API DerainModel *derain_model_ref(DerainModel *model);
DERAIN_API void derain_model_unref(DerainModel *model);

typedef enum {
    DERAIN_NETWORK_LIGHT,
    DERAIN_NETWORK_FULL,
} DerainNetwork;

typedef enum {
    DERAIN_VIEW_OUTPUT,
    DERAIN_VIEW_SPLIT,     /* the input on the left, the output on the right */
    DERAIN_VIEW_RAIN,      /* what was removed */
    DERAIN_VIEW_ATTENTION, /* the attention module's map; without one, what was removed */
} DerainView;

typedef struct {
    DerainNetwork network;
    DerainModel *model;   /* runs instead of `network`, unless NULL */
    int stages;           /* 1 to DERAIN_MAX_STAGES; 0 is the model's real-time default */
    bool detail_recovery; /* the second branch of `full` */
    double strength;      /* 0 to 1; 0 passes frames through bit for bit */
    int lookahead;        /* future frames used: 0 or 1 */
    DerainView view;
    int n_threads;  /* the most threads of the shared pool to use; 0 is all */
    bool half_size; /* run the network at half its usual size: faster and coarser */
} DerainSettings;

#define DERAIN_SETTINGS_DEFAULT                                                                    \
    ((DerainSettings){.detail_recovery = true, .strength = 1, .lookahead = 1})

/* Seconds on the clock that one frame spent in each step. */
typedef struct {
    double copies;    /* in, and out again if there was nothing to blend */
    double alignment; /* with the network's input, and the search for signs of rain */
    double network;
    double blend; /* with writing the frame */
} DerainTimes;

typedef struct {
    double rain_level; /* 0 when dry, up to 1, smoothed */
    bool raining;
    bool out_of_time; /* the time limit passed, so the frame came out unfiltered */
    DerainTimes times;
} DerainReport;

/* One stream of one size and format. Frames come out in the order that they went in.
 *
 * One thread may push and drain while another configures and pulls. Flush and free need the
 * filter to themselves. The output does not depend on how far the pushes run ahead. */
typedef struct DerainFilter DerainFilter;

/* The filter starts with DERAIN_SETTINGS_DEFAULT. */
DERAIN_API DerainFilter *derain_filter_new(const DerainVideoInfo *info, GError **error);
DERAIN_API void derain_filter_free(DerainFilter *filter);

/* Applies from the next pull, and is cheap enough to call before each. The filter takes its own
 * reference to the model. On failure the old settings stay. */
DERAIN_API bool derain_filter_configure(DerainFilter *filter, const DerainSettings *settings,
                                        GError **error);

/* A pull that takes longer than this gives up filtering, and passes its frame on as it came. There
 * is no limit at first, or with 0. It is for the thread that pulls. */
DERAIN_API void derain_filter_set_time_limit(DerainFilter *filter, double seconds);

/* Copies the frame into the filter's queue, which the caller bounds by pulling. */
DERAIN_API void derain_filter_push(DerainFilter *filter, const DerainFrame *frame);

/* Lets every frame pushed so far be pulled without a frame after it. History is kept. */
DERAIN_API void derain_filter_drain(DerainFilter *filter);

/* Whether a pull would give a frame. */
DERAIN_API bool derain_filter_ready(DerainFilter *filter);

/* Filters the oldest frame into `frame`, or discards it if `frame` is NULL. Returns false if no
 * frame is ready. `report` may be NULL. */
DERAIN_API bool derain_filter_pull(DerainFilter *filter, const DerainFrame *frame,
                                   DerainReport *report);

/* Discards the queued frames and the history. */
DERAIN_API void derain_filter_flush(DerainFilter *filter);

G_END_DECLS

#endif
