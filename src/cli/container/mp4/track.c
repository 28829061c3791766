#include "container/mp4/track.h"

/* Fills in the chunk's size, keeping the samples that end within `room`. */
static void measure(Chunk *chunk, uint64_t first_sample, Span stsz, uint64_t room)
{
    const uint64_t fixed_size = span_number(stsz, 4, 4);
    if (fixed_size) {
        chunk->samples = MIN(chunk->samples, room / fixed_size);
        chunk->size = chunk->samples * fixed_size;
        return;
    }
    for (uint32_t i = 0; i < chunk->samples; i++) {
        const uint64_t size = span_number(stsz, 12 + 4 * (first_sample + i), 4);
        if (chunk->size + size > room) {
            chunk->samples = i;
            return;
        }
        chunk->size += size;
    }
}

bool mp4_track_read(Mp4Track *track, Span trak, uint64_t file_size)
{
    const Span mdhd = box_find(trak, "mdia/mdhd"), stbl = box_find(trak, "mdia/minf/stbl");
    const Span tkhd = box_find(trak, "tkhd");
    *track = (Mp4Track){.trak = trak,
                        .id = box_after_dates(tkhd),
                        .stbl = stbl,
                        .timescale = box_after_dates(mdhd),
                        .chunks = g_array_new(FALSE, FALSE, sizeof(Chunk))};
    const Span stsz = box_find(stbl, "stsz"), co64 = box_find(stbl, "co64");
    const int width = co64.data ? 8 : 4;
    const Span offsets = box_entries(co64.data ? co64 : box_find(stbl, "stco"), 4, width);
    const Span runs = box_entries(box_find(stbl, "stsc"), 4, 12);
    if (stsz.size < 12 || !offsets.data || !runs.data)
        return !offsets.size; /* an empty track is no trouble */
    const uint64_t listed =
        span_number(stsz, 4, 4) ? span_number(stsz, 8, 4) : box_entries(stsz, 8, 4).size / 4;

    for (size_t i = 0, run = 0; i < offsets.size / width && !track->cut_off; i++) {
        while (run + 12 < runs.size && span_number(runs, run + 12, 4) <= i + 1)
            run += 12;
        const uint32_t wanted = MIN(span_number(runs, run + 4, 4), listed - track->samples);
        Chunk chunk = {.offset = span_number(offsets, i * width, width),
                       .samples = wanted,
                       .description = span_number(runs, run + 8, 4)};
        if (chunk.offset > file_size)
            chunk.samples = 0;
        measure(&chunk, track->samples, stsz, file_size - chunk.offset);
        track->cut_off = chunk.samples < wanted;
        track->samples += chunk.samples;
        if (chunk.samples)
            g_array_append_val(track->chunks, chunk);
    }
    return true;
}

Box mp4_track_description(const Mp4Track *track)
{
    Span descriptions = span_from(box_find(track->stbl, "stsd"), 8);
    Box first = {0};
    box_next(&descriptions, &first);
    return first;
}
