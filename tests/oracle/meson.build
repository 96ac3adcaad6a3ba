# solved/ holds what the frameworks computed. scripts/oracle writes it; the tests only read it.
solved = meson.current_source_dir() / 'solved'
test('oracle', check_cases, args: solved / 'cases', env: test_env, timeout: 1200)
test('guide', guide_program, workdir: solved / 'guide')
