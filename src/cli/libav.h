/* libav's errors, files and memory in our terms, and what differs between its versions. */
#pragma once

#include "error.h"

#include <libavcodec/avcodec.h>
#include <libavformat/avformat.h>
#include <libavutil/opt.h>
#include <libavutil/pixdesc.h>
#include <stdio.h>

/* Keeps libav and the encoders off standard error. */
void libav_init(void);

/* The last error that libav logged on this thread, or NULL. Each is given once. */
const char *libav_take_complaint(void);

/* Whether `code` is a success. If not, the error is "ACTION: CAUSE". */
bool libav_check(int code, const char *action, GError **error);

/* Ends the program if libav ran out of memory, as GLib does. */
void *libav_need(void *allocation) G_GNUC_WARN_UNUSED_RESULT;
void libav_must(int code);

AVIOContext *libav_wrap_file(FILE *file, bool writing);
AVIOContext *libav_wrap_reader(void *reader, int (*read)(void *reader, uint8_t *data, int size));
void libav_free_io(AVIOContext *io);

/* A context for `io` that can open no other file and no network address. */
AVFormatContext *libav_new_demuxer(AVIOContext *io);

void libav_free_frame(AVFrame *frame);
void libav_free_packet(AVPacket *packet);
void libav_free_codec(AVCodecContext *codec);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(AVFrame, libav_free_frame)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(AVPacket, libav_free_packet)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(AVCodecContext, libav_free_codec)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(AVIOContext, libav_free_io)

bool libav_is_interlaced(const AVFrame *frame);
bool libav_is_top_field_first(const AVFrame *frame);
void libav_set_duration(AVFrame *frame, int64_t duration);
void libav_drop_side_data(AVFrame *frame);

/* What a raw stream says of itself, or 0. */
AVRational libav_coded_frame_rate(const AVStream *stream);

/* NULL if the encoder takes any. */
const enum AVPixelFormat *libav_pixel_formats(const AVCodec *encoder);

const uint8_t *libav_side_data(const AVStream *stream, enum AVPacketSideDataType type,
                               size_t *size);
void libav_set_side_data(AVStream *stream, enum AVPacketSideDataType type, const uint8_t *data,
                         size_t size);

/* A number that a decoder hands from a packet to the frame made of it. */
void libav_set_serial(AVCodecContext *decoder, AVPacket *packet, intptr_t serial);
intptr_t libav_get_serial(const AVFrame *frame);
#ifdef AV_CODEC_FLAG_COPY_OPAQUE
#define LIBAV_FLAG_SERIALS AV_CODEC_FLAG_COPY_OPAQUE
#else
#define LIBAV_FLAG_SERIALS 0
#endif
