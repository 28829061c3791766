gst_dep = dependency('gstreamer-1.0', version: '>= 1.20', required: get_option('plugin'))
gst_video_dep = dependency('gstreamer-video-1.0', required: get_option('plugin'))
have_plugin = gst_dep.found() and gst_video_dep.found()
if not have_plugin
  subdir_done()
endif

plugin_inc = include_directories('.')
ladder_source = files('ladder.c')

gstderain = shared_library('gstderain',
  files(
    'allocation.c',
    'gstderain.c',
    'input.c',
    'messages.c',
    'model.c',
    'output.c',
    'properties.c',
    'queue.c',
    'sinkpad.c',
    'srcpad.c',
    'stream.c',
    'timing.c',
  ),
  ladder_source,
  c_args: [
    '-DPACKAGE="@0@"'.format(meson.project_name()),
    '-DVERSION="@0@"'.format(meson.project_version()),
  ],
  dependencies: [derain_dep, gst_dep, gst_video_dep],
  gnu_symbol_visibility: 'hidden',
  install: true,
  install_dir: get_option('libdir') / 'gstreamer-1.0',
  install_rpath: '$ORIGIN/..',
)

plugin_env = environment()
plugin_env.prepend('GST_PLUGIN_PATH', meson.current_build_dir())
meson.add_devenv(plugin_env)
