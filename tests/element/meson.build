if not have_plugin
  subdir_done()
endif

element_test_deps = [
  derain_dep,
  m_dep,
  gst_dep,
  gst_video_dep,
  dependency('gstreamer-check-1.0'),
  dependency('gstreamer-controller-1.0'),
]
element_test_args = [
  '-D_GNU_SOURCE',
  '-DPLUGIN_FILE="@0@"'.format(gstderain.full_path()),
  '-DMODEL_DIR="@0@"'.format(meson.project_source_root() / 'data' / 'models'),
]
element_support = files(
  '../library/scene.c',
  'support/frames.c',
  'support/oracle.c',
  'support/program.c',
  'support/rig.c',
)
if get_option('b_sanitize').contains('thread')
  element_support += files('support/tsan_glib.c')
  element_test_args += '-DTHREAD_SANITIZER'
elif get_option('b_sanitize').contains('address')
  element_test_args += '-DADDRESS_SANITIZER'
endif

element_support_dep = declare_dependency(
  compile_args: element_test_args,
  dependencies: element_test_deps,
  include_directories: include_directories('.'),
  link_whole: static_library('element-support', element_support,
    c_args: element_test_args,
    dependencies: element_test_deps,
  ),
)

foreach name, suites : {
  'test_buffers': [],
  'test_caps': [],
  'test_events': ['threads'],
  'test_flow': ['threads'],
  'test_latency': [],
  'test_overload': ['threads'],
  'test_playback': ['threads'],
  'test_properties': [],
  'test_races': ['threads'],
  'test_rain': [],
  'soak': ['threads'],
}
  test('element-' + name.split('_')[-1],
    executable(name, name + '.c', dependencies: element_support_dep, export_dynamic: true),
    depends: gstderain,
    protocol: 'tap',
    suite: ['element'] + suites,
    timeout: 180,
  )
endforeach

test('element-ladder',
  executable('test_ladder', 'test_ladder.c', ladder_source,
    dependencies: [derain_dep, gst_dep],
    include_directories: plugin_inc,
  ),
  protocol: 'tap',
  suite: 'element',
)

# For test_recipes.py.
rtsp_server_dep = dependency('gstreamer-rtsp-server-1.0', required: false)
if rtsp_server_dep.found()
  executable('rtsp-server', 'rtsp_server.c', dependencies: rtsp_server_dep)
endif
