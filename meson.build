project('derain', 'c',
  version: '0.1.0',
  license: 'LGPL-2.1-or-later',
  meson_version: '>= 0.61',
  default_options: ['c_std=gnu11', 'warning_level=2', 'buildtype=release'],
)

cc = meson.get_compiler('c')
glib_dep = dependency('glib-2.0', version: '>= 2.72')
m_dep = cc.find_library('m')

subdir('src')
subdir('plugin')
subdir('src/cli')

if get_option('tests') and not meson.is_subproject()
  subdir('data/training')
  subdir('tests')
endif
