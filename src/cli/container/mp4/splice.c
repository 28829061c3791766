#include "container/mp4/splice.h"

#include "container/mp4/description.h"
#include "error.h"

#define SAMPLES_PER_CHUNK 32
#define INDEX_BYTES_PER_SAMPLE 44 /* at worst: stts, ctts, stss, stsz, stsc and co64 */
#define INDEX_BYTES_PER_CHUNK 16  /* the growth of a track that is kept */
#define INDEX_BYTES_PER_TRACK 8192

/* A stretch of the input that is not copied. At one offset they come in this order. */
typedef struct {
    uint64_t offset, size;
    enum {
        GAP_MDAT_END,
        GAP_MDAT_HEADER,
        GAP_INDEX,
        GAP_SAMPLES,
    } kind;
} Gap;

struct Mp4Splice {
    const Mp4File *file;
    FILE *output;
    NewTrack *tracks;
    GArray *gaps, *moves;
    guint next_gap, first_samples, last_samples; /* in `gaps` */
    uint64_t read, written;
    uint64_t mdat;              /* where the open one starts */
    uint64_t index, index_room; /* the place that is kept for an index that precedes its media */
};

static int compare_gaps(const void *a, const void *b)
{
    const Gap *first = a, *second = b;
    if (first->offset != second->offset)
        return first->offset < second->offset ? -1 : 1;
    return (int)first->kind - (int)second->kind;
}

static void add_gap(GArray *gaps, Gap gap)
{
    g_array_append_val(gaps, gap);
}

static void plan(Mp4Splice *splice, const bool *replaced)
{
    const Mp4File *file = splice->file;
    uint64_t room = file->moov.size + INDEX_BYTES_PER_TRACK, media_end = 0;
    for (guint i = 0; i < file->tracks->len; i++) {
        const Mp4Track *track = &g_array_index(file->tracks, Mp4Track, i);
        room += replaced[i] ? track->samples * INDEX_BYTES_PER_SAMPLE + INDEX_BYTES_PER_TRACK
                            : track->chunks->len * INDEX_BYTES_PER_CHUNK + 32;
        for (guint c = 0; replaced[i] && c < track->chunks->len; c++) {
            const Chunk *chunk = &g_array_index(track->chunks, Chunk, c);
            if (chunk->size)
                add_gap(splice->gaps, (Gap){chunk->offset, chunk->size, GAP_SAMPLES});
        }
    }
    for (guint i = 0; i < file->boxes->len; i++) {
        const TopBox *box = &g_array_index(file->boxes, TopBox, i);
        if (box_is(box->type, "mdat")) {
            add_gap(splice->gaps, (Gap){box->offset, box->body - box->offset, GAP_MDAT_HEADER});
            add_gap(splice->gaps, (Gap){box->end, 0, GAP_MDAT_END});
            media_end = box->end;
        }
    }
    const TopBox *moov = &file->moov_box;
    add_gap(splice->gaps, (Gap){moov->offset, moov->end - moov->offset, GAP_INDEX});
    splice->index_room = moov->offset < media_end ? MIN(room, 4ULL * MP4_MAX_INDEX_SIZE) : 0;
    g_array_sort(splice->gaps, compare_gaps);

    splice->first_samples = G_MAXUINT;
    for (guint i = 0; i < splice->gaps->len; i++) {
        if (g_array_index(splice->gaps, Gap, i).kind == GAP_SAMPLES) {
            splice->first_samples = MIN(splice->first_samples, i);
            splice->last_samples = i;
        }
    }
}

Mp4Splice *mp4_splice_new(const Mp4File *file, const bool *replaced, FILE *output, GError **error)
{
    Mp4Splice *splice = g_new0(Mp4Splice, 1);
    splice->file = file;
    splice->output = output;
    splice->gaps = g_array_new(FALSE, FALSE, sizeof(Gap));
    splice->moves = g_array_new(FALSE, FALSE, sizeof(Move));
    splice->tracks = g_new0(NewTrack, file->tracks->len);
    for (guint i = 0; i < file->tracks->len; i++)
        if (replaced[i])
            splice->tracks[i] =
                (NewTrack){g_array_new(FALSE, FALSE, sizeof(Sample)),
                           g_array_new(FALSE, FALSE, sizeof(Chunk)), g_byte_array_new(), 0};
    plan(splice, replaced);
    if (splice->first_samples == G_MAXUINT) {
        fail(error, "the file ends before its first picture");
        g_clear_pointer(&splice, mp4_splice_free);
    }
    return splice;
}

void mp4_splice_free(Mp4Splice *splice)
{
    for (guint i = 0; i < splice->file->tracks->len; i++) {
        g_clear_pointer(&splice->tracks[i].samples, g_array_unref);
        g_clear_pointer(&splice->tracks[i].chunks, g_array_unref);
        g_clear_pointer(&splice->tracks[i].descriptions, g_byte_array_unref);
    }
    g_free(splice->tracks);
    g_array_unref(splice->gaps);
    g_array_unref(splice->moves);
    g_free(splice);
}

void mp4_splice_describe(Mp4Splice *splice, int track, Span description)
{
    mp4_describe(&splice->tracks[track], &g_array_index(splice->file->tracks, Mp4Track, track),
                 description);
}

static bool put_bytes(Mp4Splice *splice, const uint8_t *data, size_t size, GError **error)
{
    splice->written += size;
    return fwrite(data, 1, size, splice->output) == size || fail_errno(error, CANNOT_WRITE);
}

static bool skip_to(Mp4Splice *splice, uint64_t offset, GError **error)
{
    splice->written = offset;
    return fseeko(splice->output, (off_t)offset, SEEK_SET) == 0 || fail_errno(error, CANNOT_WRITE);
}

static bool put_earlier(Mp4Splice *splice, uint64_t offset, const GByteArray *bytes, GError **error)
{
    const uint64_t end = splice->written;
    return skip_to(splice, offset, error) && put_bytes(splice, bytes->data, bytes->len, error) &&
           skip_to(splice, end, error);
}

/* Its header has 16 bytes of room: a long size, or an empty box and a short size. */
static bool close_mdat(Mp4Splice *splice, GError **error)
{
    const uint64_t size = splice->written - splice->mdat;
    g_autoptr(GByteArray) header = g_byte_array_new();
    if (size > UINT32_MAX) {
        set_number(header, box_begin(header, "mdat"), 1, 4);
        put_number(header, size, 8);
    } else {
        box_end(header, box_begin(header, "free"));
        set_number(header, box_begin(header, "mdat"), size - 8, 4);
    }
    return put_earlier(splice, splice->mdat, header, error);
}

static bool copy_to(Mp4Splice *splice, uint64_t offset, GError **error)
{
    const Move move = {splice->read, splice->written, offset - splice->read};
    if (move.size)
        g_array_append_val(splice->moves, move);
    splice->read += move.size;
    splice->written += move.size;
    return mp4_file_copy(splice->file, move.from, offset, splice->output, error);
}

static bool pass_gap(Mp4Splice *splice, GError **error)
{
    const Gap *gap = &g_array_index(splice->gaps, Gap, splice->next_gap++);
    if (!copy_to(splice, gap->offset, error))
        return false;
    splice->read += gap->size;
    switch (gap->kind) {
    case GAP_MDAT_END:
        return close_mdat(splice, error);
    case GAP_MDAT_HEADER:
        splice->mdat = splice->written;
        return skip_to(splice, splice->written + 16, error);
    case GAP_INDEX:
        splice->index = splice->written;
        return skip_to(splice, splice->written + splice->index_room, error);
    default:
        return true;
    }
}

bool mp4_splice_add(Mp4Splice *splice, int track, const Sample *sample, const uint8_t *data,
                    uint64_t position, GError **error)
{
    /* Only where old samples were can new ones go without parting something else. */
    guint target = splice->first_samples;
    for (guint i = splice->next_gap; i <= splice->last_samples; i++) {
        const Gap *gap = &g_array_index(splice->gaps, Gap, i);
        if (gap->offset > position)
            break;
        target = gap->kind == GAP_SAMPLES ? i : target;
    }
    while (splice->next_gap <= target)
        if (!pass_gap(splice, error))
            return false;

    NewTrack *new = &splice->tracks[track];
    Chunk *last =
        new->chunks->len ? &g_array_index(new->chunks, Chunk, new->chunks->len - 1) : NULL;
    if (last && last->offset + last->size == splice->written &&
        last->description == new->n_descriptions && last->samples < SAMPLES_PER_CHUNK) {
        last->size += sample->size;
        last->samples++;
    } else {
        const Chunk chunk = {splice->written, sample->size, 1, new->n_descriptions};
        g_array_append_val(new->chunks, chunk);
    }
    g_array_append_vals(new->samples, sample, 1);
    return put_bytes(splice, data, sample->size, error);
}

static bool put_index(Mp4Splice *splice, const char *tag, Report *report, GError **error)
{
    g_autoptr(GByteArray) index =
        mp4_index_write(splice->file, splice->tracks, splice->moves, tag, report);
    if (splice->index_room) {
        /* The room is ample, save for a track that changes its size hundreds of times. */
        const bool fits = index->len + 8 <= splice->index_room;
        g_autoptr(GByteArray) front = fits ? g_steal_pointer(&index) : g_byte_array_new();
        const size_t padding = box_begin(front, "free");
        set_number(front, padding, splice->index_room - padding, 4);
        if (!put_earlier(splice, splice->index, front, error))
            return false;
    }
    return !index || put_bytes(splice, index->data, index->len, error);
}

bool mp4_splice_finish(Mp4Splice *splice, const char *tag, Report *report, GError **error)
{
    while (splice->next_gap < splice->gaps->len)
        if (!pass_gap(splice, error))
            return false;
    /* GPS blocks may lie after the index, whose size does not depend on where they go. So it is
     * written once to be measured, and what follows is then given its place. */
    const Move rest = {splice->read, splice->written, splice->file->size - splice->read};
    g_array_append_val(splice->moves, rest);
    if (!splice->index_room) {
        g_autoptr(Report) unused = report_new("", "");
        g_autoptr(GByteArray) trial =
            mp4_index_write(splice->file, splice->tracks, splice->moves, tag, unused);
        g_array_index(splice->moves, Move, splice->moves->len - 1).to += trial->len;
    }
    return put_index(splice, tag, report, error) &&
           mp4_file_copy(splice->file, rest.from, splice->file->size, splice->output, error);
}
