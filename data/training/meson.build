shared_module('derain-training', 'front_end.c',
  dependencies: derain_internal_dep,
  gnu_symbol_visibility: 'hidden',
)
