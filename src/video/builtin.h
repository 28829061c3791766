/* The ONNX files of data/models, compiled in. */
#pragma once

#include <stdint.h>

typedef struct {
    const char *name;
    const uint8_t *start, *end;
} BuiltinFile;

/* By DerainNetwork, then for video and for single pictures. */
extern const BuiltinFile builtin_files[2][2];
