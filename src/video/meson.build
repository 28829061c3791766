video_sources = files('format.c')
video_sources += files('features.c', 'motion.c', 'plane.c', 'warp.c')
