library_deps += dependency('libprotobuf-c')

onnx_messages = custom_target('onnx-messages',
  input: 'onnx/onnx.proto',
  output: ['onnx.pb-c.c', 'onnx.pb-c.h'],
  command: [
    find_program('protoc-c', 'protoc', native: true),
    '--proto_path', meson.current_source_dir() / 'onnx',
    '--c_out=@OUTDIR@',
    'onnx.proto',
  ],
)

nn_sources = onnx_messages.to_list() + files(
  'compile/compile.c',
  'compile/conv.c',
  'compile/fuse.c',
  'graph.c',
  'loader.c',
  'model.c',
  'onnx/arguments.c',
  'onnx/conv.c',
  'onnx/operators.c',
  'onnx/quantization.c',
  'onnx/reader.c',
  'pool.c',
  'pool_size.c',
  'run/plan.c',
  'run/prefetch.c',
  'run/rows.c',
  'run/run.c',
  'run/schedule.c',
  'run/strips.c',
  'run/winograd.c',
  'run/winograd_tile.c',
)
