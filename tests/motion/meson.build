test('motion',
  executable('test-motion', 'motion.c', dependencies: derain_internal_dep),
  protocol: 'tap',
)
