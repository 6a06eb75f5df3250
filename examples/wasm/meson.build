project('life', 'c', default_options: ['buildtype=plain', 'b_asneeded=false', 'b_lundef=false'])

# Meson's own size level is -Os.
add_project_arguments('-Oz', language: 'c')

executable('life', 'life.c', name_suffix: 'wasm')
