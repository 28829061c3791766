/* Runs a fuzz target on each file of a directory, as one test a file, without libFuzzer. */
#include <glib.h>
#include <stdint.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void replay(gconstpointer path)
{
    g_autoptr(GError) error = NULL;
    g_autofree char *contents = NULL;
    gsize size = 0;
    g_file_get_contents(path, &contents, &size, &error);
    g_assert_no_error(error);

    /* GLib appends a zero byte, which would hide a read past the end from AddressSanitizer. */
    g_autofree uint8_t *exact = g_memdup2(contents, size);
    LLVMFuzzerTestOneInput(exact, size);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_assert_cmpint(argc, ==, 2);

    g_autoptr(GError) error = NULL;
    g_autoptr(GDir) corpus = g_dir_open(argv[1], 0, &error);
    g_assert_no_error(error);
    for (const char *name; (name = g_dir_read_name(corpus));) {
        g_autofree char *test = g_strconcat("/replay/", name, NULL);
        g_test_add_data_func_full(test, g_build_filename(argv[1], name, NULL), replay, g_free);
    }
    return g_test_run();
}
