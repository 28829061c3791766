#include "container/avi.h"

#include "span.h"

#include <libavutil/avutil.h>
#include <libavutil/intreadwrite.h>
#include <unistd.h>

#define READ_BY_LIBAV "avih strh strf strn indx vprp idx1 IDIT ISMP JUNK"
#define MAX_CHUNKS 10000

static void walk(const Job *job, int64_t at, int64_t end, int depth, int *budget)
{
    uint8_t header[12] = {0};
    while (end - at >= 8 && --*budget > 0 &&
           pread(fileno(job->input), header, sizeof header, at) >= 8) {
        const char *type = (const char *)header, *list = type + 8;
        const int64_t next = at + 8 + AV_RL32(header + 4);
        if (depth == 0 && !box_is(type, "RIFF")) {
            report_lost(job->report, "%" PRId64 " bytes after the AVI's end", end - at);
            return;
        }
        if (!box_is(type, "RIFF LIST " READ_BY_LIBAV))
            report_lost(job->report, "the camera's '%s' chunk", av_fourcc2str(AV_RL32(header)));
        else if (box_is(type, "RIFF LIST") && depth < 3 && !box_is(list, "movi INFO odml"))
            walk(job, at + 12, MIN(next, end), depth + 1, budget);
        at = next + next % 2;
    }
}

void avi_name_unread_chunks(const Job *job)
{
    int budget = MAX_CHUNKS;
    walk(job, 0, job->input_size, 0, &budget);
}
