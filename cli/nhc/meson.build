nhc_sources = files('import.c')
