#include "container/mp4/description.h"

#define CODEC_BOXES "avcC hvcC lhvC av1C vpcC esds glbl d263 btrt"
#define DOLBY_VISION_BOXES "dvcC dvvC dvwC"

void mp4_describe(NewTrack *track, const Mp4Track *old, Span description)
{
    const Box before = mp4_track_description(old);
    Box after;
    if (!box_next(&description, &after) || after.body.size < VISUAL_ENTRY_SIZE)
        return;
    const bool same = before.body.size >= VISUAL_ENTRY_SIZE && box_is(before.type, after.type) &&
                      span_number(before.body, 24, 4) == span_number(after.body, 24, 4);

    GByteArray *out = track->descriptions;
    const size_t start = box_begin(out, after.type);
    put_span(out, (Span){same ? before.body.data : after.body.data, VISUAL_ENTRY_SIZE});
    Box box;
    for (Span rest = span_from(after.body, VISUAL_ENTRY_SIZE); box_next(&rest, &box);)
        if (box_is(box.type, CODEC_BOXES) && !box_is(box.type, "btrt"))
            put_span(out, box.whole);
    const bool hevc = box_is(after.type, "hvc1 hev1");
    for (Span rest = span_from(before.body, VISUAL_ENTRY_SIZE); box_next(&rest, &box);)
        if (!box_is(box.type, CODEC_BOXES) && (hevc || !box_is(box.type, DOLBY_VISION_BOXES)) &&
            (!track->n_descriptions || !box_is(box.type, "clap")))
            put_span(out, box.whole);
    box_end(out, start);
    track->n_descriptions++;
}
