if have_plugin
  executable('time-pipeline', 'time_pipeline.c', dependencies: gst_dep)
endif
