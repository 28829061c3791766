/* Three ways to write a video file.
 *
 * libav's muxers drop whatever libav does not understand, which is where cameras keep their
 * telemetry. So from MP4 to MP4, and from MPEG-TS to MPEG-TS, we copy the input and replace its
 * pictures alone. Anything else is remuxed by libav, and what that loses is named. */
#pragma once

#include "container/mp4/file.h"
#include "video/input.h"

typedef struct Writer Writer;
struct Writer {
    const AVOutputFormat *container;
    bool takes_copies; /* of the packets of other streams */
    bool takes_one_track;
    bool allows_reordering;
    bool wants_global_header;
    bool takes_new_headers; /* when a track starts again */

    /* Comes before a track's first packet, and again if its size or format changes. May be NULL. */
    bool (*start_track)(Writer *writer, int stream, const AVCodecContext *encoder, GError **error);

    /* Empties the packet. Its stream, times and position are the input's. */
    bool (*write)(Writer *writer, AVPacket *packet, GError **error);

    bool (*finish)(Writer *writer, GError **error);
    void (*free)(Writer *writer);
};

/* Picks the writer for the job's output, and opens the probed input to suit it. */
Writer *writer_open(Input *input, GError **error);

bool container_is_mp4(const AVOutputFormat *container);
bool container_holds_video(const AVOutputFormat *container, enum AVCodecID codec);

/* Takes over `file`. */
Writer *mp4_writer_new(const Input *input, const AVOutputFormat *container, Mp4File *file,
                       GError **error);

/* NULL if the input's packets are of a size that it does not know. */
Writer *ts_writer_new(const Input *input);

/* Takes over `file`, which is the input's if that is an MP4, and may be NULL. */
Writer *remux_new(const Input *input, const AVOutputFormat *container, Mp4File *file);
