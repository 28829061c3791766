#include "video/track.h"

#include "video/blend.h"
#include "video/restraint.h"
#include "video/still.h"
#include "video/stopwatch.h"

/* A stream at 5 frames a second, played at 60, repeats each 11 times. After more, nothing falls. */
#define MOST_REPEATS 11

void track_init(Track *track, Layout layout)
{
    *track = (Track){0};
    picture_store_init(&track->store, layout);
}

void track_clear(Track *track)
{
    track_forget(track);
    alignment_clear(&track->alignment);
    network_free(track->network);
    picture_store_clear(&track->store);
}

bool track_prepare(Track *track, const DerainSettings *settings, GError **error)
{
    DerainModel *model =
        settings->model ? settings->model : model_builtin(settings->network, false);
    return network_prepare(&track->network, model, settings, &track->store.layout, error);
}

void track_forget(Track *track)
{
    history_forget(&track->history);
    track->alignment.usual_mismatch = 0;
}

/* The second field follows the first. */
static bool speaks_for_weather(const Track *track)
{
    return track->store.layout.field == 0;
}

/* Returns a reference to the input. */
static Picture *pass_through(const TrackJob *job, const Network *network)
{
    Stopwatch watch = stopwatch_start();
    Picture *same = output_write(&job->output, NULL, network);
    job->report->times.copies += stopwatch_lap(&watch);
    return same;
}

static Picture *apply(const TrackJob *job, BandFilter filter, const Network *network)
{
    Stopwatch watch = stopwatch_start();
    Picture *clean = output_write(&job->output, &filter, network);
    job->report->times.blend += stopwatch_lap(&watch);
    return clean;
}

/* Returns whether it wrote the frame. */
static bool filter_still(const TrackJob *job, Network *network)
{
    bool in_time = still_filter(&job->output, network, job->budget, &job->report->times);
    job->report->out_of_time |= !in_time;
    return in_time;
}

static bool filter_photo(const Track *track, const TrackJob *job)
{
    const DerainSettings *settings = job->output.settings;
    Network *network = NULL;
    if (!network_prepare(&network, model_builtin(settings->network, true), settings,
                         &track->store.layout, NULL))
        return false;
    bool written = filter_still(job, network);
    network_free(network);
    return written;
}

/* Returns whether a model of single pictures was called for, and wrote the frame. */
static bool filter_without_references(const Track *track, const TrackJob *job)
{
    if (track->network->model->input != MODEL_VIDEO)
        return filter_still(job, track->network);
    return job->alone && filter_photo(track, job);
}

static bool align(Track *track, const TrackJob *job)
{
    const History *history = &track->history;
    Picture *input = job->output.input;
    bool ahead = job->next && !history_is_repeat(history, input, job->next);
    Picture *second = ahead ? job->next : history->earlier_input;
    Reference candidates[2] = {
        {.picture = history->output, .unfiltered = history->input},
        {.picture = second, .unfiltered = second},
    };
    return alignment_begin(&track->alignment, input, candidates,
                           ahead ? FEATURES_BOTH_SIDES : FEATURES_PAST, track->network->scale,
                           job->output.settings->n_threads);
}

/* Goes only as far as the weather calls for. Returns whether a video model has run. */
static bool analyse(Track *track, const TrackJob *job)
{
    const DerainSettings *settings = job->output.settings;
    Weather *weather = job->weather;
    Alignment *alignment = &track->alignment;
    Network *network = track->network;
    Stopwatch watch = stopwatch_start();

    bool aligned = align(track, job);
    /* Against one reference, everything that moves looks like rain. */
    bool telling = aligned && alignment->sides != FEATURES_SINGLE && speaks_for_weather(track);
    bool video = aligned && network->model->input == MODEL_VIDEO;
    bool run = video && (weather_is_awake(weather) || network->attention_plan);
    if (telling && !run) {
        Spikes spikes = evidence_of_spikes(alignment, settings->n_threads);
        if (video)
            run = weather_suspects(weather, spikes);
        else
            weather_guess(weather, spikes);
    }
    if (run) {
        alignment_feed(alignment, network, settings->n_threads);
        job->report->times.alignment += stopwatch_lap(&watch);
        bool in_time = network_run(network, job->budget);
        job->report->times.network += stopwatch_lap(&watch);
        job->report->out_of_time |= !in_time;
        if (!in_time)
            return false;
        restrain(network, alignment, settings->n_threads);
    }
    if (telling && video)
        weather_observe(weather, run ? evidence_of_removal(alignment, network, settings->n_threads)
                                     : (Removal){0});
    job->report->times.alignment += stopwatch_lap(&watch);
    return run;
}

static void filter_new_picture(Track *track, const TrackJob *job)
{
    Picture *input = job->output.input, *clean = NULL;
    Network *network = track->network;
    bool ran = analyse(track, job);

    Blend blend = {input, network, &track->alignment};
    /* A single reference may be the next frame, whose rain must not become its own past. */
    bool remember = track->alignment.sides != FEATURES_SINGLE;
    if (ran && weather_is_awake(job->weather))
        clean = apply(job, (BandFilter){blend_band, &blend, remember}, network);
    else if (!filter_without_references(track, job))
        clean = pass_through(job, ran ? network : NULL);

    /* A guess from one picture is no reference: its faults would be handed on. */
    history_add(&track->history, input, clean ? clean : input);
    picture_replace(&clean, NULL);
}

static void filter_repeat(Track *track, const TrackJob *job)
{
    History *history = &track->history;
    if (history->n_repeats < MOST_REPEATS)
        history->n_repeats++;
    else if (speaks_for_weather(track))
        weather_observe(job->weather, (Removal){0});
    if (track->network->model->input != MODEL_VIDEO && filter_still(job, track->network))
        return;
    const Network *network = track->network->has_run ? track->network : NULL;
    Picture *clean = NULL;
    Repeat repeat = {history, job->output.input};
    if (history->output != history->input)
        clean = apply(job, (BandFilter){history_repeat_band, &repeat, false}, network);
    else
        clean = pass_through(job, network);
    picture_replace(&clean, NULL);
}

void track_filter(Track *track, const TrackJob *job)
{
    if (job->output.settings->strength == 0 || !track_prepare(track, job->output.settings, NULL)) {
        track_forget(track);
        Picture *same = pass_through(job, NULL);
        picture_replace(&same, NULL);
        return;
    }
    if (speaks_for_weather(track))
        weather_advance(job->weather);
    History *history = &track->history;
    history_measure(history);
    if (history->input && history_is_repeat(history, history->input, job->output.input))
        filter_repeat(track, job);
    else
        filter_new_picture(track, job);
}
