if have_plugin
  executable('time-pipeline', 'time_pipeline.c', dependencies: gst_dep)
endif
executable('peak', 'peak.c', dependencies: derain_internal_dep)
executable('steps', 'steps.c', dependencies: clips_dep)
