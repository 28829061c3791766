#include "video/builtin.h"

#include "video/builtin_files.h"

#define EMBED(symbol, file)                                                                        \
    __asm__(".pushsection .rodata\n" #symbol "_start: .incbin \"" MODELS_FOLDER "/" file           \
            "\"\n" #symbol "_end: .popsection");                                                   \
    extern const uint8_t symbol##_start[] __attribute__((visibility("hidden")));                   \
    extern const uint8_t symbol##_end[] __attribute__((visibility("hidden")))

EMBED(light, "light.onnx");
EMBED(light_still, "light-still.onnx");
EMBED(full, "full.onnx");
EMBED(full_still, "full-still.onnx");

const BuiltinFile builtin_files[2][2] = {
    {{"light.onnx", light_start, light_end},
     {"light-still.onnx", light_still_start, light_still_end}},
    {{"full.onnx", full_start, full_end}, {"full-still.onnx", full_still_start, full_still_end}},
};
