dsp_sources = files('cpu.c')
