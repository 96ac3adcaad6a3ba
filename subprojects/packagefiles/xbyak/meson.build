# Replaces xbyak's own file, which would install the headers into a parent project's prefix.
project('xbyak', 'cpp', version: '7.37.5', license: 'BSD-3-Clause')

xbyak_dep = declare_dependency(include_directories: include_directories('.', is_system: true))
