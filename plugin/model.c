/* Loads the file that the `model` property names: on the application's thread, never the task's. */
#include "gstderain.h"

/* Takes over `model`. */
static void install(GstDerain *self, const char *path, DerainModel *model)
{
    Properties *properties = &self->properties;
    char *copy = g_strdup(path);

    GST_OBJECT_LOCK(self);
    char *old_path = properties->model_path;
    DerainModel *old_model = properties->settings.model;
    properties->model_path = copy;
    properties->settings.model = model;
    properties->serial++;
    GST_OBJECT_UNLOCK(self);

    g_free(old_path);
    derain_model_unref(old_model);
}

static bool load(GstDerain *self, const char *path, GError **error)
{
    DerainModel *model = path ? derain_model_load(path, error) : NULL;
    if (path && !model)
        return false;
    install(self, path, model);
    return true;
}

void model_set_path(GstDerain *self, const char *path)
{
    g_autoptr(GError) error = NULL;
    if (path && !*path)
        path = NULL;

    g_mutex_lock(&self->model_lock);
    if (self->running)
        load(self, path, &error);
    else
        install(self, path, NULL);
    g_mutex_unlock(&self->model_lock);

    if (error)
        GST_ELEMENT_WARNING(self, RESOURCE, READ, ("%s", error->message),
                            ("keeping the previous model"));
}

bool model_prepare(GstDerain *self, bool running)
{
    g_autoptr(GError) error = NULL;

    g_mutex_lock(&self->model_lock);
    bool ready = self->properties.settings.model || load(self, self->properties.model_path, &error);
    self->running = ready && running;
    g_mutex_unlock(&self->model_lock);

    if (!ready)
        GST_ELEMENT_ERROR(self, RESOURCE, READ, ("%s", error->message), (NULL));
    return ready;
}

void model_unload(GstDerain *self)
{
    g_mutex_lock(&self->model_lock);
    self->running = false;
    install(self, self->properties.model_path, NULL);
    g_mutex_unlock(&self->model_lock);
}
