# The terminal's own colours. They suit dark and light backgrounds, and are used wherever there are only 16.
version: 1
dark: true
colors:
  background: default
  surface: default
  text: default
  muted: default
  border: blue
  accent: cyan
  good: green
  warning: yellow
  bad: red
  recovered: magenta
