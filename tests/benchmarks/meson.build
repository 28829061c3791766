if have_plugin
  executable('time-pipeline', 'time_pipeline.c', dependencies: gst_dep)
  executable('overload', 'overload.c',
    dependencies: [element_support_dep, dependency('gstreamer-app-1.0')],
  )
endif
executable('peak', 'peak.c', dependencies: derain_internal_dep)
executable('steps', 'steps.c', dependencies: clips_dep)
