#include "photo/metadata.h"

#include <libavutil/intreadwrite.h>

enum {
    SOF0 = 0xc0,
    DHT = 0xc4,
    DAC = 0xcc,
    SOF15 = 0xcf,
    RST0 = 0xd0,
    SOI = 0xd8,
    EOI = 0xd9,
    APP0 = 0xe0,
    APP1 = 0xe1,
    APP2 = 0xe2,
    APP14 = 0xee, /* Adobe's, on how the old pixels were coded */
    COM = 0xfe,
    MAX_BODY = 65533,
    MP_ENTRIES = 0xb002,
};

#define EXIF LITERAL("Exif\0\0")
#define XMP LITERAL("http://ns.adobe.com/xap/1.0/\0")
#define ICC LITERAL("ICC_PROFILE\0")
#define MPF LITERAL("MPF\0")

typedef struct {
    int marker;
    Span whole, body;
} Segment;

/* Passes over coded data. False at the picture's end, which leaves `rest` after it. */
static bool next_segment(Span *rest, Segment *segment)
{
    for (; rest->size >= 2; *rest = span_from(*rest, 1)) {
        const int marker = segment->marker = rest->data[1];
        if (rest->data[0] != 0xff || marker < SOF0 || marker == 0xff ||
            (marker >= RST0 && marker <= SOI))
            continue;
        const size_t size = marker == EOI ? 2 : 2 + span_number(*rest, 2, 2);
        if (size > rest->size)
            break;
        segment->whole = (Span){rest->data, size};
        segment->body = span_from(segment->whole, 4);
        *rest = span_from(*rest, size);
        return marker != EOI;
    }
    segment->marker = 0;
    return false;
}

static bool is_metadata(int marker)
{
    return marker >= APP0 && marker <= COM;
}

static bool matches(Span file)
{
    return span_after(file, LITERAL("\xff\xd8\xff")).data;
}

static void read_metadata(Metadata *metadata, Span file)
{
    const uint8_t *mpf = NULL;
    Segment segment;
    while (next_segment(&file, &segment)) {
        const int marker = segment.marker;
        const Span body = segment.body;
        if (marker <= SOF15 && marker != DHT && marker != DAC) {
            metadata->height = span_number(body, 1, 2);
            metadata->width = span_number(body, 3, 2);
            if (span_number(body, 5, 1) == 4)
                metadata->cmyk = true;
        }
        if (!is_metadata(marker) || marker == APP14)
            continue;
        g_autofree char *name =
            marker == COM ? g_strdup("comment") : g_strdup_printf("APP%d", marker - APP0);
        bool portable = true;
        if (marker == APP1 && span_after(body, EXIF).data && !metadata->exif.data)
            metadata->exif = span_after(body, EXIF);
        else if (marker == APP1 && span_after(body, XMP).data)
            metadata->xmp = span_after(body, XMP);
        else if (marker == APP2 && span_after(body, ICC).data)
            put_span(metadata->profile, span_from(body, ICC.size + 2));
        else
            portable = marker == APP0;
        if (marker == APP2 && span_after(body, MPF).data)
            mpf = body.data;
        metadata_keep(metadata, segment.whole, portable ? NULL : name);
    }
    metadata->cut_off = segment.marker != EOI;
    if (!metadata->cut_off) {
        metadata->trailer = file;
        metadata->mpf_distance = mpf ? file.data - mpf : 0;
    }
}

static void put_segment(GByteArray *out, int marker, Span prefix, Span data)
{
    put_number(out, 0xff00 | marker, 2);
    put_number(out, 2 + prefix.size + data.size, 2);
    put_span(out, prefix);
    put_span(out, data);
}

static void put_portable(GByteArray *out, const Metadata *metadata, Report *report)
{
    const Span prefixes[] = {EXIF, XMP}, blocks[] = {metadata->exif, metadata->xmp};
    for (int i = 0; i < 2; i++) {
        if (prefixes[i].size + blocks[i].size > MAX_BODY)
            report_lost(report, "%s, which is too large for JPEG", i ? "XMP" : "EXIF");
        else if (blocks[i].size)
            put_segment(out, APP1, prefixes[i], blocks[i]);
    }
    const size_t size = metadata->profile->len, part = MAX_BODY - ICC.size - 2;
    for (size_t at = 0; at < size; at += part) {
        uint8_t prefix[14] = "ICC_PROFILE";
        prefix[12] = at / part + 1;
        prefix[13] = (size + part - 1) / part;
        put_segment(out, APP2, (Span){prefix, sizeof prefix},
                    (Span){metadata->profile->data + at, MIN(part, size - at)});
    }
}

/* The further pictures (a preview, a gain map) are listed by their distance from the list. */
static void move_further_pictures(GByteArray *out, size_t old_distance)
{
    Span rest = {out->data, out->len}, list = {0};
    for (Segment segment; next_segment(&rest, &segment) && is_metadata(segment.marker);)
        if (segment.marker == APP2 && span_after(segment.body, MPF).data)
            list = segment.body;
    if (list.size < 16)
        return;
    const uint32_t growth = out->data + out->len - list.data - old_distance;
    uint8_t *tiff = (uint8_t *)list.data + MPF.size;
    const uint64_t size = list.size - MPF.size;
    const bool little = tiff[0] == 'I';
#define GET(bits, at) (uint64_t)(little ? AV_RL##bits(tiff + (at)) : AV_RB##bits(tiff + (at)))
    const uint64_t directory = GET(32, 4);
    for (uint64_t i = 0, at = directory + 2; at + 12 <= size && i < GET(16, directory);
         i++, at += 12) {
        const uint64_t first = GET(32, at + 8), end = MIN(first + GET(32, at + 4), size);
        for (uint64_t entry = first; GET(16, at) == MP_ENTRIES && entry + 16 <= end; entry += 16) {
            const uint64_t offset = GET(32, entry + 8); /* 0 for our own picture */
            const uint32_t value = offset ? offset + growth : out->len;
            AV_WB32(tiff + entry + (offset ? 8 : 4), little ? av_bswap32(value) : value);
        }
    }
#undef GET
}

static void write_photo(GByteArray *out, Span encoded, const Metadata *metadata, bool same,
                        const char *tag, Report *report)
{
    put_number(out, 0xff00 | SOI, 2);
    if (same)
        put_span(out, span_of_array(metadata->own));
    else
        put_portable(out, metadata, report);
    put_segment(out, COM, (Span){0}, span_of_text(tag));

    Span rest = encoded;
    Segment segment = {0};
    while (next_segment(&rest, &segment) && is_metadata(segment.marker))
        continue;
    put_span(out, span_from(encoded, segment.whole.data - encoded.data));
    if (same && metadata->mpf_distance)
        move_further_pictures(out, metadata->mpf_distance);
}

const PhotoFormat photo_jpeg = {"JPEG",  "jpg,jpeg,jpe,jfif", AV_CODEC_ID_MJPEG, "mjpeg",
                                matches, read_metadata,       write_photo};
