#include "video/sei.h"

enum {
    H264_SEI = 6,
    HEVC_SEI = 39,
    HEVC_SUFFIX_SEI = 40,
    HEVC_DOLBY_VISION = 62,
    SEI_REGISTERED = 4,
    SEI_UNREGISTERED = 5,
    SEI_ALTERNATIVE_TRANSFER = 147,
    SEI_AMBIENT_LIGHT = 148,
    UUID_SIZE = 16,
};

static const uint8_t start_code[] = {0, 0, 0, 1};
static const uint8_t our_uuid[UUID_SIZE] = {0x6b, 0x1d, 0x52, 0xc7, 0x3e, 0x94, 0x4f, 0xa8,
                                            0x9c, 0x25, 0xd1, 0x7a, 0x48, 0xe6, 0xb3, 0x5f};

typedef struct {
    const uint8_t *next, *end;
    int length_size; /* 0 if start codes part the units */
    const uint8_t *unit;
    size_t size;
} Units;

static bool next_unit(Units *units)
{
    const uint8_t *at = units->next, *end = units->end;
    if (end - at <= MAX(units->length_size, 3))
        return false;
    if (units->length_size) {
        size_t size = 0;
        for (int i = 0; i < units->length_size; i++)
            size = size << 8 | *at++;
        units->next = at + MIN(size, (size_t)(end - at));
    } else {
        if (!(at = memmem(at, end - at, start_code + 1, 3)))
            return false;
        at += 3;
        const uint8_t *following = memmem(at, end - at, start_code + 1, 3);
        units->next = following ? following : end;
    }
    units->unit = at;
    units->size = units->next - at;
    while (units->size && !at[units->size - 1])
        units->size--;
    return true;
}

static int unit_type(const Units *units, bool hevc)
{
    return !units->size ? -1 : hevc ? units->unit[0] >> 1 & 63 : units->unit[0] & 31;
}

static void append(GByteArray **array, const void *data, size_t size)
{
    *array = g_byte_array_append(*array ? *array : g_byte_array_new(), data, size);
}

static size_t read_number(const uint8_t **at, const uint8_t *end)
{
    size_t number = 0;
    while (*at < end) {
        number += **at;
        if (*(*at)++ != 255)
            break;
    }
    return number;
}

static bool is_worth_keeping(size_t type, const uint8_t *payload, size_t size)
{
    /* The old encoder's signature would make decoders work around its bugs. */
    if (type == SEI_UNREGISTERED)
        return size < UUID_SIZE + 5 || (memcmp(payload + UUID_SIZE, "x264 ", 5) != 0 &&
                                        memcmp(payload + UUID_SIZE, "x265 ", 5) != 0);
    return type == SEI_REGISTERED || type == SEI_ALTERNATIVE_TRANSFER || type == SEI_AMBIENT_LIGHT;
}

static void extract_messages(Sei *sei, const uint8_t *escaped, size_t escaped_size)
{
    g_autofree uint8_t *plain = g_malloc(escaped_size);
    uint8_t *end = plain;
    for (size_t i = 0; i < escaped_size; i++)
        if (i < 2 || escaped[i] != 3 || escaped[i - 1] || escaped[i - 2])
            *end++ = escaped[i];

    for (const uint8_t *at = plain; end - at > 2;) {
        const uint8_t *message = at;
        const size_t type = read_number(&at, end), size = read_number(&at, end);
        if (size > (size_t)(end - at))
            return;
        if (is_worth_keeping(type, at, size))
            append(&sei->messages, message, at + size - message);
        at += size;
    }
}

void sei_extract(Sei *sei, const AVCodecParameters *stream, const AVPacket *packet)
{
    const bool hevc = stream->codec_id == AV_CODEC_ID_HEVC;
    if (!hevc && stream->codec_id != AV_CODEC_ID_H264)
        return;
    Units units = {.next = packet->data, .end = packet->data + packet->size};
    const int length_at = hevc ? 21 : 4; /* in hvcC and avcC */
    if (stream->extradata_size > length_at && stream->extradata[0] == 1)
        units.length_size = (stream->extradata[length_at] & 3) + 1;

    while (next_unit(&units)) {
        const int type = unit_type(&units, hevc);
        if (units.size > 2 &&
            (hevc ? type == HEVC_SEI || type == HEVC_SUFFIX_SEI : type == H264_SEI))
            extract_messages(sei, units.unit + 1 + hevc, units.size - 1 - hevc);
        else if (hevc && type == HEVC_DOLBY_VISION && !sei->dolby_vision)
            append(&sei->dolby_vision, units.unit, units.size);
    }
}

void sei_add_text(Sei *sei, const char *text)
{
    const size_t length = strlen(text) + 1;
    append(&sei->messages, &(uint8_t){SEI_UNREGISTERED}, 1);
    for (int left = UUID_SIZE + length; left >= 0; left -= 255)
        append(&sei->messages, &(uint8_t){MIN(left, 255)}, 1);
    append(&sei->messages, our_uuid, UUID_SIZE);
    append(&sei->messages, text, length);
}

/* One message to a unit, since some readers look no further. */
static void append_messages(GByteArray *bytes, const GByteArray *messages, bool hevc)
{
    for (const uint8_t *at = messages->data, *end = at + messages->len; at < end;) {
        const uint8_t *byte = at;
        read_number(&at, end);
        const size_t size = read_number(&at, end);
        at += size;

        g_byte_array_append(bytes, start_code, 4);
        g_byte_array_append(bytes, (uint8_t[]){hevc ? HEVC_SEI << 1 : H264_SEI, 1}, 1 + hevc);
        for (int zeros = 0; byte < at; byte++) {
            if (zeros == 2 && *byte <= 3) {
                g_byte_array_append(bytes, &(uint8_t){3}, 1);
                zeros = 0;
            }
            g_byte_array_append(bytes, byte, 1);
            zeros = *byte ? 0 : zeros + 1;
        }
        g_byte_array_append(bytes, &(uint8_t){0x80}, 1);
    }
}

static void insert(AVPacket *packet, int offset, const GByteArray *bytes)
{
    const int moved = packet->size - offset;
    libav_must(av_grow_packet(packet, bytes->len));
    memmove(packet->data + offset + bytes->len, packet->data + offset, moved);
    memcpy(packet->data + offset, bytes->data, bytes->len);
}

static int find_first_slice(const AVPacket *packet, bool hevc)
{
    Units units = {.next = packet->data, .end = packet->data + packet->size};
    for (int offset = 0; next_unit(&units); offset = units.unit + units.size - packet->data)
        if (unit_type(&units, hevc) < (hevc ? 32 : H264_SEI))
            return offset;
    return packet->size;
}

const char *sei_insert(const Sei *sei, enum AVCodecID codec, AVPacket *packet)
{
    const bool hevc = codec == AV_CODEC_ID_HEVC;
    if (sei->messages) {
        if (!hevc && codec != AV_CODEC_ID_H264)
            return "the data beside each picture (camera data, captions or dynamic HDR)";
        g_autoptr(GByteArray) bytes = g_byte_array_new();
        append_messages(bytes, sei->messages, hevc);
        insert(packet, find_first_slice(packet, hevc), bytes);
    }
    if (sei->dolby_vision) {
        if (!hevc)
            return "Dolby Vision";
        g_autoptr(GByteArray) bytes = g_byte_array_append(g_byte_array_new(), start_code, 4);
        g_byte_array_append(bytes, sei->dolby_vision->data, sei->dolby_vision->len);
        insert(packet, packet->size, bytes);
    }
    return NULL;
}

void sei_clear(Sei *sei)
{
    g_clear_pointer(&sei->messages, g_byte_array_unref);
    g_clear_pointer(&sei->dolby_vision, g_byte_array_unref);
}
