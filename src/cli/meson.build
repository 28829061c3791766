libav_deps = []
have_command = true
foreach name, version : {
  'libavformat': '>= 59', 'libavcodec': '>= 59', 'libavutil': '>= 57', 'libswscale': '>= 6'}
  libav_deps += dependency(name, version: version, required: get_option('command'))
  have_command = have_command and libav_deps[-1].found()
endforeach

command_args = ['-D_GNU_SOURCE', '-D_FILE_OFFSET_BITS=64']

# Our own MP4 handling needs no libav, so that the fuzzer can have it alone.
mp4_dep = declare_dependency(
  sources: files(
    'container/mp4/box.c',
    'container/mp4/description.c',
    'container/mp4/file.c',
    'container/mp4/index.c',
    'container/mp4/salvage.c',
    'container/mp4/splice.c',
    'container/mp4/table.c',
    'container/mp4/track.c',
    'error.c',
    'report.c',
    'span.c',
  ),
  compile_args: command_args,
  dependencies: glib_dep,
  include_directories: '.',
)

if not have_command
  subdir_done()
endif

derain_command = executable('derain',
  files(
    'container/audit.c',
    'container/avi.c',
    'container/choice.c',
    'container/mp4_writer.c',
    'container/remux.c',
    'container/ts.c',
    'container/ts_writer.c',
    'json.c',
    'libav.c',
    'main.c',
    'options.c',
    'output.c',
    'photo/jpeg.c',
    'photo/metadata.c',
    'photo/photo.c',
    'photo/png.c',
    'photo/webp.c',
    'picture/convert.c',
    'picture/filter.c',
    'picture/stand_in.c',
    'progress.c',
    'video/codecs.c',
    'video/decoder.c',
    'video/encoder.c',
    'video/input.c',
    'video/pipeline.c',
    'video/sei.c',
  ),
  dependencies: [libav_deps, derain_dep, mp4_dep, m_dep, dependency('threads')],
  install: true,
  install_rpath: '$ORIGIN/..' / get_option('libdir'),
)
meson.override_find_program('derain', derain_command)

install_man(configure_file(input: 'derain.1.in', output: 'derain.1',
  configuration: {'VERSION': meson.project_version()}))
