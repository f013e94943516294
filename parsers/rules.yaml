# Why a test or a command failed. The first rule that matches any line wins, at the first line that it matches.

- cause: compile-error
  applies_to: commands
  contains: "rror"
  pattern: '^\S+:\d+(:\d+)?: (fatal )?error: '
  example: "hello.c:2:25: error: 'undefined_name' undeclared (first use in this function)"

- cause: import-error
  contains: "rror"
  pattern: '\b(ModuleNotFound|Import)Error: '
  example: "ModuleNotFoundError: No module named 'expecttest'"

- cause: assertion
  applies_to: tests
  contains: AssertionError
  example: "AssertionError: 1 not greater than 3"
