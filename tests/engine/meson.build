engine_harness = declare_dependency(sources: 'session.c', dependencies: derain_internal_dep)

executable('run-model', 'run_model.c', dependencies: engine_harness)
