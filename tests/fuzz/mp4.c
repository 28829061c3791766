/* Splices new video into any bytes that pass for an MP4, and checks that the result reads back with
 * the other tracks' data unchanged. */
#include "container/mp4/salvage.h"
#include "container/mp4/splice.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static const uint8_t picture[] = "a new picture";
static const uint8_t description[94] = {
    0, 0, 0, 94, 'a', 'v', 'c', '1', [89] = 8, 'a', 'v', 'c', 'C',
};

static FILE *new_file(void)
{
    FILE *file = fdopen(memfd_create("mp4", 0), "w+b");
    g_assert_nonnull(file);
    return file;
}

static Mp4File *read_back(FILE *file)
{
    g_assert_cmpint(fseeko(file, 0, SEEK_END), ==, 0);
    return mp4_file_read(fileno(file), ftello(file), NULL);
}

/* `variety` decides whether frames are reordered, lost, or described anew. */
static void add_samples(Mp4Splice *splice, int index, const Mp4Track *track, size_t variety)
{
    int64_t count = 0;
    mp4_splice_describe(splice, index, (Span){description, sizeof description});
    for (guint c = 0; c < track->chunks->len; c++) {
        const Chunk *chunk = &g_array_index(track->chunks, Chunk, c);
        if (c == 1 && variety & 4)
            mp4_splice_describe(splice, index, (Span){description, sizeof description});
        for (uint32_t i = variety & 2 && !c; i < chunk->samples; i++, count++) {
            const Sample sample = {(count ^ (variety & 1)) * 512, 512, sizeof picture, !i};
            g_assert_true(mp4_splice_add(splice, index, &sample, picture, chunk->offset, NULL));
        }
    }
}

static void check_kept(const Mp4Track *before, const uint8_t *input, const Mp4Track *after, int fd)
{
    g_assert_cmpuint(after->chunks->len, ==, before->chunks->len);
    for (guint c = 0; c < before->chunks->len; c++) {
        const Chunk *old = &g_array_index(before->chunks, Chunk, c);
        const Chunk *new = &g_array_index(after->chunks, Chunk, c);
        g_autofree uint8_t *bytes = g_malloc(new->size + 1);
        g_assert_cmpint(pread(fd, bytes, new->size, (off_t) new->offset), ==, new->size);
        g_assert_cmpmem(bytes, new->size, input + old->offset, old->size);
    }
}

static void splice_and_check(const Mp4File *file, const uint8_t *data, FILE *output, Report *report)
{
    const Mp4Track *tracks = (const Mp4Track *)file->tracks->data;
    g_autofree bool *replaced = g_new(bool, file->tracks->len);
    for (guint i = 0; i < file->tracks->len; i++)
        replaced[i] = span_number(box_find(tracks[i].trak, "mdia/hdlr"), 8, 1) == 'v';
    Mp4Splice *splice = mp4_splice_new(file, replaced, output, NULL);
    if (!splice)
        return;
    for (guint i = 0; i < file->tracks->len; i++)
        if (replaced[i])
            add_samples(splice, i, &tracks[i], file->size);
    g_assert_true(mp4_splice_finish(splice, "a tag", report, NULL));
    mp4_splice_free(splice);

    g_autoptr(Mp4File) result = read_back(output);
    g_assert_true(result->plain);
    g_assert_cmpuint(result->tracks->len, ==, file->tracks->len);
    for (guint i = 0; i < file->tracks->len; i++)
        if (!replaced[i])
            check_kept(&tracks[i], data, &g_array_index(result->tracks, Mp4Track, i), result->fd);
}

static void salvage_all(const Mp4File *file, const Mp4File *like)
{
    SalvageFacts facts;
    Salvage *salvage = salvage_new(file, like, &facts, NULL);
    uint8_t bytes[100];
    while (salvage && salvage_read(salvage, bytes, sizeof bytes) > 0)
        continue;
    g_clear_pointer(&salvage, salvage_free);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    FILE *input = new_file(), *output = new_file();
    if (size)
        g_assert_cmpuint(fwrite(data, 1, size, input), ==, size);
    g_autoptr(Report) report = report_new("in", "out");
    g_autoptr(Mp4File) file = read_back(input);
    if (file && file->plain)
        splice_and_check(file, data, output, report);
    if (file)
        g_assert_true(mp4_file_carry_extras(file, size & 1 ? output : NULL, report, NULL));
    if (file)
        salvage_all(file, file->tracks->len ? file : NULL);
    fclose(input);
    fclose(output);
    return 0;
}
