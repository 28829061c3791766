/* Copies an MPEG-TS file packet by packet, with new packets in place of its video's. */
#include "container/ts.h"
#include "container/writer.h"
#include "video/codecs.h"

#include <libavutil/crc.h>
#include <libavutil/intreadwrite.h>

enum {
    HEADER_SIZE = 4,
    PAYLOAD_SIZE = TS_SIZE - HEADER_SIZE,
    UNIT_START = 0x40,     /* in byte 1 */
    HAS_PAYLOAD = 0x10,    /* in byte 3 */
    HAS_ADAPTATION = 0x20, /* in byte 3 */
    DISCONTINUITY = 0x80,  /* these three in the adaptation field's flags */
    RANDOM_ACCESS = 0x40,
    HAS_PCR = 0x10,
    SDT_PID = 0x11,
    PMT_TABLE = 0x02,
};

typedef struct {
    bool replaced, is_pmt;
    uint8_t counter;
    enum AVCodecID codec;
} Pid;

typedef struct {
    Writer writer;
    const Job *job;
    TsReader reader;
    uint8_t prefix[4]; /* the last packet's arrival time, which ours borrow */
    bool astray;       /* the last piece was no packet */
    int *stream_pids;
    Pid pids[TS_PIDS];
    GByteArray *service; /* the table that carries our tag, or NULL */
    bool tagged;
} TsWriter;

static void put_packet(TsWriter *ts, const uint8_t *packet)
{
    fwrite(ts->prefix, 1, ts->reader.prefix, ts->job->output);
    fwrite(packet, 1, TS_SIZE, ts->job->output);
}

/* Spreads a PES packet or a table over TS packets. */
static void put_unit(TsWriter *ts, int pid, const uint8_t *data, size_t size, bool key)
{
    for (bool first = true; size; first = key = false) {
        const int payload = MIN(size, (size_t)PAYLOAD_SIZE - 2 * key);
        const int adaptation = PAYLOAD_SIZE - payload;
        uint8_t packet[TS_SIZE] = {
            TS_SYNC,
            (first ? UNIT_START : 0) | pid >> 8,
            pid & 0xff,
            (adaptation ? HAS_ADAPTATION : 0) | HAS_PAYLOAD | (ts->pids[pid].counter++ & 15),
            adaptation - 1,
            key ? RANDOM_ACCESS : 0};
        memset(packet + 6, 0xff, TS_SIZE - 6);
        memcpy(packet + HEADER_SIZE + adaptation, data, payload);
        put_packet(ts, packet);
        data += payload;
        size -= payload;
    }
}

/* The program's clock often rides on the video's packets. It stays, in a packet of its own. */
static void put_clock(TsWriter *ts, const uint8_t *old)
{
    if (!(old[3] & HAS_ADAPTATION) || old[4] < 7 || !(old[5] & HAS_PCR))
        return;
    uint8_t packet[TS_SIZE] = {
        TS_SYNC,          old[1] & 0x1f,
        old[2],           HAS_ADAPTATION | ((ts->pids[ts_pid(old)].counter - 1) & 15),
        PAYLOAD_SIZE - 1, old[5] & (DISCONTINUITY | HAS_PCR)};
    memcpy(packet + 6, old + 6, 6);
    memset(packet + 12, 0xff, TS_SIZE - 12);
    put_packet(ts, packet);
}

static void seal_table(uint8_t *table, int size)
{
    AV_WL32(table + size - 4,
            av_crc(av_crc_get_table(AV_CRC_32_IEEE), UINT32_MAX, table, size - 4));
}

/* Gives each video stream its new codec's type. */
static void put_program_table(TsWriter *ts, const uint8_t *old)
{
    uint8_t packet[TS_SIZE];
    memcpy(packet, old, TS_SIZE);
    int at = HEADER_SIZE + (old[3] & HAS_ADAPTATION ? 1 + old[4] : 0);
    at += at < TS_SIZE ? 1 + old[at] : 0;
    if (old[1] & UNIT_START && at + 16 <= TS_SIZE && old[at] == PMT_TABLE) {
        uint8_t *table = packet + at;
        const int size = 3 + (AV_RB16(table + 1) & 0xfff);
        for (int i = 12 + (AV_RB16(table + 10) & 0xfff); at + size <= TS_SIZE && i + 9 <= size;
             i += 5 + (AV_RB16(table + i + 3) & 0xfff)) {
            const Pid *pid = &ts->pids[ts_pid(table + i)];
            if (pid->replaced && table[i] != ts_stream_type(pid->codec)) {
                table[i] = ts_stream_type(pid->codec);
                seal_table(table, size);
            }
        }
    }
    put_packet(ts, packet);
}

static void put_service(TsWriter *ts)
{
    put_unit(ts, SDT_PID, ts->service->data, ts->service->len, false);
    ts->tagged = true;
}

static bool copy_through(TsWriter *ts, int64_t position, GError **error)
{
    g_autoptr(GError) read_error = NULL;
    for (TsPiece piece = {0};
         ts->reader.offset <= position && ts_read(&ts->reader, &piece, &read_error);) {
        if (!piece.packet) {
            const int sync = ts->reader.prefix;
            if (!ts->astray && piece.size > sync && piece.data[sync] == TS_SYNC)
                ts->job->report->cut_off = true;
            else
                fwrite(piece.data, 1, piece.size, ts->job->output);
            ts->astray = true;
            continue;
        }
        ts->astray = false;
        memcpy(ts->prefix, piece.data, ts->reader.prefix);
        const int pid = ts_pid(piece.packet);
        if (ts->pids[pid].replaced)
            put_clock(ts, piece.packet);
        else if (ts->pids[pid].is_pmt)
            put_program_table(ts, piece.packet);
        else if (pid != SDT_PID || !ts->service)
            put_packet(ts, piece.packet);
        else if (piece.packet[1] & UNIT_START)
            put_service(ts);
    }
    if (read_error)
        return fail(error, "%s", read_error->message);
    return !ferror(ts->job->output) || fail_errno(error, CANNOT_WRITE);
}

static void append_time(GByteArray *pes, int kind, uint64_t time)
{
    uint8_t bytes[5] = {kind << 4 | (time >> 29 & 0x0e) | 1};
    AV_WB16(bytes + 1, time >> 14 | 1);
    AV_WB16(bytes + 3, time << 1 | 1);
    g_byte_array_append(pes, bytes, sizeof bytes);
}

static bool put_picture(TsWriter *ts, const AVPacket *packet, GError **error)
{
    if (!copy_through(ts, packet->pos, error))
        return false;
    if (ts->service && !ts->tagged)
        put_service(ts);
    const int pid = ts->stream_pids[packet->stream_index];
    const bool reordered = packet->dts != packet->pts;
    const uint8_t header[] = {0, 0, 1, 0xe0, 0, 0, 0x84, reordered ? 0xc0 : 0x80, 5 << reordered};
    g_autoptr(GByteArray) pes = g_byte_array_sized_new(packet->size + 32);
    g_byte_array_append(pes, header, sizeof header);
    append_time(pes, 2 + reordered, packet->pts);
    if (reordered)
        append_time(pes, 1, packet->dts);
    /* MPEG-TS requires an access unit delimiter. */
    if (ts->pids[pid].codec == AV_CODEC_ID_H264)
        g_byte_array_append(pes, (uint8_t[]){0, 0, 0, 1, 0x09, 0xf0}, 6);
    else if (ts->pids[pid].codec == AV_CODEC_ID_HEVC)
        g_byte_array_append(pes, (uint8_t[]){0, 0, 0, 1, 0x46, 0x01, 0x50}, 7);
    g_byte_array_append(pes, packet->data, packet->size);
    put_unit(ts, pid, pes->data, pes->len, packet->flags & AV_PKT_FLAG_KEY);
    return !ferror(ts->job->output) || fail_errno(error, CANNOT_WRITE);
}

static bool write_packet(Writer *writer, AVPacket *packet, GError **error)
{
    const bool ok = put_picture((TsWriter *)writer, packet, error);
    av_packet_unref(packet);
    return ok;
}

static bool finish(Writer *writer, GError **error)
{
    return copy_through((TsWriter *)writer, INT64_MAX, error);
}

static void free_writer(Writer *writer)
{
    TsWriter *ts = (TsWriter *)writer;
    g_clear_pointer(&ts->service, g_byte_array_unref);
    g_free(ts->stream_pids);
    g_free(ts);
}

/* The service table is the one place where MPEG-TS has text. Our tag follows the provider. */
static GByteArray *make_service_table(const AVProgram *program, const char *tag)
{
    const AVDictionaryEntry *provider = av_dict_get(program->metadata, "service_provider", NULL, 0);
    const AVDictionaryEntry *name = av_dict_get(program->metadata, "service_name", NULL, 0);
    g_autofree char *first = g_strdup_printf("%.30s%s%.170s", provider ? provider->value : "",
                                             provider ? "; " : "", tag);
    g_autofree char *second = g_strndup(name ? name->value : "", 45);
    const int descriptor = 3 + strlen(first) + strlen(second);

    uint8_t head[] = {0, 0x42, 0, 0, 0,    1, 0xc1, 0,    0,          0xff,
                      1, 0xff, 0, 0, 0xfc, 0, 0,    0x48, descriptor, 1};
    AV_WB16(head + 2, 0xf000 | (descriptor + 19));
    AV_WB16(head + 12, program->program_num);
    AV_WB16(head + 15, 0x8000 | (descriptor + 2));
    GByteArray *table = g_byte_array_append(g_byte_array_new(), head, sizeof head);
    for (int i = 0; i < 2; i++) {
        const char *text = i ? second : first;
        g_byte_array_append(table, &(uint8_t){strlen(text)}, 1);
        g_byte_array_append(table, (const uint8_t *)text, strlen(text));
    }
    g_byte_array_set_size(table, table->len + 4);
    seal_table(table->data + 1, table->len - 1);
    while (table->len % PAYLOAD_SIZE)
        g_byte_array_append(table, &(uint8_t){0xff}, 1);
    return table;
}

Writer *ts_writer_new(const Input *input)
{
    const AVFormatContext *demuxer = input->demuxer;
    TsWriter *ts = g_new0(TsWriter, 1);
    if (!ts_reader_init(&ts->reader, input)) {
        g_free(ts);
        return NULL;
    }
    ts->job = input->job;
    ts->writer = (Writer){.container = av_guess_format("mpegts", NULL, NULL),
                          .allows_reordering = true,
                          .write = write_packet,
                          .finish = finish,
                          .free = free_writer};
    const Options *options = ts->job->options;
    ts->stream_pids = g_new(int, demuxer->nb_streams);
    for (unsigned i = 0; i < demuxer->nb_streams; i++) {
        const AVStream *stream = demuxer->streams[i];
        ts->stream_pids[i] = stream->id & (TS_PIDS - 1);
        /* Known now, since the program's table is copied before a second camera's first frame. */
        const Codec *codec =
            input_is_footage(stream)
                ? codec_choose(stream->codecpar->codec_id, ts->writer.container, options, NULL)
                : NULL;
        if (codec)
            ts->pids[ts->stream_pids[i]] =
                (Pid){.replaced = true, .codec = avcodec_find_encoder_by_name(codec->encoder)->id};
    }
    for (unsigned i = 0; i < demuxer->nb_programs; i++)
        if (demuxer->programs[i]->pmt_pid > 0)
            ts->pids[demuxer->programs[i]->pmt_pid & (TS_PIDS - 1)].is_pmt = true;
    if (demuxer->nb_programs == 1)
        ts->service = make_service_table(demuxer->programs[0], options->tag);
    return &ts->writer;
}
