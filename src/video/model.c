#include "video/model.h"

#include "video/builtin.h"
#include "video/features.h"

#include <errno.h>
#include <glib/gstdio.h>
#include <pthread.h>

#define FORMAT_VERSION "1"
#define REFUSE(error, ...)                                                                         \
    (g_set_error(error, DERAIN_ERROR, DERAIN_ERROR_MODEL, __VA_ARGS__), false)

static const struct {
    const char *name;
    NnType type;
    int input_channels, output_channels, attention_channels;
} contracts[] = {
    [MODEL_VIDEO] = {"video", NN_UINT8, FEATURES_CHANNELS, 52, 16},
    [MODEL_LUMA] = {"luma", NN_UINT8, 16, 16, 16},
    [MODEL_RGB] = {"rgb", NN_FLOAT, 3, 3, 1},
};

static const char *const stage_names[DERAIN_MAX_STAGES] = {
    "stage1", "stage2", "stage3", "stage4", "stage5", "stage6",
};

/* Guards the list and every model's count of references. */
static pthread_mutex_t loaded_lock = PTHREAD_MUTEX_INITIALIZER;
static GPtrArray *loaded;

static bool read_input_kind(DerainModel *model, GError **error)
{
    const char *version = nn_model_metadata(model->graph, "derain.format");
    if (!version)
        return REFUSE(error, "its metadata lacks derain.format, which must be " FORMAT_VERSION);
    if (!g_str_equal(version, FORMAT_VERSION))
        return REFUSE(error, "its derain.format is '%s', but this version reads " FORMAT_VERSION,
                      version);

    const char *input = nn_model_metadata(model->graph, "derain.input");
    if (!input)
        return REFUSE(error, "its metadata lacks derain.input, which must be video, luma or rgb");
    for (size_t i = 0; i < G_N_ELEMENTS(contracts); i++) {
        if (g_str_equal(input, contracts[i].name)) {
            model->input = i;
            return true;
        }
    }
    return REFUSE(error, "its derain.input is '%s', but must be video, luma or rgb", input);
}

static const char *type_name(NnType type)
{
    return type == NN_FLOAT ? "float" : "uint8";
}

static bool check_tensor(const DerainModel *model, const char *name, NnTensorInfo tensor,
                         int channels, GError **error)
{
    NnType type = contracts[model->input].type;
    if (tensor.type == type && tensor.channels == channels)
        return true;
    return REFUSE(error, "'%s' has %d %s channels, but derain.input=%s needs %d %s channels", name,
                  tensor.channels, type_name(tensor.type), contracts[model->input].name, channels,
                  type_name(type));
}

static bool has_output(const DerainModel *model, const char *name)
{
    NnTensorInfo tensor;
    return nn_model_find_output(model->graph, name, &tensor);
}

static bool check_output(const DerainModel *model, const char *name, int channels, GError **error)
{
    NnTensorInfo tensor;
    return !nn_model_find_output(model->graph, name, &tensor) ||
           check_tensor(model, name, tensor, channels, error);
}

static bool check_tensors(const DerainModel *model, GError **error)
{
    int channels = contracts[model->input].output_channels;
    for (int i = 0; i < DERAIN_MAX_STAGES; i++)
        if (!check_output(model, stage_names[i], channels, error))
            return false;
    return check_tensor(model, "input", nn_model_input(model->graph),
                        contracts[model->input].input_channels, error) &&
           check_output(model, "output", channels, error) &&
           check_output(model, "derained", channels, error) &&
           check_output(model, "attention", contracts[model->input].attention_channels, error);
}

static bool read_outputs(DerainModel *model, GError **error)
{
    model->has_derained = has_output(model, "derained");
    model->has_attention = has_output(model, "attention");
    while (model->n_stages < DERAIN_MAX_STAGES && has_output(model, stage_names[model->n_stages]))
        model->n_stages++;
    if (!model->n_stages)
        return has_output(model, "output") ||
               REFUSE(error, "it has no output named 'output' or 'stage1'");

    const char *text = nn_model_metadata(model->graph, "derain.stages");
    gint64 stages = model->n_stages;
    if (text && !g_ascii_string_to_signed(text, 10, 1, model->n_stages, &stages, NULL))
        return REFUSE(error, "its derain.stages is '%s', but it has stages 1 to %d", text,
                      model->n_stages);
    model->default_stages = (int)stages;
    return true;
}

static void model_free(DerainModel *model)
{
    g_clear_pointer(&model->graph, nn_model_free);
    g_free(model->name);
    g_free(model->checksum);
    g_free(model);
}

static DerainModel *model_parse(const char *name, const uint8_t *onnx, size_t size, GError **error)
{
    DerainModel *model = g_new0(DerainModel, 1);
    model->name = g_filename_display_name(name);
    model->references = 1;

    g_autoptr(GError) cause = NULL;
    model->graph = nn_model_parse(onnx, size, &cause);
    if (model->graph && read_input_kind(model, &cause) && check_tensors(model, &cause) &&
        read_outputs(model, &cause))
        return model;
    (void)REFUSE(error, "%s: %s", model->name, cause->message);
    model_free(model);
    return NULL;
}

/* Asks first, since a pipe would block and a huge file would fill the memory. */
static bool check_file(const char *path, GError **error)
{
    g_autofree char *name = g_filename_display_name(path);
    GStatBuf file;
    if (g_stat(path, &file) != 0)
        return REFUSE(error, "%s: %s", name, g_strerror(errno));
    if (!S_ISREG(file.st_mode))
        return REFUSE(error, "%s: not a regular file", name);
    if (file.st_size > NN_MAX_FILE_SIZE)
        return REFUSE(error, "%s: larger than the limit of %d MiB", name,
                      (int)(NN_MAX_FILE_SIZE >> 20));
    return true;
}

/* Cameras that name the same model get one copy of its weights. */
static DerainModel *share_locked(DerainModel *model)
{
    if (!loaded)
        loaded = g_ptr_array_new();
    for (guint i = 0; i < loaded->len; i++) {
        DerainModel *same = loaded->pdata[i];
        if (g_str_equal(same->checksum, model->checksum)) {
            model_free(model);
            same->references++;
            return same;
        }
    }
    g_ptr_array_add(loaded, model);
    return model;
}

DerainModel *derain_model_load(const char *path, GError **error)
{
    if (!check_file(path, error))
        return NULL;
    g_autoptr(GError) cause = NULL;
    g_autofree char *onnx = NULL;
    gsize size = 0;
    if (!g_file_get_contents(path, &onnx, &size, &cause)) {
        (void)REFUSE(error, "%s", cause->message);
        return NULL;
    }
    DerainModel *model = model_parse(path, (const uint8_t *)onnx, size, error);
    if (!model)
        return NULL;
    model->checksum = g_compute_checksum_for_data(G_CHECKSUM_SHA256, (const guchar *)onnx, size);

    pthread_mutex_lock(&loaded_lock);
    model = share_locked(model);
    pthread_mutex_unlock(&loaded_lock);
    return model;
}

DerainModel *derain_model_ref(DerainModel *model)
{
    pthread_mutex_lock(&loaded_lock);
    model->references++;
    pthread_mutex_unlock(&loaded_lock);
    return model;
}

void derain_model_unref(DerainModel *model)
{
    if (!model)
        return;
    pthread_mutex_lock(&loaded_lock);
    if (--model->references == 0) {
        g_ptr_array_remove_fast(loaded, model);
        model_free(model);
    }
    pthread_mutex_unlock(&loaded_lock);
}

DerainModel *model_builtin(DerainNetwork network, bool still)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static DerainModel *models[2][2];

    pthread_mutex_lock(&lock);
    DerainModel **model = &models[network][still];
    if (!*model) {
        const BuiltinFile *file = &builtin_files[network][still];
        g_autoptr(GError) error = NULL;
        *model = model_parse(file->name, file->start, file->end - file->start, &error);
        if (!*model)
            g_error("libderain was built with a bad model: %s", error->message);
    }
    pthread_mutex_unlock(&lock);
    return *model;
}

const char *model_output(const DerainModel *model, const DerainSettings *settings)
{
    if (model->n_stages) {
        int stages = settings->stages ? settings->stages : model->default_stages;
        return stage_names[MIN(stages, model->n_stages) - 1];
    }
    return model->has_derained && !settings->detail_recovery ? "derained" : "output";
}
