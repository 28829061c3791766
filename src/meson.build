src_inc = include_directories('.')
library_deps = [glib_dep, m_dep, dependency('threads')]
library_args = [
  '-D_GNU_SOURCE',
  '-ffp-contract=off',  # floats must round alike on every instruction set
  '-DG_LOG_DOMAIN="derain"',
  '-DDERAIN_VERSION="@0@"'.format(meson.project_version()),
]

subdir('dsp')
subdir('nn')
subdir('video')

# Everything, with its inner functions within reach of the tests.
derain_internal = static_library('derain-internal',
  files('derain.c', 'filter.c'), dsp_sources, nn_sources, video_sources,
  c_args: library_args,
  dependencies: library_deps,
  include_directories: src_inc,
  link_whole: dsp_libraries,
  gnu_symbol_visibility: 'hidden',
  pic: true,
)
derain_internal_dep = declare_dependency(
  compile_args: '-D_GNU_SOURCE',
  dependencies: library_deps,
  include_directories: src_inc,
  link_with: derain_internal,
)

libderain = shared_library('derain',
  dependencies: library_deps,
  link_whole: derain_internal,
  version: meson.project_version(),
  install: true,
)
derain_dep = declare_dependency(
  dependencies: glib_dep,
  include_directories: src_inc,
  link_with: libderain,
)
meson.override_dependency('derain', derain_dep)

install_headers('derain.h')
import('pkgconfig').generate(
  name: 'derain',
  description: 'Takes rain streaks out of video',
  libraries: ['-L${libdir}', '-lderain'],
  requires: glib_dep,
)
