/* Reads a video file's packets, and notices if it was cut off. */
#pragma once

#include "container/mp4/salvage.h"
#include "job.h"
#include "libav.h"

typedef struct {
    const Job *job;
    AVIOContext *io;
    const AVInputFormat *format;
    AVFormatContext *demuxer;
    bool damaged;     /* the last packet was short, or the demuxer has complained since */
    double end_time;  /* of the latest packet */
    int64_t end_byte; /* the same, in the file */
    int64_t position; /* of the last packet that had one */
    Salvage *salvage;
    SalvageFacts facts;
} Input;

/* Finds the format from the file's contents. */
bool input_probe(Input *input, const Job *job, GError **error);

/* Turns a probed MP4 that has no index into a raw stream of the pictures found in it. */
bool input_salvage(Input *input, const Mp4File *file, GError **error);

/* With `whole_media`, an MP4's edit lists are not applied: every frame comes, with the time that
 * it has in its track. */
bool input_open(Input *input, bool whole_media, GError **error);

bool input_is(const Input *input, const char *format);

/* Whether a stream is to be derained: not a cover picture, and in a codec that we can read. */
bool input_is_footage(const AVStream *stream);

AVRational input_frame_rate(const Input *input, AVStream *stream);

/* False at the end, or with `error` set. */
bool input_read(Input *input, AVPacket *packet, GError **error);

/* After the last read. */
bool input_was_cut_off(const Input *input);

void input_clear(Input *input);
