#include "container/ts.h"

#include <libavutil/intreadwrite.h>
#include <unistd.h>

#define FIRST_FREE_PID 32 /* the lower ones are for tables */

bool ts_reader_init(TsReader *reader, const Input *input)
{
    int64_t size = 0;
    av_opt_get_int(input->demuxer, "ts_packetsize", AV_OPT_SEARCH_CHILDREN, &size);
    reader->fd = fileno(input->job->input);
    reader->prefix = (int)size - TS_SIZE;
    reader->offset = reader->start = reader->end = 0;
    return reader->prefix == 0 || reader->prefix == 4;
}

bool ts_read(TsReader *reader, TsPiece *piece, GError **error)
{
    const int size = reader->prefix + TS_SIZE;
    if (reader->end - reader->start < size) {
        reader->start = 0;
        reader->end = (int)pread(reader->fd, reader->buffer, sizeof reader->buffer, reader->offset);
        if (reader->end <= 0)
            return reader->end < 0 && fail_errno(error, "cannot read");
    }
    const uint8_t *data = reader->buffer + reader->start;
    const int left = reader->end - reader->start;
    if (left >= size && data[reader->prefix] == TS_SYNC) {
        *piece = (TsPiece){data, size, data + reader->prefix};
    } else {
        *piece = (TsPiece){data, left < size ? left : 1, NULL};
        while (piece->size + reader->prefix < left && data[piece->size + reader->prefix] != TS_SYNC)
            piece->size++;
    }
    reader->start += piece->size;
    reader->offset += piece->size;
    return true;
}

int ts_pid(const uint8_t *packet)
{
    return AV_RB16(packet + 1) & (TS_PIDS - 1);
}

int ts_stream_type(enum AVCodecID codec)
{
    switch (codec) {
    case AV_CODEC_ID_MPEG2VIDEO:
        return 0x02;
    case AV_CODEC_ID_MPEG4:
        return 0x10;
    case AV_CODEC_ID_H264:
        return 0x1b;
    case AV_CODEC_ID_HEVC:
        return 0x24;
    default:
        return 0;
    }
}

void ts_name_hidden_streams(const Input *input)
{
    g_autofree TsReader *reader = g_new(TsReader, 1);
    if (!ts_reader_init(reader, input))
        return;
    const AVFormatContext *demuxer = input->demuxer;
    bool known[TS_PIDS] = {[TS_PIDS - 1] = true};
    for (unsigned i = 0; i < demuxer->nb_streams; i++)
        known[demuxer->streams[i]->id & (TS_PIDS - 1)] = true;
    for (unsigned i = 0; i < demuxer->nb_programs; i++) {
        known[demuxer->programs[i]->pmt_pid & (TS_PIDS - 1)] = true;
        known[demuxer->programs[i]->pcr_pid & (TS_PIDS - 1)] = true;
    }
    bool stray = false;
    for (TsPiece piece = {0}; ts_read(reader, &piece, NULL);) {
        const bool half_packet =
            piece.size > reader->prefix && piece.data[reader->prefix] == TS_SYNC;
        input->job->report->cut_off |= !piece.packet && half_packet && !stray;
        stray |= !piece.packet && !half_packet;
        const int pid = piece.packet && !stray ? ts_pid(piece.packet) : 0;
        if (pid >= FIRST_FREE_PID && !known[pid])
            report_lost(input->job->report, "the private stream on PID %#x", pid);
        known[pid] = true;
    }
    if (stray)
        report_lost(input->job->report, "data outside the MPEG-TS packets");
}
