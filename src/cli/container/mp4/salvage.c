/* A NAL unit in an MP4 is a length and that many bytes, so one unit leads to the next until sound
 * or telemetry comes between. From there we search byte by byte. Sound often imitates a unit's
 * header, so each must stand up to some doubt. */
#include "container/mp4/salvage.h"

#include "error.h"

#include <string.h>
#include <unistd.h>

#define MAX_UNIT (8 << 20)
#define MAX_SMALL_UNIT 65536  /* anything but a slice */
#define MAX_PADDING 64        /* zeros after a unit */
#define H264_B_PICTURE 0x019e /* a signature too long to come by chance */
#define WINDOW (3 * MAX_UNIT)
#define HEAD 7 /* a length, and enough of the unit to tell its kind */

typedef enum {
    UNIT_NONE,
    UNIT_FIRST_SLICE,
    UNIT_LATER_SLICE,
    UNIT_SEQUENCE,
    UNIT_OTHER,
} Kind;

typedef struct {
    Kind kind;
    uint32_t size;
    uint16_t signature; /* a camera begins its pictures in very few ways */
} Unit;

struct Salvage {
    int fd;
    bool hevc;
    bool in_step; /* a unit ends at `position` */
    uint8_t slice_header;
    uint64_t position, end;
    uint8_t *window;
    uint64_t window_start, window_end;
    uint64_t start_code, rival; /* the last that were found, so that no byte is searched twice */
    uint32_t largest[1 << 16];  /* picture of each signature */
    GByteArray *pending;
    guint given;
};

/* The header, then first_mb_in_slice = 0, slice_type and pic_parameter_set_id = 0. */
static Unit read_h264(const uint8_t *bytes)
{
    const int type = bytes[0] & 0x9f, reference = bytes[0] >> 5;
    if (type == 7 && reference)
        return (Unit){.kind = UNIT_SEQUENCE};
    if (reference ? type == 8 : type == 6 || (type >= 9 && type <= 12))
        return (Unit){.kind = UNIT_OTHER};
    if (type != 1 && !(type == 5 && reference))
        return (Unit){0};
    if (!(bytes[1] & 0x80))
        return (Unit){.kind = UNIT_LATER_SLICE};
    const int mask = bytes[1] & 0x40 ? 0xe0 : bytes[1] & 0x20 ? 0xf8 : 0xfe;
    return (Unit){.kind = UNIT_FIRST_SLICE, .signature = bytes[0] << 8 | (bytes[1] & mask)};
}

static Unit read_hevc(const uint8_t *bytes)
{
    const int type = bytes[0] >> 1;
    if (bytes[0] & 0x81 || bytes[1] < 1 || bytes[1] > 4)
        return (Unit){0};
    if (type >= 32 && type <= 40)
        return (Unit){.kind = type == 33 ? UNIT_SEQUENCE : UNIT_OTHER};
    if (type > 21 || (type > 9 && type < 16))
        return (Unit){0};
    return (Unit){.kind = bytes[2] & 0x80 ? UNIT_FIRST_SLICE : UNIT_LATER_SLICE,
                  .signature = bytes[0] << 8 | bytes[1]};
}

static const uint8_t *bytes_at(const Salvage *salvage, uint64_t position)
{
    return salvage->window + (position - salvage->window_start);
}

static Unit unit_at(const Salvage *salvage, uint64_t position)
{
    if (position + HEAD > salvage->window_end || *bytes_at(salvage, position))
        return (Unit){0};
    const uint8_t *bytes = bytes_at(salvage, position);
    Unit unit = salvage->hevc ? read_hevc(bytes + 4) : read_h264(bytes + 4);
    unit.size = span_number((Span){bytes, 4}, 0, 4);
    const bool slice = unit.kind == UNIT_FIRST_SLICE || unit.kind == UNIT_LATER_SLICE;
    if (unit.size < (slice ? 4 : 2) || unit.size > (slice ? MAX_UNIT : MAX_SMALL_UNIT) ||
        position + 4 + unit.size > salvage->window_end)
        return (Unit){0};
    return unit;
}

static bool is_familiar(const Salvage *salvage, Unit unit)
{
    return unit.kind == UNIT_FIRST_SLICE && unit.size <= 4 * salvage->largest[unit.signature];
}

/* A real unit holds no start code, and one unlike the camera's others swallows none of those. */
static bool is_credible(Salvage *salvage, Unit unit)
{
    const uint64_t start = salvage->position + 4;
    uint64_t end = start + unit.size;
    const bool later = unit.kind == UNIT_LATER_SLICE;
    const bool doubted = !later && !is_familiar(salvage, unit);
    if (later && (!salvage->in_step || *bytes_at(salvage, start) != salvage->slice_header))
        return false;
    /* A header of 0 or 1 is what quiet sound is full of, so it needs a neighbour, as others do. */
    const bool weak = unit.kind != UNIT_FIRST_SLICE ||
                      (unit.signature >> 8 <= 1 && unit.signature != H264_B_PICTURE);
    if (doubted && weak && !salvage->in_step && !unit_at(salvage, end).kind)
        return false;
    /* The end of some sound and the start of a real length can look like a unit together. */
    for (int i = 1; i < 4 && !salvage->in_step; i++) {
        const Unit next = unit_at(salvage, salvage->position + i);
        if (is_familiar(salvage, next) || (doubted && weak && next.kind == UNIT_FIRST_SLICE))
            return false;
    }
    for (int i = 0; i < MAX_PADDING && end > start + 4 && !*bytes_at(salvage, end - 1); i++)
        end--;
    for (uint64_t at = MAX(start, salvage->start_code); at + 3 <= end; at++) {
        const uint8_t *bytes = bytes_at(salvage, salvage->start_code = at);
        if (!bytes[0] && !bytes[1] && bytes[2] <= 2)
            return false;
    }
    for (uint64_t at = MAX(start, salvage->rival); doubted && at < end; at++)
        if (is_familiar(salvage, unit_at(salvage, salvage->rival = at)))
            return false;
    return true;
}

/* Keeps two whole units in view. */
static bool fill_window(Salvage *salvage)
{
    if (salvage->window_end == salvage->end ||
        salvage->position + 2 * (MAX_UNIT + 4) <= salvage->window_end)
        return true;
    const size_t kept = salvage->window_end - salvage->position;
    memmove(salvage->window, bytes_at(salvage, salvage->position), kept);
    salvage->window_start = salvage->position;
    const ssize_t count =
        pread(salvage->fd, salvage->window + kept,
              MIN(WINDOW - kept, salvage->end - salvage->window_end), (off_t)salvage->window_end);
    if (count == 0)
        salvage->end = salvage->window_end;
    salvage->window_end += MAX(count, 0);
    return count >= 0;
}

/* Leaves the position after the unit. False on a read error. */
static bool find_unit(Salvage *salvage, uint64_t limit, Unit *unit)
{
    for (; salvage->position < MIN(limit, salvage->end); salvage->position++) {
        if (!fill_window(salvage))
            return false;
        *unit = unit_at(salvage, salvage->position);
        salvage->in_step = unit->kind && is_credible(salvage, *unit);
        if (salvage->in_step) {
            if (unit->kind == UNIT_FIRST_SLICE) {
                salvage->largest[unit->signature] =
                    MAX(salvage->largest[unit->signature], unit->size);
                salvage->slice_header = unit->signature >> 8;
            }
            salvage->position += 4 + unit->size;
            return true;
        }
    }
    *unit = (Unit){0};
    return true;
}

static void put_unit(Salvage *salvage, Span unit)
{
    put_number(salvage->pending, 1, 4);
    put_span(salvage->pending, unit);
}

int salvage_read(Salvage *salvage, uint8_t *data, int size)
{
    if (salvage->given == salvage->pending->len) {
        Unit unit;
        if (!find_unit(salvage, UINT64_MAX, &unit))
            return -1;
        if (!unit.kind)
            return 0;
        g_byte_array_set_size(salvage->pending, salvage->given = 0);
        put_unit(salvage, (Span){bytes_at(salvage, salvage->position - unit.size), unit.size});
    }
    size = MIN((guint)size, salvage->pending->len - salvage->given);
    memcpy(data, salvage->pending->data + salvage->given, size);
    salvage->given += size;
    return size;
}

static Span put_parameter_sets(Salvage *salvage, Span list, int count)
{
    for (int i = 0; i < count && span_number(list, 0, 2) + 2 <= list.size; i++) {
        const size_t size = span_number(list, 0, 2);
        put_unit(salvage, (Span){list.data + 2, size});
        list = span_from(list, 2 + size);
    }
    return list;
}

static bool learn_from(Salvage *salvage, const Mp4File *like, SalvageFacts *facts, GError **error)
{
    int found = 0;
    for (guint i = 0; i < like->tracks->len; i++) {
        const Mp4Track *track = &g_array_index(like->tracks, Mp4Track, i);
        const Span boxes = span_from(mp4_track_description(track).body, VISUAL_ENTRY_SIZE);
        Span avc = box_find(boxes, "avcC"), hevc = box_find(boxes, "hvcC");
        if ((!avc.data && !hevc.data) || found++)
            continue;
        salvage->hevc = !avc.data;
        avc = put_parameter_sets(salvage, span_from(avc, 6), span_number(avc, 5, 1) & 31);
        put_parameter_sets(salvage, span_from(avc, 1), span_number(avc, 0, 1));
        const int lists = span_number(hevc, 22, 1);
        hevc = span_from(hevc, 23);
        for (int list = 0; list < lists; list++)
            hevc = put_parameter_sets(salvage, span_from(hevc, 3), span_number(hevc, 1, 2));

        const Span mdhd = box_find(track->trak, "mdia/mdhd"), tkhd = box_find(track->trak, "tkhd");
        facts->frames = track->samples;
        facts->timescale = track->timescale;
        facts->duration =
            span_number(mdhd, 0, 1) ? span_number(mdhd, 24, 8) : span_number(mdhd, 16, 4);
        for (int m = 0; m < 9; m++)
            facts->matrix[m] =
                (int32_t)span_number(tkhd, (span_number(tkhd, 0, 1) ? 52 : 40) + 4 * m, 4);
    }
    return found == 1 || fail(error, "--like needs a whole MP4 with one H.264 or HEVC track");
}

static void go_to(Salvage *salvage, uint64_t position)
{
    salvage->position = salvage->window_start = salvage->window_end = position;
    salvage->start_code = salvage->rival = 0;
    salvage->in_step = false;
    memset(salvage->largest, 0, sizeof salvage->largest);
}

/* Whether the camera sets its codec's parameters among the first pictures. */
static bool has_parameters(Salvage *salvage, uint64_t start, bool hevc)
{
    salvage->hevc = hevc;
    go_to(salvage, start);
    for (Unit unit; find_unit(salvage, start + MAX_UNIT, &unit) && unit.kind;)
        if (unit.kind == UNIT_SEQUENCE && unit_at(salvage, salvage->position).kind == UNIT_OTHER)
            return true;
    return false;
}

Salvage *salvage_new(const Mp4File *file, const Mp4File *like, SalvageFacts *facts, GError **error)
{
    uint64_t start = file->trailer;
    for (guint i = 0; i < file->boxes->len; i++)
        if (box_is(g_array_index(file->boxes, TopBox, i).type, "mdat"))
            start = MIN(start, g_array_index(file->boxes, TopBox, i).body);

    Salvage *salvage = g_new0(Salvage, 1);
    salvage->fd = file->fd;
    salvage->end = file->size;
    salvage->window = g_malloc(MIN(WINDOW, file->size + 1));
    salvage->pending = g_byte_array_new();
    *facts = (SalvageFacts){0};
    const bool known =
        like ? learn_from(salvage, like, facts, error)
             : has_parameters(salvage, start, false) || has_parameters(salvage, start, true) ||
                   fail(error, "the recording was cut off before the camera wrote its index; "
                               "to rescue it, name a whole one from the same camera with --like");
    facts->hevc = salvage->hevc;
    go_to(salvage, start);
    if (!known)
        g_clear_pointer(&salvage, salvage_free);
    return salvage;
}

void salvage_free(Salvage *salvage)
{
    g_free(salvage->window);
    g_byte_array_unref(salvage->pending);
    g_free(salvage);
}
