nn_sources = files('pool.c', 'pool_size.c')
