/* Every box that is not named here is copied as it is, edit lists among them: the new samples have
 * the old ones' times, so those stay true. */
#include "container/mp4/index.h"

#include "container/mp4/table.h"

#include <string.h>

#define SAMPLE_TABLES "stts ctts stss stsz stz2 stsc stco co64 sdtp stps sbgp subs cslg stsh padb"

typedef struct {
    GByteArray *out;
    const Mp4File *file;
    const GArray *moves;
    Report *report;
    uint32_t movie_timescale;
    uint64_t movie_duration;

    /* The track being written. */
    const Mp4Track *old;
    const NewTrack *replacement; /* NULL if it keeps its samples */
    GArray *steps;               /* the new samples' steps in decoding time */
    uint64_t decoded, shown;     /* when its media ends */
    uint64_t duration;           /* on the movie's clock */
} Index;

/* Where a byte of the input is now, or 0 if it is gone. */
static uint64_t find_moved(const GArray *moves, uint64_t offset)
{
    const Move *first = (const Move *)moves->data;
    for (guint count = moves->len; count;) {
        const Move *middle = first + count / 2;
        if (offset < middle->from) {
            count /= 2;
        } else if (offset - middle->from < middle->size) {
            return middle->to + offset - middle->from;
        } else {
            first = middle + 1;
            count -= count / 2 + 1;
        }
    }
    return 0;
}

static void put_chunks(const Index *index, const GArray *chunks)
{
    const Chunk *chunk = (const Chunk *)chunks->data;
    g_autofree uint64_t *offsets = g_new(uint64_t, chunks->len);
    bool wide = false;
    Table table = table_begin(index->out, "stsc", 0);
    for (guint i = 0; i < chunks->len; i++) {
        offsets[i] =
            index->replacement ? chunk[i].offset : find_moved(index->moves, chunk[i].offset);
        wide |= offsets[i] > UINT32_MAX;
        if (i && chunk[i].samples == chunk[i - 1].samples &&
            chunk[i].description == chunk[i - 1].description)
            continue;
        table_add(&table, i + 1, 4);
        put_number(index->out, (uint64_t)chunk[i].samples << 32 | chunk[i].description, 8);
    }
    table_end(&table);

    table = table_begin(index->out, wide ? "co64" : "stco", 0);
    for (guint i = 0; i < chunks->len; i++)
        table_add(&table, offsets[i], wide ? 8 : 4);
    table_end(&table);
}

static void put_new_samples(const Index *index)
{
    GByteArray *out = index->out;
    const Sample *samples = (const Sample *)index->replacement->samples->data;
    const uint32_t *steps = (const uint32_t *)index->steps->data;
    const guint count = index->replacement->samples->len;

    Table table = table_begin(out, "stsd", 0);
    put_span(out, span_of_array(index->replacement->descriptions));
    table.count = index->replacement->n_descriptions;
    table_end(&table);

    table = table_begin(out, "stts", 0);
    for (guint i = 0; i < count; i++)
        table_add_run(&table, 1, steps[i]);
    table_end(&table);

    /* Version 1 allows negative offsets, where we reorder further than the camera did. */
    table = table_begin(out, "ctts", 0);
    bool needed = false;
    uint64_t dts = 0;
    for (guint i = 0; i < count; dts += steps[i++]) {
        const int32_t offset = (int32_t)((uint64_t)samples[i].pts - dts);
        table_add_run(&table, 1, offset);
        needed |= offset != 0;
        out->data[table.start + 8] |= offset < 0;
    }
    table_end(&table);
    if (!needed)
        g_byte_array_set_size(out, table.start);

    table = table_begin(out, "stss", 0);
    for (guint i = 0; i < count; i++)
        if (samples[i].key)
            table_add(&table, i + 1, 4);
    table_end(&table);

    const size_t start = box_begin(out, "stsz");
    put_number(out, 0, 8);
    put_number(out, count, 4);
    for (guint i = 0; i < count; i++)
        put_number(out, samples[i].size, 4);
    box_end(out, start);
}

/* For a track that the file's end cut short. Tables that are mere hints are left out. */
static void put_shortened(const Index *index, const Box *box)
{
    uint64_t left = index->old->samples;
    if (box_is(box->type, "stsz")) {
        const size_t start = box_begin(index->out, "stsz");
        put_number(index->out, span_number(box->body, 0, 8), 8);
        put_number(index->out, left, 4);
        const Span sizes = box_entries(box->body, 8, 4);
        put_span(index->out, (Span){sizes.data, MIN(sizes.size, 4 * left)});
        box_end(index->out, start);
    } else if (box_is(box->type, "stts ctts stss")) {
        const int size = box_is(box->type, "stss") ? 4 : 8;
        const Span entries = box_entries(box->body, 4, size);
        Table table = table_begin(index->out, box->type, span_number(box->body, 0, 1));
        for (size_t at = 0; at < entries.size && left; at += size) {
            const uint64_t number = span_number(entries, at, 4);
            if (size == 8) {
                table_add_run(&table, MIN(number, left), span_number(entries, at + 4, 4));
                left -= MIN(number, left);
            } else if (number <= left) {
                table_add(&table, number, 4);
            }
        }
        table_end(&table);
    }
}

static void put_sample_tables(const Index *index)
{
    if (index->replacement)
        put_new_samples(index);
    Span rest = index->old->stbl;
    for (Box box; box_next(&rest, &box);) {
        if (box_is(box.type, "stsc stco co64") ||
            (index->replacement && box_is(box.type, SAMPLE_TABLES " stsd sgpd")))
            continue;
        if (index->old->cut_off && box_is(box.type, SAMPLE_TABLES))
            put_shortened(index, &box);
        else
            put_span(index->out, box.whole);
    }
    put_chunks(index, index->replacement ? index->replacement->chunks : index->old->chunks);
}

static int compare_times(const void *a, const void *b)
{
    const int64_t first = ((const Sample *)a)->pts, second = ((const Sample *)b)->pts;
    return (first > second) - (first < second);
}

/* The camera's decoding times serve again, unless some of its frames did not decode. */
static void measure_track(Index *index)
{
    const GArray *samples = index->replacement ? index->replacement->samples : NULL;
    const Span runs = box_entries(box_find(index->old->stbl, "stts"), 4, 8);
    const bool alike = samples && samples->len == index->old->samples;
    g_array_set_size(index->steps, 0);
    index->decoded = index->shown = 0;
    for (uint64_t at = 0, left = index->old->samples; at < runs.size; at += 8) {
        const uint64_t length = MIN(span_number(runs, at, 4), left);
        const uint32_t step = span_number(runs, at + 4, 4);
        for (uint64_t i = 0; alike && i < length; i++)
            g_array_append_val(index->steps, step);
        index->decoded += length * step;
        left -= length;
    }
    index->shown = index->decoded;
    if (!samples || !samples->len)
        return;

    g_autoptr(GArray) sorted = g_array_copy((GArray *)samples);
    g_array_sort(sorted, compare_times);
    const Sample *sample = (const Sample *)sorted->data, *last = sample + sorted->len - 1;
    index->shown = (uint64_t)MAX(last->pts, 0) + last->duration;
    if (index->steps->len == samples->len)
        return;
    g_array_set_size(index->steps, 0);
    for (index->decoded = 0; sample <= last; sample++) {
        const uint32_t step =
            sample < last ? (uint64_t)sample[1].pts - sample->pts : sample->duration;
        g_array_append_val(index->steps, step);
        index->decoded += step;
    }
}

static uint64_t on_movie_clock(const Index *index, uint64_t time)
{
    const uint64_t scale = MAX(index->old->timescale, 1);
    return time / scale * index->movie_timescale +
           (time % scale * index->movie_timescale + scale - 1) / scale;
}

/* Sets the duration in a copy of a header box. In version 0 it lies at `at`. */
static void set_duration(GByteArray *out, size_t start, const Box *box, size_t at, uint64_t value)
{
    const bool wide = span_number(box->body, 0, 1);
    at += wide ? 8 : 0;
    if (at + (wide ? 8 : 4) <= box->body.size)
        set_number(out, start + (box->whole.size - box->body.size) + at, value, wide ? 8 : 4);
}

/* Ends each edit where the media ends, and returns their sum. With `out`, writes them too. */
static uint64_t shorten_edits(const Index *index, Span elst, GByteArray *out)
{
    const bool wide = span_number(elst, 0, 1);
    const int width = wide ? 8 : 4;
    const Span edits = box_entries(elst, 4, 2 * width + 4);
    Table table = out ? table_begin(out, "elst", wide) : (Table){0};
    uint64_t sum = 0;
    for (size_t at = 0; at < edits.size; at += 2 * width + 4) {
        uint64_t length = span_number(edits, at, width);
        const uint64_t from = span_number(edits, at + width, width);
        if (!(from >> (8 * width - 1))) /* not a pause */
            length = MIN(length, on_movie_clock(index, index->shown - MIN(from, index->shown)));
        sum += length;
        if (out && length) {
            table_add(&table, length, width);
            put_span(out, (Span){edits.data + at + width, width + 4});
        }
    }
    if (out)
        table_end(&table);
    return edits.size ? sum : on_movie_clock(index, index->shown);
}

static void put_track_boxes(const Index *index, Span parent, const char *containers)
{
    const bool shortened = index->old->cut_off;
    for (Box box; box_next(&parent, &box);) {
        const size_t start = index->out->len;
        if (containers && box_is(box.type, containers)) {
            box_begin(index->out, box.type);
            put_track_boxes(index, box.body, box_is(box.type, "mdia") ? "minf" : NULL);
            box_end(index->out, start);
        } else if (box.body.data == index->old->stbl.data) {
            box_begin(index->out, "stbl");
            put_sample_tables(index);
            box_end(index->out, start);
        } else if (shortened && box_is(box.type, "elst")) {
            shorten_edits(index, box.body, index->out);
        } else {
            put_span(index->out, box.whole);
            if (box_is(box.type, "mdhd") && (shortened || index->replacement))
                set_duration(index->out, start, &box, 16, index->decoded);
            if (box_is(box.type, "tkhd") && shortened)
                set_duration(index->out, start, &box, 20, index->duration);
        }
    }
    put_span(index->out, parent);
}

static void put_track(Index *index, const Mp4Track *old, const NewTrack *new)
{
    index->old = old;
    index->replacement = new->samples ? new : NULL;
    measure_track(index);
    index->duration = shorten_edits(index, box_find(old->trak, "edts/elst"), NULL);
    index->movie_duration = MAX(index->movie_duration, index->duration);

    const size_t start = box_begin(index->out, "trak");
    put_track_boxes(index, old->trak, "mdia edts");
    box_end(index->out, start);
}

/* Novatek's list of the GPS blocks among the media. The blocks themselves are never parsed. */
static void put_gps_index(const Index *index, Span body)
{
    const Span entries = box_entries(body, 4, 8);
    bool damaged = !entries.data || entries.size / 8 != span_number(body, 4, 4);
    const size_t start = box_begin(index->out, "gps ");
    put_number(index->out, span_number(body, 0, 4) << 32, 8);
    Table table = {index->out, start, 0};
    for (size_t at = 0; at < entries.size; at += 8) {
        const uint64_t offset = span_number(entries, at, 4), size = span_number(entries, at + 4, 4);
        const uint64_t moved = offset ? find_moved(index->moves, offset) : 0; /* 0: no fix */
        if (moved > UINT32_MAX)
            report_warn(index->report, "GPS blocks past 4 GB are kept, but their index cannot "
                                       "list them; a higher --crf makes the file smaller");
        else if (offset && !moved)
            damaged |= !index->file->cut_off || offset < index->file->size;
        else
            table_add(&table, moved << 32 | size, 8);
    }
    table_end(&table);
    if (damaged)
        report_warn(index->report, "its GPS index is damaged; the GPS blocks are all kept, but "
                                   "entries that point at none are left out");
}

/* Our tag goes after the boxes that are there, and before QuickTime's terminator. */
static void put_user_data(GByteArray *out, Span old, const char *tag)
{
    const size_t start = box_begin(out, "udta");
    for (Box box; box_next(&old, &box);)
        put_span(out, box.whole);
    const size_t text = box_begin(out, "\251enc");
    put_number(out, strlen(tag), 2);
    put_number(out, 0x55c4, 2); /* no language, so UTF-8 */
    put_span(out, span_of_text(tag));
    box_end(out, text);
    put_span(out, old);
    box_end(out, start);
}

static bool holds_only_boxes(Span span)
{
    for (Box box; box_next(&span, &box);)
        continue;
    return span.size <= 4;
}

GByteArray *mp4_index_write(const Mp4File *file, const NewTrack *tracks, const GArray *moves,
                            const char *tag, Report *report)
{
    const Span mvhd = box_find(file->moov, "mvhd");
    g_autoptr(GArray) steps = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    Index index = {.out = g_byte_array_new(),
                   .file = file,
                   .moves = moves,
                   .report = report,
                   .movie_timescale = box_after_dates(mvhd),
                   .steps = steps};
    box_begin(index.out, "moov");
    Box header = {0};
    size_t header_start = 0;
    guint n_tracks = 0;
    Span rest = file->moov;
    for (Box box; box_next(&rest, &box);) {
        if (box.body.data == mvhd.data) {
            header = box;
            header_start = index.out->len;
        }
        if (box_is(box.type, "trak")) {
            put_track(&index, &g_array_index(file->tracks, Mp4Track, n_tracks), &tracks[n_tracks]);
            n_tracks++;
        } else if (box_is(box.type, "gps ")) {
            put_gps_index(&index, box.body);
        } else if (box_is(box.type, "udta") && tag && holds_only_boxes(box.body)) {
            put_user_data(index.out, box.body, g_steal_pointer(&tag));
        } else {
            put_span(index.out, box.whole);
        }
    }
    if (tag)
        put_user_data(index.out, (Span){0}, tag);
    put_span(index.out, rest);
    if (file->cut_off)
        set_duration(index.out, header_start, &header, 16, index.movie_duration);
    box_end(index.out, 0);
    return index.out;
}
