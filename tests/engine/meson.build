engine_harness = declare_dependency(sources: 'session.c', dependencies: derain_internal_dep)

executable('run-model', 'run_model.c', dependencies: engine_harness)

test_engine = executable('test-engine', 'engine.c', dependencies: engine_harness)
foreach part, suite : {
  'instruction-sets': 'kernels',
  'threads': 'threads',
  'skipping': 'engine',
  'strides': 'engine',
}
  test('engine-' + part, test_engine,
    args: [meson.project_source_root() / 'data/models', '-p', '/' + part],
    protocol: 'tap', suite: suite, timeout: 120)
endforeach
