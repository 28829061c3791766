/* The outline of an MP4 or MOV file: its top boxes, its index, and what follows them. */
#pragma once

#include "container/mp4/track.h"
#include "report.h"

#include <stdio.h>

#define MP4_MAX_INDEX_SIZE (128 << 20)

typedef struct {
    char type[5];
    uint64_t offset, body, end;
} TopBox;

typedef struct {
    int fd;
    uint64_t size;
    GArray *boxes;    /* of TopBox */
    uint64_t trailer; /* where the bytes that are no box begin */
    TopBox moov_box;
    Span moov;      /* its body */
    GArray *tracks; /* of Mp4Track */
    bool plain;     /* unfragmented, and every chunk lies on its own in an mdat: fit to splice */
    bool cut_off;
} Mp4File;

Mp4File *mp4_file_read(int fd, uint64_t size, GError **error);
void mp4_file_free(Mp4File *file);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Mp4File, mp4_file_free)

bool mp4_file_copy(const Mp4File *file, uint64_t from, uint64_t to, FILE *output, GError **error);

/* For an output that libav made: appends the makers' own boxes and the trailer, or names them as
 * lost if `output` is NULL. Names what the index holds that libav does not read. */
bool mp4_file_carry_extras(const Mp4File *file, FILE *output, Report *report, GError **error);
