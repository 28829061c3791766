/* MPEG-TS packets, read as they lie in the file. */
#pragma once

#include "video/input.h"

#define TS_SIZE 188
#define TS_SYNC 0x47
#define TS_PIDS 8192

typedef struct {
    int fd;
    int prefix;     /* bytes before each packet: AVCHD has 4 */
    int64_t offset; /* of the next piece */
    int start, end;
    uint8_t buffer[65536];
} TsReader;

typedef struct {
    const uint8_t *data;
    int size;
    const uint8_t *packet; /* within `data`; NULL for bytes that are no whole packet */
} TsPiece;

/* False if the packets are of a size that we do not know. */
bool ts_reader_init(TsReader *reader, const Input *input);

/* False at the end, or with `error` set. */
bool ts_read(TsReader *reader, TsPiece *piece, GError **error);

int ts_pid(const uint8_t *packet);

/* 0 if MPEG-TS cannot hold this video. */
int ts_stream_type(enum AVCodecID codec);

/* Names as lost the streams that no table lists, where some dashcams keep their GPS. */
void ts_name_hidden_streams(const Input *input);
