#include "video/codecs.h"

#include "container/writer.h"

#include <libavutil/avstring.h>

#define X26X_PRESETS "ultrafast,superfast,veryfast,faster,fast,medium,slow,slower,veryslow,placebo"

static const Codec codecs[] = {
    {"h264", "libx264", 18, 51, "preset", "veryfast", X26X_PRESETS, "forced-idr=1"},
    {"hevc", "libx265", 18, 51, "preset", "veryfast", X26X_PRESETS, "forced-idr=1"},
    {"av1", "libsvtav1", 18, 63, "preset", "9", "0,1,2,3,4,5,6,7,8,9,10,11,12,13", ""},
    {"vp9", "libvpx-vp9", 18, 63, "cpu-used", "5", "0,1,2,3,4,5", "b=0,row-mt=1,g=250"},
    {"vp8", "libvpx", 6, 63, "cpu-used", "4", "0,1,2,3,4,5", "b=200M,auto-alt-ref=0"},
    {"mjpeg", "mjpeg", 2, 31, NULL, NULL, NULL, ""},
    {"mpeg4", "mpeg4", 2, 31, NULL, NULL, NULL, ""},
    {"mpeg2video", "mpeg2video", 2, 31, NULL, NULL, NULL, ""},
    {"prores", "prores_ks", 0, 0, NULL, NULL, NULL, ""},
    {"dvvideo", "dvvideo", 0, 0, NULL, NULL, NULL, ""},
    {"ffv1", "ffv1", 0, 0, NULL, NULL, NULL, "level=3"},
    {"huffyuv", "huffyuv", 0, 0, NULL, NULL, NULL, ""},
    {"ffvhuff", "ffvhuff", 0, 0, NULL, NULL, NULL, ""},
    {"utvideo", "utvideo", 0, 0, NULL, NULL, NULL, ""},
    {"png", "png", 0, 0, NULL, NULL, NULL, ""},
    {"rawvideo", "rawvideo", 0, 0, NULL, NULL, NULL, ""},
};

static const Codec y4m = {"Y4M", "wrapped_avframe", 0, 0, NULL, NULL, NULL, ""};

static const Codec *find(const char *name)
{
    name = !strcmp(name, "h265") ? "hevc" : name;
    for (size_t i = 0; i < G_N_ELEMENTS(codecs); i++)
        if (!strcmp(name, codecs[i].name) || !strcmp(name, codecs[i].encoder))
            return avcodec_find_encoder_by_name(codecs[i].encoder) ? &codecs[i] : NULL;
    return NULL;
}

const Codec *codec_by_name(const char *name, GError **error)
{
    const Codec *codec = find(name);
    if (!codec) {
        g_autoptr(GString) list = g_string_new(NULL);
        for (size_t i = 0; i < G_N_ELEMENTS(codecs); i++)
            if (find(codecs[i].name))
                g_string_append_printf(list, "%s, ", codecs[i].name);
        fail(error, "--codec is one of %snot '%s'", list->str, name);
    }
    return codec;
}

static const Codec *find_held(const char *name, const AVOutputFormat *container)
{
    const Codec *codec = find(name);
    return codec && container_holds_video(container,
                                          avcodec_find_encoder_by_name(codec->encoder)->id)
               ? codec
               : NULL;
}

const Codec *codec_choose(enum AVCodecID input, const AVOutputFormat *container,
                          const Options *options, GError **error)
{
    const char *const wishes[] = {avcodec_get_name(input), "h264", "vp9",
                                  avcodec_get_name(container->video_codec)};
    const Codec *codec = NULL;
    if (options->codec)
        codec = find_held(options->codec, container);
    else if (container->video_codec == AV_CODEC_ID_WRAPPED_AVFRAME)
        codec = &y4m;
    for (size_t i = 0; !codec && !options->codec && i < G_N_ELEMENTS(wishes); i++)
        codec = find_held(wishes[i], container);
    if (!codec) {
        fail(error, "%s cannot hold %s video", container->long_name,
             options->codec ? options->codec : "any encoder's");
        return NULL;
    }
    return codec_check_options(codec, options, error) ? codec : NULL;
}

bool codec_check_options(const Codec *codec, const Options *options, GError **error)
{
    if (options->crf >= 0 && !codec->max_crf)
        return fail(error, "%s takes no --crf", codec->name);
    if (options->crf > codec->max_crf)
        return fail(error, "--crf is at most %d for %s", codec->max_crf, codec->name);
    if (options->preset && !codec->presets)
        return fail(error, "%s takes no --preset", codec->name);
    if (options->preset &&
        (strchr(options->preset, ',') || !av_match_name(options->preset, codec->presets)))
        return fail(error, "--preset for %s is one of %s, not '%s'", codec->name, codec->presets,
                    options->preset);
    return true;
}

AVCodecContext *codec_new_context(const Codec *codec, const Options *options)
{
    AVCodecContext *context =
        libav_need(avcodec_alloc_context3(avcodec_find_encoder_by_name(codec->encoder)));
    context->thread_count = options->settings.n_threads;

    AVDictionary *settings = NULL;
    av_dict_parse_string(&settings, codec->settings, "=", ",", 0);
    if (codec->preset)
        av_dict_set(&settings, codec->preset_option,
                    options->preset ? options->preset : codec->preset, 0);
    av_opt_set_dict2(context, &settings, AV_OPT_SEARCH_CHILDREN);
    av_dict_free(&settings);

    /* The older encoders have a fixed quantiser in place of a rate factor. */
    const double crf = options->crf >= 0 ? options->crf : codec->crf;
    if (codec->max_crf && av_opt_set_double(context, "crf", crf, AV_OPT_SEARCH_CHILDREN) < 0) {
        context->flags |= AV_CODEC_FLAG_QSCALE;
        context->global_quality = (int)(MAX(crf, 1) * FF_QP2LAMBDA);
        context->qmin = 1;
    }
    return context;
}
