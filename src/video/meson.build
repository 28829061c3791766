video_sources = files(
  'alignment.c',
  'blend.c',
  'builtin.c',
  'chroma.c',
  'evidence.c',
  'features.c',
  'format.c',
  'history.c',
  'model.c',
  'motion.c',
  'network.c',
  'output.c',
  'packing.c',
  'picture.c',
  'plane.c',
  'restraint.c',
  'rgb.c',
  'rgb_model.c',
  'still.c',
  'track.c',
  'warp.c',
  'weather.c',
)

# The compiler does not report what the assembler includes. So this header holds the models'
# checksums: a new model changes it, and builtin.c is compiled again, even behind ccache.
fs = import('fs')
models_folder = meson.project_source_root() / 'data/models'
builtin = configuration_data()
builtin.set_quoted('MODELS_FOLDER', meson.current_build_dir())
foreach name : ['light', 'light-still', 'full', 'full-still']
  configure_file(input: models_folder / name + '.onnx', output: name + '.onnx', copy: true)
  builtin.set_quoted(name.underscorify().to_upper() + '_CHECKSUM',
    fs.hash(models_folder / name + '.onnx', 'sha256'))
endforeach
configure_file(output: 'builtin_files.h', configuration: builtin)
