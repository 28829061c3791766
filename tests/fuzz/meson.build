# NAME.c defines LLVMFuzzerTestOneInput, and corpus/NAME holds the inputs that the tests replay.
# With -Dfuzzers=true the same programs are libFuzzer's: build/tests/fuzz/fuzz-NAME DIRECTORY.

foreach name, dependencies : {'mp4': mp4_dep, 'api': clips_dep, 'model': engine_harness}
  if get_option('fuzzers')
    executable('fuzz-' + name, name + '.c', dependencies: dependencies,
      link_args: '-fsanitize=fuzzer')
  else
    replay = executable('fuzz-' + name, name + '.c', 'replay.c',
      dependencies: [dependencies, glib_dep])
    test('fuzz-' + name, replay, args: meson.current_source_dir() / 'corpus' / name,
      protocol: 'tap', suite: 'fuzz', timeout: 120)
  endif
endforeach
