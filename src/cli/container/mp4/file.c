#include "container/mp4/file.h"

#include "error.h"

#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#define MAX_TOP_BOXES (1 << 20)

static bool read_at(int fd, void *data, size_t size, uint64_t offset, GError **error)
{
    const ssize_t count = pread(fd, data, size, (off_t)offset);
    if (count < 0)
        return fail_errno(error, "cannot read");
    return (size_t)count == size || fail(error, "the file shrank while it was read");
}

static bool is_printable(const char *type)
{
    for (int i = 0; i < 4; i++)
        if (!g_ascii_isprint(type[i]) && type[i] != '\xa9')
            return false;
    return true;
}

static bool read_top_boxes(Mp4File *file, GError **error)
{
    while (file->size - file->trailer >= 8 && file->boxes->len < MAX_TOP_BOXES) {
        const uint64_t offset = file->trailer, room = file->size - offset;
        uint8_t bytes[16];
        const Span header = {bytes, MIN(room, sizeof bytes)};
        if (!read_at(file->fd, bytes, header.size, offset, error))
            return false;
        TopBox box = {.offset = offset, .body = offset + 8};
        memcpy(box.type, bytes + 4, 4);
        uint64_t size = span_number(header, 0, 4);
        if (size == 1) {
            size = span_number(header, 8, 8);
            box.body += 8;
        } else if (size == 0 && box_is(box.type, "mdat moov")) {
            size = room;
        }
        if (size > room && box_is(box.type, "mdat moof")) {
            file->cut_off = true;
            size = room;
        }
        if (!is_printable(box.type) || size < box.body - offset || size > room)
            break;
        file->trailer = box.end = offset + size;
        g_array_append_val(file->boxes, box);
        if (box_is(box.type, "moov") && !file->moov_box.end)
            file->moov_box = box;
    }
    return true;
}

static int compare_offsets(const void *a, const void *b)
{
    const uint64_t first = ((const Chunk *)a)->offset, second = ((const Chunk *)b)->offset;
    return (first > second) - (first < second);
}

static bool chunks_lie_apart(const Mp4File *file)
{
    g_autoptr(GArray) chunks = g_array_new(FALSE, FALSE, sizeof(Chunk));
    for (guint i = 0; i < file->tracks->len; i++) {
        const GArray *own = g_array_index(file->tracks, Mp4Track, i).chunks;
        g_array_append_vals(chunks, own->data, own->len);
    }
    g_array_sort(chunks, compare_offsets);

    const TopBox *box = (const TopBox *)file->boxes->data, *last = box + file->boxes->len - 1;
    uint64_t end = 0;
    for (guint i = 0; i < chunks->len; i++) {
        const Chunk *chunk = &g_array_index(chunks, Chunk, i);
        if (!chunk->size)
            continue;
        while (box < last && box->end <= chunk->offset)
            box++;
        if (!box_is(box->type, "mdat") || chunk->offset < MAX(end, box->body))
            return false;
        end = chunk->offset + chunk->size;
        if (end > box->end)
            return false;
    }
    return true;
}

static void read_tracks(Mp4File *file)
{
    file->plain = !box_find(file->moov, "mvex").data && box_find(file->moov, "mvhd").data;
    Span rest = file->moov;
    for (Box box; box_next(&rest, &box);) {
        if (!box_is(box.type, "trak"))
            continue;
        Mp4Track track;
        file->plain &= mp4_track_read(&track, box.body, file->size);
        file->cut_off |= track.cut_off;
        g_array_append_val(file->tracks, track);
    }
    file->plain = file->plain && file->tracks->len && chunks_lie_apart(file);
}

Mp4File *mp4_file_read(int fd, uint64_t size, GError **error)
{
    g_autoptr(Mp4File) file = g_new0(Mp4File, 1);
    file->fd = fd;
    file->size = size;
    file->boxes = g_array_new(FALSE, FALSE, sizeof(TopBox));
    file->tracks = g_array_new(FALSE, FALSE, sizeof(Mp4Track));
    if (!read_top_boxes(file, error))
        return NULL;

    const uint64_t index_size = file->moov_box.end - file->moov_box.body;
    if (index_size > MP4_MAX_INDEX_SIZE) {
        fail(error, "its index (moov) is past the limit of %d MB", MP4_MAX_INDEX_SIZE >> 20);
        return NULL;
    }
    if (index_size) {
        uint8_t *bytes = g_malloc(index_size);
        file->moov = (Span){bytes, index_size};
        if (!read_at(fd, bytes, index_size, file->moov_box.body, error))
            return NULL;
        read_tracks(file);
    }
    return g_steal_pointer(&file);
}

void mp4_file_free(Mp4File *file)
{
    for (guint i = 0; i < file->tracks->len; i++)
        g_array_unref(g_array_index(file->tracks, Mp4Track, i).chunks);
    g_array_unref(file->tracks);
    g_array_unref(file->boxes);
    g_free((void *)file->moov.data);
    g_free(file);
}

bool mp4_file_copy(const Mp4File *file, uint64_t from, uint64_t to, FILE *output, GError **error)
{
    uint8_t buffer[65536];
    for (size_t size; from < to; from += size) {
        size = MIN(to - from, sizeof buffer);
        if (!read_at(file->fd, buffer, size, from, error))
            return false;
        if (fwrite(buffer, 1, size, output) != size)
            return fail_errno(error, CANNOT_WRITE);
    }
    return true;
}

static void name_unread_boxes(Span parent, const char *read_by_libav, Report *report)
{
    for (Box box; box_next(&parent, &box);) {
        if (box_is(box.type, "gps "))
            report_lost(report, "the Novatek GPS data");
        else if (box.type[0] != '\xa9' && is_printable(box.type) &&
                 !box_is(box.type, read_by_libav))
            report_lost(report, "the camera's '%s' box", box.type);
    }
}

bool mp4_file_carry_extras(const Mp4File *file, FILE *output, Report *report, GError **error)
{
    name_unread_boxes(file->moov, "mvhd trak udta meta iods mvex free skip", report);
    name_unread_boxes(box_find(file->moov, "udta"), "meta chpl loci name free", report);
    if (output && fseeko(output, 0, SEEK_END) != 0)
        return fail_errno(error, CANNOT_WRITE);

    for (guint i = 0; i < file->boxes->len; i++) {
        const TopBox *box = &g_array_index(file->boxes, TopBox, i);
        uint8_t first[8] = {0};
        if (!read_at(file->fd, first, MIN(box->end - box->body, sizeof first), box->body, error))
            return false;
        const bool padding = box_is(box->type, "free skip") && !span_number((Span){first, 8}, 0, 8);
        if (padding || box_is(box->type, "ftyp styp wide mdat moov moof mfra sidx ssix prft"))
            continue;
        if (output && !mp4_file_copy(file, box->offset, box->end, output, error))
            return false;
        if (!output)
            report_lost(report, "the camera's '%s' box", box->type);
    }
    if (output)
        return mp4_file_copy(file, file->trailer, file->size, output, error);
    if (file->trailer < file->size)
        report_lost(report, "%" PRIu64 " bytes after the last MP4 box, such as LigoGPS writes",
                    file->size - file->trailer);
    return true;
}
