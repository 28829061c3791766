video_sources = files('format.c')
