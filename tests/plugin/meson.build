lilv_dep = dependency('lilv-0', required: false, method: 'pkg-config', include_type: 'system')
if is_variable('plugin') and lilv_dep.found()
  plugin_test = executable(
    'plugin-test',
    'host.cc',
    'swapping_test.cc',
    sanitized ? [] : '../promises/watch.cc',
    dependencies: [test_deps, lilv_dep, dependency('dl')],
    override_options: test_options,
    export_dynamic: true,
  )
  test('plugin', plugin_test, env: {'TURNPIKE_TEST_BUNDLE': plugin_bundle}, depends: plugin, timeout: 300)
else
  test('plugin', python, args: ['-c', 'print("skipped: it needs the examples, LV2 and lilv"); exit(77)'])
endif

lv2apply = find_program('lv2apply', required: false)
if is_variable('plugin') and is_variable('turnpike_command') and lv2apply.found() and not sanitized
  test(
    'plugin in lv2apply',
    python,
    args: [files('lv2apply_test.py'), turnpike_command, plugin_bundle, data / 'models'],
    env: {'PYTHONPATH': meson.current_source_dir() / '..'},
    depends: plugin,
    timeout: 300,
  )
else
  why = 'it needs the plugin and the command, without sanitizers, and lv2apply'
  test('plugin in lv2apply', python, args: ['-c', f'print("skipped: @why@"); exit(77)'])
endif
