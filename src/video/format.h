/* Where each pixel format keeps its samples. */
#pragma once

#include "derain.h"

typedef struct {
    uint8_t plane;
    uint8_t offset; /* bytes before the row's first sample */
    uint8_t step;   /* bytes from one sample to the next */
} FormatComponent;

typedef struct {
    const char *name;
    int n_components;
    FormatComponent components[3];      /* Y, U and V, or R, G and B */
    int chroma_shift_x, chroma_shift_y; /* log2 of the subsampling */
    int low_bits; /* in a 16-bit sample, the bits below its top 8; 0 for 8-bit samples */
    bool rgb;
} Format;

const Format *format_get(DerainFormat format);
int format_n_planes(const Format *format);
int format_row_bytes(const Format *format, int plane, int width);
int format_rows(const Format *format, int plane, int height);
