models_arg = '-DTEST_MODELS="@0@"'.format(meson.current_source_dir() / 'models')

# Generated clips, which the API's fuzzer and benchmark use too.
clips_dep = declare_dependency(
  compile_args: models_arg,
  dependencies: derain_internal_dep,
  link_with: static_library('clips', 'clip.c', 'scene.c',
    c_args: models_arg,
    dependencies: derain_internal_dep,
  ),
)

foreach name, suite : {
  'formats': 'library',
  'harm': 'library',
  'history': 'library',
  'settings': 'library',
  'threads': 'threads',
  'weather': 'library',
}
  program = executable('test-' + name, name + '.c', dependencies: clips_dep)
  test('library-' + name, program, protocol: 'tap', suite: suite, timeout: 120)
endforeach
