executable('load', 'load.c')
