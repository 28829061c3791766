# C tests are registered here and print TAP. Python tests are collected by pytest: see tests/run.
# Two suites have a second use in CI: `kernels` runs on the other architecture under qemu-user, and
# `threads` runs under ThreadSanitizer.

meson.add_devenv({'DERAIN_BUILD_DIR': meson.project_build_root()})

subdir('kernels')
subdir('engine')
subdir('motion')
subdir('library')
subdir('fuzz')
subdir('element')
subdir('benchmarks')
