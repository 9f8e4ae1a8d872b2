add_ops_compile_options(OP_NAME Fill OPTIONS --cce-auto-sync=off -DFROM_CMAKE=100)
